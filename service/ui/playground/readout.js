// The figures beside the plot.

import { h } from "../common/dom.js";
import { count, number, signed } from "../common/format.js";
import { labelIcon, ringIcon } from "./board.js";
import { coordinates } from "./formula.js";

export const STRONGEST = 6;

const KINDS = { on_margin: "on the margin", inside_margin: "inside it", misclassified: "misclassified" };

export function legend(fit) {
  const counts = d3.rollup(
    fit?.support ?? [],
    (group) => group.length,
    ({ kind }) => kind,
  );
  const entry = ([kind, text]) => h("li", ringIcon(kind), h("b", count(counts.get(kind) ?? 0)), text);
  return [h("li", "Support vectors"), Object.entries(KINDS).map(entry)];
}

export function objectives({ certificate, pairs }) {
  const row = (name, meaning, value) =>
    h("div", h("dt", name, h("small", meaning)), h("dd", number(value, 5)));
  return [
    h(
      "dl.ledger",
      row("‖g‖²", "the margin is 2 / ‖g‖ wide", certificate.rkhs_norm_squared),
      row("Hinge loss", "Σ max(0, 1 − y (g + b))", certificate.hinge_loss),
      row("Primal", "‖g‖² / 2 + C · loss", certificate.primal_objective),
      row("Dual", "Σ α − ‖g‖² / 2", certificate.dual_objective),
    ),
    pairs.length > 1 && h("small", `Summed over the ${pairs.length} pairs of labels.`),
  ];
}

/** The terms of the decision value at a spot, as `influence` gives them. */
export function verdict({ spot, winner, value, pair, terms }) {
  const strongest = terms.slice(0, STRONGEST);
  const largest = Math.abs(strongest[0]?.push) || 1;
  const row = (name, push, bar) => h("li", h("span", name), h("span", bar), h("span", signed(push, 3)));
  const term = ({ point, push }) => {
    const bar = h(`span.bar.${point.label}`);
    bar.style.width = `${(100 * Math.abs(push)) / largest}%`;
    return row([labelIcon(point.label), coordinates(point)], push, bar);
  };
  const rest = terms.slice(STRONGEST);
  return [
    h(
      "p.verdict",
      h("span", coordinates(spot), " is ", h(`b.tinted.${winner}`, winner)),
      h("b", signed(value, 3)),
    ),
    h(
      "ul.terms",
      strongest.map(term),
      rest.length > 0 &&
        row(
          `${rest.length} others`,
          d3.sum(rest, ({ push }) => push),
        ),
      row("bias", pair.bias),
    ),
  ];
}
