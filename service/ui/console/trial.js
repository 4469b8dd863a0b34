// Trying one record, in a form that is built from the model's input schema.

import { curl, get, post } from "../common/api.js";
import { command } from "../common/command.js";
import { card, field, figures, fill, guarded, h, notice, select } from "../common/dom.js";
import { number } from "../common/format.js";
import { bars } from "./charts.js";
import { explanation } from "./explanation.js";

const MOST_FIELDS = 60;

export async function trial({ name, version }) {
  const path = `/v1/models/${name}/versions/${version}`;
  const schema = await get(`${path}/schema`);
  const [example] = schema.example.instances;
  const { controls, read } =
    schema.n_inputs > MOST_FIELDS ? asJson(example) : asFields(schema.columns, example);
  const [answer, reasons] = [h("div.stack", { role: "status" }), h("div.tiles")];

  async function predict() {
    fill(reasons);
    const body = { instances: [read()] };
    const [predicted, likely, explained] = await Promise.all([
      post(`${path}:predict`, body),
      schema.probabilities && post(`${path}:predict_proba`, body),
      post(`${path}:explain`, body),
    ]);
    const [prediction] = predicted.predictions;
    const chances =
      likely && d3.sort(d3.zip(likely.classes, likely.probabilities[0]), ([, chance]) => -chance);
    fill(
      answer,
      predicted.warnings?.map(({ message }) => notice("warning", message)),
      figures([[schema.target ?? "prediction", inWords(prediction, schema.task)]]),
      chances && bars("Probabilities", chances.slice(0, 8)),
      h("details", h("summary", "The same request with curl"), command(curl(`${path}:predict`, body))),
    );
    fill(reasons, explanation(explained.explanations[0]));
  }

  const form = h(
    "form.stack",
    { onsubmit: guarded(answer, predict) },
    controls,
    h("div", h("button.primary", "Predict")),
  );
  fill(answer, h("p.muted", "The form starts with typical values. An empty field is a missing value."));
  return [h("div.tiles", card("Record", form), card("Answer", answer)), reasons];
}

function inWords(prediction, task) {
  if (task === "outlier") return prediction < 0 ? "outlier" : "inlier";
  return task === "regression" ? number(prediction, 6) : String(prediction);
}

/** With no `columns`, the inputs are numbers that have only positions. */
function asFields(columns, example) {
  const inputs = columns ?? example.map((_, position) => ({ name: position, type: "number" }));
  const controls = inputs.map(({ name, type, categories = [] }) => {
    const value = example[name];
    if (type === "category")
      return select({}, [["", "(missing)"], ...categories.map((text) => [text, text])], value);
    return h("input", type === "date" ? { type: "text", value } : { type: "number", step: "any", value });
  });
  const valueOf = ({ value, type }) => (value === "" ? null : type === "number" ? Number(value) : value);
  return {
    controls: h(
      "div.fields",
      inputs.map(({ name }, j) => field(columns ? name : `input ${name}`, controls[j])),
    ),
    read: () =>
      columns
        ? Object.fromEntries(columns.map(({ name }, j) => [name, valueOf(controls[j])]))
        : controls.map(valueOf),
  };
}

function asJson(example) {
  const text = h("textarea", { rows: 8, spellcheck: "false" }, JSON.stringify(example));
  return { controls: field("The row, as JSON", text), read: () => JSON.parse(text.value) };
}
