// A version's traffic and drift, kept up to date.

import { get } from "../common/api.js";
import { card, figures, fill, h } from "../common/dom.js";
import { count, number } from "../common/format.js";
import { poll } from "../common/poll.js";
import { bars, timeline } from "./charts.js";
import { totals } from "./metrics.js";

const MOST_BARS = 12;
const MOST_READINGS = 150;

export function traffic({ name, version }, signal) {
  const [outlet, headline, strays, answers] = [h("div"), h("div"), h("div.stack"), h("div")];
  const rates = [];
  const line = timeline("requests a second", rates, "linear");
  const opened = performance.now();
  let before;

  poll(signal, 2000, outlet, async () => {
    const [now, drift] = await Promise.all([
      totals(name, version),
      get(`/v1/models/${name}/versions/${version}/drift`),
    ]);
    now.at = (performance.now() - opened) / 1000;
    rates.push([now.at, before ? Math.max(0, now.requests - before.requests) / (now.at - before.at) : 0]);
    rates.splice(0, rates.length - MOST_READINGS);
    line.redraw();
    fill(headline, totalFigures(now));
    if (drift.rows !== before?.driftRows) {
      fill(
        strays,
        shares(
          "Drift",
          drift.features.map(({ name, outside }) => [name, outside]),
          drift.rows ? "This version does not record its training ranges." : undefined,
        ),
      );
      fill(
        answers,
        shares(
          "Answers given",
          drift.predictions.map(({ class: label, share }) => [label, share]),
        ),
      );
    }
    before = { ...now, driftRows: drift.rows };
  });

  const meaning = h(
    "small",
    "The share of served values outside the training range, or of unseen categories.",
  );
  return [
    outlet,
    headline,
    card("Traffic", line),
    h("div.tiles", card("Drift", meaning, strays), card("Answers given", answers)),
  ];
}

function totalFigures({ requests, rows, errors, seconds }) {
  return figures([
    ["requests", count(requests), "since the service started"],
    ["rows", count(rows)],
    ["refused", count(errors)],
    ["mean time", requests ? `${number((1000 * seconds) / requests, 3)} ms` : "–"],
  ]);
}

function shares(description, items, ifNone = "Nothing to show yet.") {
  return items.length
    ? bars(description, d3.sort(items, ([, share]) => -share).slice(0, MOST_BARS))
    : h("p.muted", ifNone);
}
