// The form that starts a training job.

import { post } from "../common/api.js";
import { card, field, guarded, h, route, select } from "../common/dom.js";
import { counted } from "../common/format.js";
import { columnsTable } from "./columns.js";

const ESTIMATORS = [
  ["", "Decide by the target"],
  ["SVC", "Classes (SVC)"],
  ["SVR", "Amounts (SVR)"],
  ["OneClassSVM", "Outliers (no target)"],
];
const KERNELS = [
  ["rbf", "Gaussian"],
  ["linear", "Linear"],
  ["poly", "Polynomial"],
  ["sigmoid", "Sigmoid"],
];
const MOST_ROWS_TUNED_BY_DEFAULT = 5000;

const checkbox = (name, text, checked) =>
  h("label.row", h("input", { type: "checkbox", name, checked }), text);
const positive = (name, placeholder) =>
  h("input", { type: "number", name, min: 0, step: "any", placeholder });

/** `others` are the data sets that could test it, as [id, title] pairs. */
export function jobForm(dataset, others) {
  const columns = dataset.features === null ? columnsTable(dataset.columns) : null;
  const outlet = h("div");
  const settings = card(
    "Job",
    field("Model name", h("input", { type: "text", name: "model", required: true, value: nameFor(dataset) })),
    field("Predict", select({ name: "estimator" }, ESTIMATORS)),
    field("Kernel", select({ name: "kernel" }, KERNELS)),
    checkbox("tune", "Search for the best C and gamma", dataset.rows <= MOST_ROWS_TUNED_BY_DEFAULT),
    h("div.pair", field("C", positive("C", "1")), field("Gamma", positive("gamma", "scale"))),
    checkbox("probability", "Learn probabilities"),
    field("Score on", select({ name: "test" }, [["", "Held-out rows"], ...others])),
    h("button.primary", "Start training"),
    outlet,
  );
  const matrix = h(
    "p.muted",
    `This file is a matrix of ${counted(dataset.features, "feature")}, with no columns to choose.`,
  );
  const form = h("form.split", card("Columns", columns?.element ?? matrix), settings);

  function disableUnused() {
    const { estimator, kernel, tune, C, gamma, probability } = form.elements;
    const findsOutliers = estimator.value === "OneClassSVM";
    tune.disabled = findsOutliers;
    const searches = tune.checked && !findsOutliers;
    C.disabled = searches || findsOutliers;
    gamma.disabled = searches || kernel.value === "linear";
    probability.disabled = findsOutliers || estimator.value === "SVR";
  }

  async function start() {
    const { model, estimator, kernel, tune, C, gamma, probability, test } = Object.fromEntries(
      new FormData(form),
    );
    const given = (text) => (text ? Number(text) : undefined);
    const { id } = await post("/v1/jobs", {
      model,
      dataset: dataset.id,
      test_dataset: test || undefined,
      estimator: estimator || undefined,
      tune: Boolean(tune),
      params: { kernel, C: given(C), gamma: given(gamma), probability: probability && true },
      ...columns?.choices(estimator !== "OneClassSVM"),
    });
    location.hash = route("jobs", id);
  }

  form.addEventListener("change", disableUnused);
  form.addEventListener("submit", guarded(outlet, start));
  disableUnused();
  return form;
}

function nameFor({ name }) {
  return (
    name
      ?.split(".")[0]
      .toLowerCase()
      .match(/[a-z0-9]+/g)
      ?.join("-")
      .slice(0, 40) ?? "model"
  );
}
