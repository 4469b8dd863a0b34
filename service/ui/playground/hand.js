// What the visitor holds (a label or the eraser), and where they point.

import { LABELS } from "./points.js";

export const ERASER = "eraser";

export class Hand {
  tool = LABELS[0];
  label = LABELS[0];
  spot = null;
  onchange = () => {};

  get erases() {
    return this.tool === ERASER;
  }

  take(tool) {
    this.tool = tool;
    if (!this.erases) this.label = tool;
    this.onchange();
  }

  nextLabel(step) {
    this.take(LABELS.at((LABELS.indexOf(this.label) + step) % LABELS.length));
  }

  pointAt(spot) {
    this.spot = spot;
    this.onchange();
  }
}
