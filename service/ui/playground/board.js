// The plot: regions, margin, boundary, points, and the lines to the support vectors that decide a spot.

import { h } from "../common/dom.js";
import { EXTENT, LABELS, place } from "./points.js";

// Each sheet is painted apart from the others, and they change at different times.
const SHEETS = [
  ["regions", "band", "axes", "edges", "boundary"],
  ["links", "cursor"],
  ["rings", "points"],
];
const SIDE = 640;
const toX = d3.scaleLinear([-EXTENT, EXTENT], [0, SIDE]);
const toY = d3.scaleLinear([-EXTENT, EXTENT], [SIDE, 0]);
const at = ({ x, y }) => `translate(${toX(x)},${toY(y)})`;

// Labels differ in shape as well as in colour.
const SHAPES = [d3.symbolCircle, d3.symbolSquare, d3.symbolTriangle, d3.symbolDiamond];
const symbol = (label, area) => d3.symbol(SHAPES[LABELS.indexOf(label)], area)();

const MARKS = Object.fromEntries(LABELS.map((label) => [label, symbol(label, 56)]));

const RINGS = {
  on_margin: d3.symbol(d3.symbolCircle, 230)(),
  inside_margin: d3.symbol(d3.symbolCircle, 230)(),
  misclassified: `${d3.symbol(d3.symbolCircle, 230)()}M-6,-6L6,6M6,-6L-6,6`,
};

function icon(className, path) {
  const svg = d3
    .create("svg")
    .attr("class", "icon")
    .attr("viewBox", "-11 -11 22 22")
    .attr("aria-hidden", true);
  svg.append("path").attr("class", className).attr("d", path);
  return svg.node();
}

export const labelIcon = (label) => icon(`point ${label}`, symbol(label, 120));
export const ringIcon = (kind) => icon(`ring ${kind}`, RINGS[kind]);

export class Board {
  #layers = {};

  constructor() {
    this.element = h("div.board", { tabindex: 0, role: "application", "aria-label": "Plot" });
    for (const names of SHEETS) {
      const svg = d3.select(this.element).append("svg").attr("viewBox", [0, 0, SIDE, SIDE]);
      for (const name of names) this.#layers[name] = svg.append("g").attr("class", name);
    }
    this.#drawAxes();
  }

  /** Where in the plane a pointer event is. */
  spotOf(event) {
    const [x, y] = d3.pointer(event, this.element.firstChild);
    return place(toX.invert(x), toY.invert(y));
  }

  /** A length on the screen, as a length in the plane. */
  distance(pixels) {
    return (2 * EXTENT * pixels) / this.element.clientWidth;
  }

  drawPoints(points) {
    this.#marks(
      "points",
      points.map((point) => ({ ...point, name: `point ${point.label}`, path: MARKS[point.label] })),
    );
  }

  drawFit({ problem, fit }) {
    const outlines = (level) => (fit ? contours(fit.grid, level) : []);
    const [regions, beyondMargin] = [outlines(0), outlines(1)];
    this.#paths("regions", regions)
      .attr("class", (_, k) => fit.classes[k])
      .attr("d", String);
    this.#paths("band", fit ? [`M0,0H${SIDE}V${SIDE}H0Z${beyondMargin.join("")}`] : []).attr("d", String);
    this.#paths("edges", beyondMargin).attr("d", String);
    this.#paths("boundary", regions).attr("d", String);
    const ring = ({ point, kind }) => ({ ...problem.points[point], name: `ring ${kind}`, path: RINGS[kind] });
    this.#marks("rings", fit?.support.map(ring) ?? []);
  }

  /** A cursor that shows the label about to be added, and a line to each of `terms`. */
  drawProbe(spot, label, terms) {
    this.#paths("cursor", spot ? [spot] : [])
      .attr("class", label)
      .attr("d", "M-13,0h7M6,0h7M0,-13v7M0,6v7")
      .attr("transform", at);
    const largest = d3.max(terms, ({ push }) => Math.abs(push)) || 1;
    this.#paths("links", terms)
      .attr("class", ({ point }) => point.label)
      .attr("d", ({ point }) => d3.line()([spot, point].map(({ x, y }) => [toX(x), toY(y)])))
      .attr("stroke-width", ({ push }) => 0.75 + (4.5 * Math.abs(push)) / largest);
  }

  #paths(layer, data) {
    return this.#layers[layer].selectAll("path").data(data).join("path");
  }

  /** Touches only the marks that changed, so that the browser repaints little. */
  #marks(layer, marks) {
    const add = (enter) =>
      enter
        .append("path")
        .attr("class", ({ name }) => name)
        .attr("d", ({ path }) => path)
        .attr("transform", at);
    this.#layers[layer]
      .selectAll("path")
      .data(marks, ({ name, x, y }) => [name, x, y])
      .join(add);
  }

  #drawAxes() {
    const ticks = [-1, 0, 1];
    this.#paths("axes", ticks).attr("d", (tick) => `M${toX(tick)},0V${SIDE}M0,${toY(tick)}H${SIDE}`);
    const places = ticks.flatMap((tick) => [
      { tick, x: toX(tick) + 5, y: SIDE - 7 },
      { tick, x: 7, y: toY(tick) - 5 },
    ]);
    for (const { tick, x, y } of places) {
      this.#layers.axes.append("text").attr("x", x).attr("y", y).text(d3.format("d")(tick));
    }
  }
}

/** For each class, the outline of where its lead is over `level`. */
function contours({ side, extent, leads }, level) {
  const step = (toX(extent) - toX(-extent)) / (side - 1);
  const corner = toX(-extent) - step / 2; // d3 puts a value in the middle of its cell
  const path = d3.geoPath(d3.geoIdentity().scale(step).translate([corner, corner])).digits(1);
  return leads.map((lead) => path(d3.contours().size([side, side]).contour(lead, level)) ?? "");
}
