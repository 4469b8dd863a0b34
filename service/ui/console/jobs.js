// The list of jobs, and one job from its start to its report.

import { get, post } from "../common/api.js";
import { badge, card, fill, guarded, h, heading, notice, route, table } from "../common/dom.js";
import { moment, number } from "../common/format.js";
import { poll } from "../common/poll.js";
import { timeline } from "./charts.js";
import { report } from "./report.js";

const TONES = { queued: "plain", running: "info", succeeded: "good", failed: "error", cancelled: "warning" };

const state = (job) => badge(job.state, TONES[job.state]);
const hasEnded = (job) => job.state !== "queued" && job.state !== "running";
const progressBar = (value) => h("progress", { value, max: 1, "aria-label": "Progress" });

export function jobsPage(signal) {
  const [list, outlet] = [h("section.card"), h("div")];
  const row = (job) => [
    h("a", { href: route("jobs", job.id) }, job.model),
    state(job),
    job.state === "running" ? progressBar(job.progress) : job.version && `version ${job.version}`,
    number(job.report?.score),
    moment(job.created),
  ];
  let shown;
  poll(signal, 1000, outlet, async () => {
    const { jobs } = await get("/v1/jobs?limit=50");
    if (shown === (shown = JSON.stringify(jobs))) return;
    const focused = list.querySelector(":focus")?.hash;
    fill(
      list,
      jobs.length
        ? table(["Model", "State", "Result", "Score", "Submitted"], jobs.map(row))
        : h("p.muted", "There are no jobs yet."),
    );
    list.querySelector(`[href="${focused}"]`)?.focus();
  });
  return h(
    "div.page",
    heading("Jobs", "The newest first.", h("a.button", { href: route("train") }, "Train a model")),
    outlet,
    list,
  );
}

export async function jobPage(signal, id) {
  const first = await get(`/v1/jobs/${id}`);
  const [stateNow, action, outcome, outlet, refusal] = [
    h("span", { role: "status" }),
    h("div"),
    h("div.stack"),
    h("div"),
    h("div"),
  ];
  const [bar, caption, gaps] = [progressBar(0), h("p.muted"), []];
  const convergence = timeline("KKT gap", gaps, "log");
  const watch = card("Convergence", bar, caption, convergence);
  const cancel = guarded(refusal, () => post(`/v1/jobs/${id}:cancel`));
  fill(action, h("button", { onclick: cancel }, "Cancel the job"));
  const opened = performance.now();

  function show(job) {
    if (stateNow.textContent !== job.state) fill(stateNow, state(job));
    bar.value = job.progress;
    caption.textContent = progressText(job);
    if (job.gap > 0) gaps.push([(performance.now() - opened) / 1000, job.gap]);
    convergence.hidden = gaps.length < 2;
    convergence.redraw();
    if (!hasEnded(job)) return false;
    watch.hidden = convergence.hidden;
    fill(
      action,
      job.version &&
        h(
          "a.button.primary",
          { href: route("models", job.model, job.version) },
          `Open version ${job.version}`,
        ),
    );
    fill(
      outcome,
      job.error && notice("error", job.error),
      job.reason && notice("info", job.reason),
      job.report && report(job.report),
    );
    return true;
  }

  if (!show(first)) poll(signal, 250, outlet, async () => show(await get(`/v1/jobs/${id}`)));
  const title = heading(
    [first.model, stateNow],
    `Job ${id.slice(0, 8)}, submitted ${moment(first.created)}`,
    action,
  );
  return h("div.page", title, outlet, refusal, outcome, watch);
}

function progressText({ state, progress, gap }) {
  if (state === "queued") return "Waiting for a training worker.";
  const done = `${Math.floor(100 * progress)}% done.`;
  return gap
    ? `${done} The KKT gap is ${number(gap, 3)}; a fit ends when it falls under the tolerance.`
    : done;
}
