// The playground: lays out its parts, and redraws them when the points, the settings or the pointer change.

import { card, fill, guarded, h, notice } from "../common/dom.js";
import { counted } from "../common/format.js";
import { Board } from "./board.js";
import { presetsCard, settingsCard, toolbar } from "./controls.js";
import { formula } from "./formula.js";
import { Hand } from "./hand.js";
import { influence } from "./influence.js";
import { followKeyboard } from "./keyboard.js";
import { followPointer } from "./pointer.js";
import { MOST_POINTS, Points } from "./points.js";
import { preset } from "./presets.js";
import { publish } from "./publish.js";
import { STRONGEST, legend, objectives, verdict } from "./readout.js";
import { trainer } from "./trainer.js";

const HELP =
  "Click to add a point, drag to move one, right-click to remove it. The wheel, or 1 to 4, picks the label. " +
  "On the plot, arrows move the cursor, Enter adds, Shift and arrows carry, Delete removes.";

// These outlive the page, so that a visit to another loses nothing.
const sample = { name: "Moons", size: 160 };
const settings = { kernel: "rbf", gamma: 2, degree: 3, C: 3 };
const points = new Points(preset(sample.name, sample.size));

export function playgroundPage(signal) {
  const [board, hand] = [new Board(), new Hand()];
  const tools = toolbar(points, hand);
  const [kinds, status, message] = [h("ul.legend"), h("small.status"), h("div.message", { role: "status" })];
  const [equations, totals, probe, refusal] = [h("div"), h("div"), h("div.probe"), h("div")];
  const publishButton = h("button.primary", "Publish this model");
  let plotted = {};

  function drawProbe() {
    const found = plotted.fit && hand.spot && influence(plotted, hand.spot);
    board.drawProbe(hand.spot, hand.tool, found?.terms.slice(0, STRONGEST) ?? []);
    fill(
      probe,
      found ? verdict(found) : h("p.muted", "Point at the plot to see which support vectors decide there."),
    );
    const pair = found?.pair ?? plotted.fit?.pairs[0];
    fill(equations, pair ? formula(plotted.problem, pair) : h("p.muted", "There is none yet."));
    tools.refresh();
  }

  const train = trainer((outcome, isLatest) => {
    const { problem, fit, milliseconds } = (plotted = outcome);
    board.drawFit(outcome);
    board.element.ariaBusy = !isLatest;
    fill(kinds, legend(fit));
    fill(totals, fit && objectives(fit));
    fill(message, remark(outcome));
    fill(status, counted(problem.points.length, "point"), fit && ` · ${Math.round(milliseconds)} ms`);
    publishButton.disabled = !fit?.converged;
    drawProbe();
  });

  function retrain() {
    board.drawPoints(points.list);
    board.element.ariaBusy = true;
    train({ ...settings, points: points.list });
  }

  points.onchange = retrain;
  hand.onchange = drawProbe;
  publishButton.onclick = guarded(refusal, () => publish(plotted.problem));
  followPointer(board, points, hand);
  followKeyboard(board, points, hand, signal);
  board.element.setAttribute("aria-describedby", "plot-help");
  retrain();

  return h(
    "div.playground",
    h("h1.unseen", "Playground"),
    h(
      "div.stack.dials",
      settingsCard(settings, retrain),
      presetsCard(points, sample),
      h("small", { id: "plot-help" }, HELP),
    ),
    h(
      "section.card.stage",
      tools.element,
      h("div.frame", board.element, message),
      h("div.toolbar", kinds, status),
    ),
    h(
      "div.stack.readout",
      card("Classifier", equations, totals),
      card("At the cursor", probe),
      publishButton,
      refusal,
    ),
  );
}

function remark({ problem, fit, error }) {
  if (error) return notice("error", error.message);
  if (!fit) return notice("info", "Add points with two different labels.");
  if (!fit.converged)
    return notice("warning", "The solver ran out of steps, so this is not the optimum. Lower C.");
  return problem.points.length >= MOST_POINTS && notice("info", `The plot is full at ${MOST_POINTS} points.`);
}
