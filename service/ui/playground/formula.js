// The classifier as a formula, with its current numbers.

import { h } from "../common/dom.js";
import { number } from "../common/format.js";

const SHOWN = 3;

const x = () => h("var", "x");
const other = () => h("var", "x′");
const operator = (value) => (value < 0 ? "−" : "+");

const KERNELS = {
  linear: () => [x(), " · ", other()],
  poly: ({ degree }) => ["(", x(), " · ", other(), " + 1)", h("sup", degree)],
  rbf: ({ gamma }) => [`exp(−${number(gamma)} ‖`, x(), " − ", other(), "‖²)"],
};

export const coordinates = ({ x, y }) => `(${[x, y].map(d3.format(".2f")).join(", ")})`;

export function formula(problem, pair) {
  const terms = d3.sort(pair.terms, ({ coefficient }) => -Math.abs(coefficient));
  const line = (left, sign, ...right) => [h("span", left), h("span", sign), h("span", right)];
  const term = ({ point, coefficient }, k) => {
    const { label } = problem.points[point];
    const sign = k === 0 ? "=" : operator(coefficient);
    const size = number(k === 0 ? coefficient : Math.abs(coefficient), 3);
    const vector = h(`span.tinted.${label}`, coordinates(problem.points[point]));
    return line(
      k === 0 && [h("var", "g"), "(", x(), ")"],
      sign,
      `${size} `,
      h("var", "K"),
      "(",
      vector,
      ", ",
      x(),
      ")",
    );
  };
  const name = (label) => h(`b.tinted.${label}`, label);
  const threshold = [
    h("var", "g"),
    "(",
    x(),
    `) ${operator(pair.bias)} ${number(Math.abs(pair.bias), 3)} > 0`,
  ];
  return h(
    "div.formula",
    h("p", name(pair.positive), " over ", name(pair.negative), " if ", h("span.math", threshold)),
    h(
      "div.equations.math",
      terms.slice(0, SHOWN).map(term),
      terms.length > SHOWN && line(null, "+", h("small", `${terms.length - SHOWN} more terms`)),
      line([h("var", "K"), "(", x(), ", ", other(), ")"], "=", KERNELS[problem.kernel](problem)),
    ),
  );
}
