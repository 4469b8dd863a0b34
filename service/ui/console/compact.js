// The form that starts a compaction job.

import { get, post } from "../common/api.js";
import { card, field, guarded, h, notice, route, select } from "../common/dom.js";
import { counted } from "../common/format.js";
import { titleOf } from "./train.js";

export async function compactForm({ name, version, support_vectors, job_spec }) {
  const { datasets } = await get("/v1/datasets");
  if (!datasets.length)
    return notice(
      "info",
      "Compaction learns from rows like those that the model serves. Upload a file under Train first.",
    );
  const dataset = select(
    {},
    datasets.map((one) => [one.id, titleOf(one)]),
    job_spec?.dataset,
  );
  const agreement = h("input", {
    type: "number",
    value: 99.5,
    min: 50,
    max: 100,
    step: "any",
    required: true,
  });
  const outlet = h("div");

  async function start() {
    const compact = { version, agreement: agreement.value / 100 };
    const { id } = await post("/v1/jobs", { model: name, dataset: dataset.value, compact });
    location.hash = route("jobs", id);
  }

  return card(
    "Make it smaller and faster",
    h(
      "p.muted",
      `Replaces its ${counted(support_vectors, "support vector")} with far fewer prototypes. The new version is a candidate until you promote it.`,
    ),
    h(
      "form.stack",
      { onsubmit: guarded(outlet, start) },
      h("div.fields", field("Rows to learn from", dataset), field("Agreement, in %", agreement)),
      h("div", h("button.primary", "Start compacting")),
      outlet,
    ),
  );
}
