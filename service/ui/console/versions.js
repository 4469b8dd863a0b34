// A model's versions side by side, with promotion and rollback.

import { get, post, put } from "../common/api.js";
import { ask } from "../common/dialog.js";
import { badge, fill, guarded, h, notice, route, table } from "../common/dom.js";
import { bytes, count, moment, number, percent, signed, words } from "../common/format.js";

const ALIAS = "production";
const MOST_COMPARED = 20; // describing a version loads it
const COLUMNS = ["Version", "", "Score", "Kernel", "Support vectors", "Size", "Created", ""];

export async function versionsCard(name, shown) {
  const element = h("section.card", { tabindex: -1 });
  const outlet = h("div", { role: "status" });
  const aliasPath = `/v1/models/${name}/aliases/${ALIAS}`;

  /** `change` resolves to the alias as it then is, or to nothing if it was called off. */
  const button = (text, change) => {
    const onclick = guarded(outlet, async () => {
      const alias = await change().finally(refresh);
      fill(outlet, alias && notice("good", `Version ${alias.version} is now in ${ALIAS}.`));
      element.focus();
    });
    return h("button.small", { onclick }, text);
  };

  async function promote(version, model) {
    const served = model.aliases[ALIAS] ?? model.version;
    if (
      !(await ask(
        `Promote version ${version}?`,
        "Promote",
        h("p", `It will answer every request to ${name}.`),
      ))
    )
      return;
    // The alias starts at what is served now, so that there is something to roll back to.
    if (served && !model.aliases[ALIAS]) await put(aliasPath, { version: served });
    const move = { version, expected_version: served };
    try {
      return await put(aliasPath, move);
    } catch (error) {
      if (error.code !== "incompatible_version") throw error;
      const forces = await ask("Its callers would notice", "Promote all the same", h("p", error.message));
      return forces && put(aliasPath, { ...move, force: true });
    }
  }

  async function refresh() {
    const model = await get(`/v1/models/${name}`);
    const alias = model.aliases[ALIAS] && (await get(aliasPath));
    const wanted = new Set([...model.versions.slice(-MOST_COMPARED), ...Object.values(model.aliases), shown]);
    const describe = (version) =>
      get(`/v1/models/${name}/versions/${version}`).catch((error) => ({ version, error }));
    const manifests = await Promise.all(d3.sort(wanted, d3.descending).map(describe));
    const row = (manifest) => [
      h(
        "a.version",
        {
          href: route("models", name, manifest.version),
          "aria-current": manifest.version === shown && "true",
        },
        manifest.version,
      ),
      standing(manifest, model),
      score(manifest.report, model.report, manifest.version !== model.version),
      manifest.error?.message ?? kernel(manifest.params),
      count(manifest.support_vectors),
      bytes(manifest.bytes),
      moment(manifest.created),
      manifest.version !== alias?.version && button("Promote", () => promote(manifest.version, model)),
    ];
    const rollBack = () => post(`${aliasPath}:rollback`, { expected_version: alias.version });
    const back = alias?.rollback_to && button(`Roll back to version ${alias.rollback_to}`, rollBack);
    const older = model.versions.length - manifests.length;
    fill(
      element,
      h("header.heading", h("h2", "Versions"), back),
      outlet,
      table(COLUMNS, manifests.map(row)),
      older > 0 && h("small", `${count(older)} older versions are not shown.`),
    );
  }

  await refresh();
  return element;
}

function standing({ version, candidate, reason }, model) {
  const aliases = Object.keys(model.aliases).filter((alias) => model.aliases[alias] === version);
  const canaries = Object.values(model.canaries).filter((canary) => canary.version === version);
  return h(
    "div.row",
    version === model.version && !aliases.includes(ALIAS) && badge("served", "good"),
    aliases.map((alias) => badge(alias, alias === ALIAS ? "good" : "info")),
    canaries.map(({ weight }) => badge(`canary, ${percent(weight)}`, "info")),
    candidate && h("span", { title: reason }, badge("candidate", "warning")),
  );
}

/** With its distance from the served version's score. */
function score(report, served, differs) {
  if (report?.compaction) {
    const { agreement, parent_version: parent } = report.compaction;
    return [
      h("b", percent(agreement)),
      " ",
      h("small", `agreement with ${parent ? `v${parent}` : "its parent"}`),
    ];
  }
  if (report?.score == null) return "–";
  const comparable = differs && served?.score != null && served.metric === report.metric;
  return [
    h("b", number(report.score)),
    " ",
    h("small", words(report.metric), comparable && ` (${signed(report.score - served.score, 2)})`),
  ];
}

function kernel(params = {}) {
  const used = { rbf: ["C", "nu", "gamma"], poly: ["C", "nu", "degree"] }[params.kernel] ?? ["C", "nu"];
  const text = (value) => (typeof value === "number" ? number(value, 3) : value);
  return [
    params.kernel ?? "–",
    " ",
    h(
      "small",
      used
        .filter((name) => name in params)
        .map((name) => `${name} ${text(params[name])}`)
        .join(", "),
    ),
  ];
}
