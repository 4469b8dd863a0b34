// One row's explanation, from :explain.

import { card, h, table } from "../common/dom.js";
import { count, number, signed } from "../common/format.js";
import { bars } from "./charts.js";

const MOST_EFFECTS = 12;

export function explanation(found) {
  const direction =
    found.positive === null ? "raises the answer" : `speaks for ${found.positive}, against ${found.negative}`;
  const effects = d3.sort(found.effects, ({ effect }) => -Math.abs(effect)).slice(0, MOST_EFFECTS);
  const reach = Math.abs(effects[0]?.effect) || 1;
  const items = effects.map(({ column, effect }) => [column, effect]);
  const row = (vector) => [
    h(
      "details",
      h("summary", vector.row === null ? "prototype" : `row ${count(vector.row)}`),
      h("small", JSON.stringify(vector.values, null, 1)),
    ),
    typeof vector.label === "number" ? number(vector.label, 6) : String(vector.label ?? "–"),
    number(vector.similarity, 3),
    signed(vector.contribution),
  ];
  const sums = [
    ["the rest", "", "", signed(found.rest)],
    ["bias", "", "", signed(found.bias)],
    [h("b", "decision value"), "", "", h("b", signed(found.decision_value))],
  ];
  return [
    items.length > 0 &&
      card(
        "What moves the answer",
        h(
          "small",
          `The slope at this record: of a step up in a number, or of holding this category. Positive ${direction}.`,
        ),
        bars("Local effects", items, (value) => signed(value, 3), [-reach, reach]),
      ),
    card(
      "The support vectors that decide it",
      table(
        ["Support vector", "Label", "Similarity", "Contribution"],
        [...found.for.map(row), ...found.against.map(row), ...sums],
      ),
    ),
  ];
}
