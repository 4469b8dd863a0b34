// The plotted points, with undo. The list and its points are replaced, never changed.

export const LABELS = ["blue", "orange", "green", "pink"];
export const EXTENT = 1.5;
export const MOST_POINTS = 1000;

const onPlot = (value) => Math.round(1000 * Math.max(-EXTENT, Math.min(EXTENT, value))) / 1000;
export const place = (x, y) => ({ x: onPlot(x), y: onPlot(y) });

export class Points {
  #past = [];
  #future = [];
  onchange = () => {};

  constructor(list) {
    this.list = list;
  }

  get canUndo() {
    return this.#past.length > 0;
  }

  get canRedo() {
    return this.#future.length > 0;
  }

  /** A change that `continues` the last one, as in a drag, is undone together with it. */
  replace(list, continues = false) {
    if (!continues) this.#past.push(this.list);
    this.#future = [];
    this.#show(list);
  }

  add(spot, label) {
    if (this.list.length < MOST_POINTS) this.replace([...this.list, { ...spot, label }]);
  }

  move(index, spot, continues) {
    this.replace(this.list.with(index, { ...this.list[index], ...spot }), continues);
  }

  remove(index, continues) {
    if (index >= 0) this.replace(this.list.toSpliced(index, 1), continues);
  }

  undo() {
    this.#travel(this.#past, this.#future);
  }

  redo() {
    this.#travel(this.#future, this.#past);
  }

  /** The index of the point nearest to `spot`, or -1 if none is within `reach`. */
  near(spot, reach) {
    const distances = this.list.map(({ x, y }) => Math.hypot(x - spot.x, y - spot.y));
    const index = d3.minIndex(distances);
    return distances[index] <= reach ? index : -1;
  }

  #travel(from, to) {
    if (!from.length) return;
    to.push(this.list);
    this.#show(from.pop());
  }

  #show(list) {
    this.list = list;
    this.onchange();
  }
}
