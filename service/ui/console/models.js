// The list of models.

import { get } from "../common/api.js";
import { badge, h, heading, route, table } from "../common/dom.js";
import { count } from "../common/format.js";

export async function modelsPage() {
  const { models } = await get("/v1/models");
  const row = (model) => [
    h("a", { href: route("models", model.name) }, model.name),
    model.ready ? `version ${model.version}` : model.reason,
    count(model.versions?.length),
    h(
      "div.row",
      Object.entries(model.aliases ?? {}).map(([alias, version]) => badge(`${alias} → ${version}`, "good")),
    ),
  ];
  const list = models.length
    ? table(["Model", "Serves", "Versions", "Aliases"], models.map(row))
    : h("p.muted", "There are no models yet. Train one from a file, or publish one from the playground.");
  const train = h("a.button", { href: route("train") }, "Train a model");
  return h(
    "div.page",
    heading("Models", "Each version is immutable; aliases say which one answers.", train),
    h("section.card", list),
  );
}
