// The mouse and touch on the plot. `hand` holds the tool, and the spot that is being pointed at.

const DRAG_PIXELS = 4;
const WHEEL_PAUSE_MS = 180; // a touchpad sends dozens of events for one flick

export function followPointer(board, points, hand) {
  const { element } = board;
  const pointUnder = (event) =>
    points.near(board.spotOf(event), board.distance(event.pointerType === "touch" ? 18 : 9));
  let press = null;
  let wheeled = -Infinity;

  function erase(event) {
    const index = pointUnder(event);
    points.remove(index, press.changed);
    press.changed ||= index >= 0;
  }

  element.addEventListener("pointerdown", (event) => {
    if (!event.isPrimary || event.button === 1) return;
    element.setPointerCapture(event.pointerId);
    const erases = hand.erases || event.button === 2 || event.shiftKey;
    press = {
      x: event.clientX,
      y: event.clientY,
      index: pointUnder(event),
      erases,
      dragged: false,
      changed: false,
    };
    if (erases) erase(event);
  });

  element.addEventListener("pointermove", (event) => {
    if (!event.isPrimary) return;
    const spot = board.spotOf(event);
    hand.pointAt(spot);
    element.classList.toggle("over-point", pointUnder(event) >= 0);
    if (!press) return;
    press.dragged ||= Math.hypot(event.clientX - press.x, event.clientY - press.y) > DRAG_PIXELS;
    if (press.erases) {
      erase(event);
    } else if (press.dragged && points.list[press.index]) {
      points.move(press.index, spot, press.changed);
      press.changed = true;
    }
  });

  element.addEventListener("pointerup", (event) => {
    if (!event.isPrimary) return;
    if (press && !press.dragged && !press.erases) points.add(board.spotOf(event), hand.label);
    press = null;
  });

  element.addEventListener("pointercancel", () => (press = null));
  element.addEventListener("pointerleave", (event) => event.pointerType === "mouse" && hand.pointAt(null));
  element.addEventListener("contextmenu", (event) => event.preventDefault());

  const turn = (event) => {
    if (event.ctrlKey || !event.deltaY) return; // zooming, or scrolling sideways
    event.preventDefault();
    if (event.timeStamp - wheeled < WHEEL_PAUSE_MS) return;
    wheeled = event.timeStamp;
    hand.nextLabel(Math.sign(event.deltaY));
  };
  element.addEventListener("wheel", turn, { passive: false });
}
