// The page on which a file becomes a job.

import { get, post } from "../common/api.js";
import { card, fill, h, heading, notice, route, table } from "../common/dom.js";
import { bytes, count, counted, moment } from "../common/format.js";
import { jobForm } from "./job-form.js";

export const titleOf = (dataset) => dataset.name ?? dataset.id;

export async function trainPage(signal, id) {
  const { datasets } = await get("/v1/datasets");
  if (!id) {
    const subtitle = "Start from a file. Its columns are typed, encoded and scaled for you.";
    return h(
      "div.page",
      heading("Train a model", subtitle),
      dropZone(signal),
      datasets.length > 0 && earlier(datasets),
    );
  }
  const dataset = await get(`/v1/datasets/${id}`);
  const width =
    dataset.features === null
      ? counted(dataset.columns.length, "column")
      : counted(dataset.features, "feature");
  const subtitle = [counted(dataset.rows, "row"), width, dataset.format, bytes(dataset.bytes)].join(" · ");
  const others = datasets.filter((other) => other.id !== id).map((other) => [other.id, titleOf(other)]);
  const back = h("a.button", { href: route("train") }, "Use another file");
  return h("div.page", heading(titleOf(dataset), subtitle, back), jobForm(dataset, others));
}

function dropZone(signal) {
  const outlet = h("div", { role: "status" });
  const input = h("input.unseen", { type: "file", onchange: () => upload(input.files[0]) });
  const zone = h(
    "label.drop",
    input,
    h("b", "Drop a file here, or choose one"),
    h("small", "CSV, Parquet, svmlight or .npz"),
  );

  async function upload(file) {
    if (!file) return;
    const form = new FormData();
    form.append("file", file);
    input.value = "";
    fill(outlet, notice("info", `Reading ${file.name} (${bytes(file.size)})…`));
    try {
      const { id } = await post("/v1/datasets", form);
      if (!signal.aborted) location.hash = route("train", id);
    } catch (error) {
      fill(outlet, notice("error", `${file.name}: ${error.message}`));
    }
  }

  // On the whole document, as a file dropped beside the zone would replace the page.
  for (const type of ["dragover", "dragleave", "drop"]) {
    const follow = (event) => {
      event.preventDefault();
      zone.classList.toggle("ready", type === "dragover");
      if (type === "drop") upload(event.dataTransfer.files[0]);
    };
    document.addEventListener(type, follow, { signal });
  }
  return [zone, outlet];
}

function earlier(datasets) {
  const row = (dataset) => [
    h("a", { href: route("train", dataset.id) }, titleOf(dataset)),
    count(dataset.rows),
    dataset.format,
    bytes(dataset.bytes),
    moment(dataset.created),
  ];
  return card(
    "Files uploaded earlier",
    table(["File", "Rows", "Format", "Size", "Uploaded"], datasets.map(row)),
  );
}
