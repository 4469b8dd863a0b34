// The console's pictures, drawn with Observable Plot.

import { h } from "../common/dom.js";
import { count, number, percent, shortened } from "../common/format.js";

const ACCENT = "var(--accent)";
const FAINT = { stroke: "var(--muted)", strokeDasharray: "4 4" };

/** An element that holds the plot of `options()`, at its own width. Its `redraw` takes up new data. */
function chart(description, options) {
  const holder = h("div.chart");
  let width = 0;
  holder.redraw = () => {
    if (!width) return;
    const svg = Plot.plot({
      width,
      height: 280,
      marginLeft: 52,
      marginBottom: 42,
      marginTop: 28,
      ...options(width),
    });
    svg.querySelector("style").remove(); // the content security policy allows no inline style; console.css has it
    svg.role = "img";
    svg.ariaLabel = description;
    holder.replaceChildren(svg);
  };
  new ResizeObserver(() => {
    if (holder.clientWidth === width) return;
    width = holder.clientWidth;
    requestAnimationFrame(holder.redraw);
  }).observe(holder);
  return holder;
}

/** An axis of names. They go by position, as two labels may be written alike. */
function named(label, names, room) {
  const every = Math.ceil(names.length / 26);
  const ticks = d3.range(0, names.length, every);
  const tickFormat = (k) => shortened(String(names[k]), room);
  return {
    label,
    type: "band",
    domain: d3.range(names.length),
    ticks,
    tickFormat,
    tickSize: 0,
    padding: 0.06,
  };
}

const marginFor = (names, room) =>
  16 +
  7 *
    Math.min(
      room,
      d3.max(names, (name) => String(name).length),
    );

/** `cells` have x, y, strength (0 to 1), text and title. The text is left out where it would not fit. */
function grid(cells, fits) {
  const place = { x: "x", y: "y" };
  const fill = ({ strength }) => (strength > 0.55 ? "var(--on-accent)" : "var(--ink)");
  return [
    Plot.cell(cells, {
      ...place,
      fill: ACCENT,
      fillOpacity: (cell) => 0.06 + 0.94 * cell.strength,
      title: "title",
      rx: 3,
    }),
    fits && Plot.text(cells, { ...place, text: "text", fill, pointerEvents: "none" }),
  ].filter(Boolean);
}

export function tuningMap({ C, gamma, scores, best_params: best }) {
  const known = d3.sort(scores.flat().filter((score) => score !== null));
  const cells = scores.flatMap((row, y) =>
    row.map((score, x) => ({
      x,
      y,
      // By rank, as the good scores differ little and the bad ones a lot.
      strength: score === null ? 0 : (d3.bisectRight(known, score) / known.length) ** 2,
      text: number(score, 3),
      title: `C ${number(C?.[y])}, gamma ${number(gamma?.[x])}: ${score === null ? "stopped short" : number(score)}`,
    })),
  );
  const chosen = cells.filter(({ x, y }) => C?.[y] === best.C && gamma?.[x] === best.gamma);
  const axis = (label, values) =>
    named(values ? label : null, values?.map((value) => number(value, 3)) ?? [""], 9);
  return chart("Tuning heat map", (width) => {
    const roomy = width / scores[0].length > 48;
    return {
      height: 80 + Math.min(300, 36 * scores.length),
      marginTop: 8,
      marginLeft: 72,
      marginBottom: roomy ? 42 : 64,
      opacity: { type: "identity" },
      x: { ...axis("gamma", gamma), tickRotate: roomy ? 0 : -45 },
      y: { ...axis("C", C), reverse: true },
      marks: [
        grid(cells, roomy && scores.length < 20),
        Plot.cell(chosen, { x: "x", y: "y", stroke: "var(--orange)", strokeWidth: 3, rx: 3 }),
      ],
    };
  });
}

export function confusionMatrix(labels, counts) {
  const cells = counts.flatMap((row, y) => {
    const total = d3.sum(row) || 1;
    const title = (x) => `${count(row[x])} rows of ${labels[y]} were called ${labels[x]}`;
    return row.map((rows, x) => ({ x, y, strength: rows / total, text: count(rows), title: title(x) }));
  });
  return chart("Confusion matrix", (width) => {
    const roomy = width / labels.length > marginFor(labels, 14) + 20;
    return {
      height: Math.max(280, Math.min(width, 18 * labels.length + 80)),
      marginTop: 8,
      marginLeft: marginFor(labels, 14) + 20,
      marginBottom: roomy ? 42 : marginFor(labels, 14) + 16,
      opacity: { type: "identity" },
      x: { ...named("predicted", labels, 14), tickRotate: roomy ? 0 : -60 },
      y: named("actual", labels, 14),
      marks: grid(cells, width / labels.length > 44),
    };
  });
}

export function rocCurve({ fpr, tpr }) {
  const curve = d3.zip(fpr, tpr);
  return chart("ROC curve", () => ({
    grid: true,
    x: { label: "false positive rate", ticks: 5 },
    y: { label: "true positive rate", ticks: 5 },
    marks: [
      Plot.areaY(curve, { x: "0", y1: 0, y2: "1", fill: ACCENT, fillOpacity: 0.1 }),
      Plot.line(
        [
          [0, 0],
          [1, 1],
        ],
        FAINT,
      ),
      Plot.line(curve, { stroke: ACCENT, strokeWidth: 2.2 }),
    ],
  }));
}

export function residuals({ actual, predicted }) {
  const dots = predicted.map((value, i) => [value, actual[i] - value]);
  return chart("Residuals", () => ({
    grid: true,
    marginLeft: 64,
    x: { label: "predicted", ticks: 6, nice: true },
    y: { label: "actual − predicted", nice: true },
    marks: [Plot.ruleY([0], FAINT), Plot.dot(dots, { fill: ACCENT, fillOpacity: 0.55, r: 3.2 })],
  }));
}

/** A bar for each [name, value], with the value written beside it. */
export function bars(description, items, format = percent, domain = [0, 1]) {
  const [names, values] = d3.transpose(items);
  const place = { x: Plot.identity, y: (_, k) => k };
  const fill = (value) => (value < 0 ? "var(--orange)" : ACCENT);
  return chart(description, () => ({
    height: 26 * items.length + 8,
    marginTop: 4,
    marginBottom: 4,
    marginLeft: marginFor(names, 20),
    marginRight: 72,
    x: { domain, axis: null },
    y: { ...named(null, names, 20), ticks: d3.range(names.length), padding: 0.3 },
    marks: [
      Plot.barX(values, { y: place.y, x1: domain[0], x2: domain[1], fill: "var(--well)", rx: 3 }),
      Plot.barX(values, { ...place, fill, rx: 3, title: (_, k) => String(names[k]) }),
      Plot.text(values, { y: place.y, text: (value) => format(value), frameAnchor: "right", dx: 68 }),
    ],
  }));
}

/** A line through `points`, [seconds, value] pairs to which the caller adds, on a linear or log scale. */
export function timeline(description, points, type) {
  const domain = () =>
    type === "linear" ? [0, Math.max(1, ...points.map(([, value]) => value))] : undefined;
  return chart(description, () => ({
    height: 220,
    marginLeft: 60,
    x: { label: "seconds watched", ticks: 6 },
    y: { label: description, grid: true, nice: true, ticks: 5, type, domain: domain() },
    marks: [
      Plot.line(points, { stroke: ACCENT, strokeWidth: 2 }),
      Plot.dot(points.slice(-1), { fill: ACCENT, r: 3.5 }),
    ],
  }));
}
