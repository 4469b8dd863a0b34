// The keyboard: everything that the pointer can do on the plot.

import { LABELS, place } from "./points.js";

const STEP = 0.05;
const REACH = 1.5 * STEP;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };

export function followKeyboard(board, points, hand, signal) {
  function anywhere(event) {
    if (event.target.closest("dialog") || event.altKey) return;
    if (event.ctrlKey || event.metaKey) {
      if (event.key.toLowerCase() !== "z") return;
      event.preventDefault();
      event.shiftKey ? points.redo() : points.undo();
    } else if (LABELS[event.key - 1]) {
      hand.take(LABELS[event.key - 1]);
    }
  }

  function onPlot(event) {
    const spot = hand.spot ?? place(0, 0);
    const index = points.near(spot, REACH);
    const presses = event.key === "Enter" || event.key === " ";
    if (event.key in ARROWS) {
      const [right, up] = ARROWS[event.key];
      const carries = event.shiftKey && index >= 0;
      const from = carries ? points.list[index] : spot;
      hand.pointAt(place(from.x + right * STEP, from.y + up * STEP));
      if (carries) points.move(index, hand.spot, event.repeat);
    } else if (event.key === "Delete" || event.key === "Backspace" || (presses && hand.erases)) {
      points.remove(index);
    } else if (presses) {
      points.add(spot, hand.label);
    } else {
      return;
    }
    event.preventDefault();
  }

  document.addEventListener("keydown", anywhere, { signal });
  board.element.addEventListener("keydown", onPlot);
  board.element.addEventListener("focus", ({ target }) => {
    if (target.matches(":focus-visible")) hand.pointAt(hand.spot ?? place(0, 0));
  });
}
