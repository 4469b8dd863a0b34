// One model: its versions side by side, and tabs about one of them.

import { get } from "../common/api.js";
import { fill, h, heading, notice, segmented } from "../common/dom.js";
import { counted } from "../common/format.js";
import { compactForm } from "./compact.js";
import { report } from "./report.js";
import { traffic } from "./traffic.js";
import { trial } from "./trial.js";
import { versionsCard } from "./versions.js";

// A tab takes a version's manifest, and a signal that aborts when it is left.
const TABS = {
  Report: (manifest) =>
    manifest.report
      ? report(manifest.report)
      : notice("info", "No job made this version, so it has no report."),
  "Try a record": trial,
  Traffic: traffic,
  Compact: compactForm,
};

export async function modelPage(signal, name, version) {
  const model = await get(`/v1/models/${name}`);
  const shown = version ?? model.version ?? model.versions.at(-1);
  const manifest = await get(`/v1/models/${name}/versions/${shown}`);
  const panel = h("div.stack");
  let tabVisit;

  async function open(tab) {
    tabVisit?.abort();
    const own = AbortSignal.any([signal, (tabVisit = new AbortController()).signal]);
    let content;
    try {
      content = await TABS[tab](manifest, own);
    } catch (error) {
      content = notice("error", error.message);
    }
    if (!own.aborted) fill(panel, content);
  }

  const first = manifest.report ? "Report" : "Try a record";
  const tabs = segmented(
    "About this version",
    Object.keys(TABS).map((tab) => [tab, tab]),
    first,
    open,
  );
  const [versions] = await Promise.all([versionsCard(name, manifest.version), open(first)]);
  return h(
    "div.page",
    heading(name, `${manifest.task} · ${counted(manifest.n_inputs, "input")}`),
    versions,
    h("header.heading.tabs", h("h2", `Version ${manifest.version}`), tabs),
    panel,
  );
}
