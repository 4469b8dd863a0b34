// A data set's columns, in which the target is chosen and a guessed type is corrected.

import { h, select, table } from "../common/dom.js";
import { count } from "../common/format.js";

const USES = ["number", "category", "date", "ignore"];
const GUESSES = { number: "number", category: "category", boolean: "category", date: "date" };

/** `choices()` gives the job's fields: target, types and ignore. */
export function columnsTable(columns) {
  const rows = columns.map((column, position) => {
    const guess = GUESSES[column.type] ?? "ignore";
    const target = h("input", { type: "radio", name: "target", checked: position === columns.length - 1 });
    target.ariaLabel = `Predict ${column.name}`;
    const use = select(
      { "aria-label": `Use ${column.name} as` },
      USES.map((name) => [name, name]),
      guess,
    );
    return { column, guess, target, use };
  });
  const cells = ({ column, target, use }) => [
    target,
    [h("b", column.name), column.problem && h("small.problem", column.problem)],
    column.type,
    count(column.distinct),
    count(column.missing),
    use,
  ];
  return {
    element: table(["Target", "Column", "Looks like", "Distinct", "Missing", "Use as"], rows.map(cells)),
    choices(hasTarget) {
      const changed = rows.filter(({ guess, use }) => use.value !== guess);
      const [ignored, typed] = [true, false].map((is) =>
        changed.filter(({ use }) => (use.value === "ignore") === is),
      );
      return {
        target: hasTarget ? rows.find(({ target }) => target.checked).column.name : undefined,
        ignore: ignored.map(({ column }) => column.name),
        types: Object.fromEntries(typed.map(({ column, use }) => [column.name, use.value])),
      };
    },
  };
}
