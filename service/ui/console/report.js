// A job's report, as figures and pictures.

import { card, figures, h, notice, table } from "../common/dom.js";
import { count, counted, number, percent, signed, words } from "../common/format.js";
import { bars, confusionMatrix, residuals, rocCurve, tuningMap } from "./charts.js";

const METHODS = { cross_validation: "cross-validation", holdout: "held-out rows", test_set: "a test set" };

export function report(found) {
  const [headline, pictures] = found.compaction ? ofCompaction(found.compaction) : ofTraining(found);
  return [
    found.warnings?.map((text) => notice("warning", text)),
    figures(headline),
    h("div.tiles", pictures),
  ];
}

function ofTraining(found) {
  const { evaluation, tuning, classes } = found;
  const scoredBy = evaluation && `by ${METHODS[evaluation.method]}, on ${counted(evaluation.rows, "row")}`;
  const headline = [
    found.metric && [words(found.metric), number(found.score), scoredBy],
    found.metric && ["baseline", number(found.baseline), `always answering ${answer(found.baseline_answer)}`],
    found.auc != null && ["AUC", number(found.auc)],
    found.rmse != null && ["RMSE", number(found.rmse), `mean error ${number(found.mae)}`],
    found.outlier_share != null && ["outliers", percent(found.outlier_share), scoredBy],
    ["support vectors", count(found.support_vectors), `of ${counted(found.rows, "row")}`],
  ];
  const leftOut = Object.entries(found.columns_left_out ?? {});
  const ofClass = ({ label, rows, precision, recall, f1 }) => [
    String(label),
    count(rows),
    ...[precision, recall, f1].map(percent),
  ];
  const pictures = [
    tuning && card("Tuning", h("small", tuningCaption(tuning)), tuningMap(tuning)),
    found.confusion_matrix &&
      card(
        "Confusion matrix",
        confusionMatrix(
          classes.map(({ label }) => label),
          found.confusion_matrix,
        ),
      ),
    found.roc && card("ROC curve", rocCurve(found.roc)),
    found.residuals && card("Residuals", residuals(found.residuals)),
    classes && card("Classes", table(["Label", "Rows", "Precision", "Recall", "F1"], classes.map(ofClass))),
    leftOut.length > 0 && card("Columns left out", table(["Column", "Why"], leftOut)),
  ];
  return [headline, pictures];
}

const answer = (value) => (typeof value === "number" ? number(value) : value);

function tuningCaption({ metric, folds, best_params, best_score }) {
  const best = Object.entries(best_params).map(([name, value]) => `${name} = ${number(value)}`);
  return `Mean ${words(metric)} over ${folds} folds. The best, ${number(best_score)}, is at ${best.join(", ")}.`;
}

function ofCompaction(found) {
  const { score, classes } = found;
  const headline = [
    [
      "prototypes",
      count(found.prototypes),
      `from ${counted(found.parent_support_vectors, "support vector")}`,
    ],
    ["agreement", percent(found.agreement), `with its parent, on ${counted(found.rows, "held-out row")}`],
    ["speed-up", `${number(found.speed_up, 3)}×`, "of the kernel expansion"],
    score && [words(score.metric), number(score.after), `${signed(score.change, 2)} from its parent`],
  ];
  const byClass = classes?.slice(0, 30).map(({ label, agreement }) => [label, agreement]);
  return [
    headline,
    byClass && card("Agreement, by the parent’s answer", bars("Agreement by class", byClass)),
  ];
}
