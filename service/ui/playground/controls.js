// The controls around the plot: tools, presets, and the model's settings.

import { card, h, segmented } from "../common/dom.js";
import { number } from "../common/format.js";
import { labelIcon } from "./board.js";
import { ERASER } from "./hand.js";
import { LABELS } from "./points.js";
import { PRESETS, preset } from "./presets.js";

const KERNELS = [
  ["linear", "Linear"],
  ["poly", "Polynomial"],
  ["rbf", "Gaussian"],
];

/** 1, 1.5, 2, 3, 5, 7, 10, 15, … times a power of ten. */
function ladder(lowest, highest) {
  const rungs = d3
    .range(lowest, highest)
    .flatMap((power) => [1, 1.5, 2, 3, 5, 7].map((k) => +`${k}e${power}`));
  return [...rungs, 10 ** highest];
}

function slider(name, hint, values, chosen, onchange) {
  const output = h("b", number(chosen));
  const input = h("input", { type: "range", min: 0, max: values.length - 1, value: values.indexOf(chosen) });
  input.ariaLabel = name;
  input.ariaValueText = chosen;
  input.addEventListener("input", () => {
    output.textContent = input.ariaValueText = number(values[input.value]);
    onchange(values[input.value]);
  });
  return h("label.field.slider", h("span", name, output), input, hint && h("small", hint));
}

/** Changes `settings` in place. */
export function settingsCard(settings, onchange) {
  const set = (name) => (value) => {
    settings[name] = value;
    showKernelsOwn();
    onchange();
  };
  const control = (name, title, hint, values) => slider(title, hint, values, settings[name], set(name));
  const gamma = control("gamma", "Gamma", "The higher, the shorter a point’s reach.", ladder(-1, 2));
  const degree = control("degree", "Degree", "The higher, the more it can bend.", d3.range(1, 9));
  const cost = control("C", "C", "The price of a point inside the margin.", ladder(-2, 3));
  function showKernelsOwn() {
    gamma.hidden = settings.kernel !== "rbf";
    degree.hidden = settings.kernel !== "poly";
  }
  showKernelsOwn();
  return card("Kernel", segmented("Kernel", KERNELS, settings.kernel, set("kernel")), gamma, degree, cost);
}

/** Changes `sample`, the preset's name and size, in place. */
export function presetsCard(points, sample) {
  const load = (change) => {
    Object.assign(sample, change);
    points.replace(preset(sample.name, sample.size));
  };
  const button = (name) => h("button.preset", { onclick: () => load({ name }) }, thumbnail(name), name);
  const clear = h("button.preset", { onclick: () => points.replace([]) }, thumbnail(), "Empty");
  const sizes = [20, 40, 80, 120, 160, 240, 360, 500];
  const size = slider("Size", null, sizes, sample.size, (value) => load({ size: value }));
  return card("Points", h("div.presets", Object.keys(PRESETS).map(button), clear), size);
}

function thumbnail(name) {
  const svg = d3.create("svg").attr("viewBox", "-1.6 -1.6 3.2 3.2").attr("aria-hidden", true);
  for (const { x, y, label } of name ? preset(name, 90) : []) {
    svg.append("circle").attr("class", label).attr("cx", x).attr("cy", -y).attr("r", 0.085);
  }
  return svg.node();
}

export function toolbar(points, hand) {
  const options = [...LABELS.map((label) => [label, labelIcon(label), h("i", label)]), [ERASER, "Erase"]];
  const tools = segmented("Label", options, hand.tool, (tool) => hand.take(tool));
  const undo = h("button", { title: "Ctrl+Z", onclick: () => points.undo() }, "Undo");
  const redo = h("button", { title: "Ctrl+Shift+Z", onclick: () => points.redo() }, "Redo");
  return {
    element: h("div.toolbar", tools, h("div.row", undo, redo)),
    refresh() {
      tools.querySelector(`[value=${hand.tool}]`).checked = true;
      undo.ariaDisabled = !points.canUndo;
      redo.ariaDisabled = !points.canRedo;
    },
  };
}
