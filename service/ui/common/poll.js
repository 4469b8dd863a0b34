// Keeping a page up to date.

import { fill, notice } from "./dom.js";

/** Calls `step` until it returns true or `signal` aborts. A failure shows in `outlet` while it lasts. */
export async function poll(signal, milliseconds, outlet, step) {
  while (!signal.aborted) {
    try {
      const done = await step();
      fill(outlet);
      if (done) return;
    } catch (error) {
      fill(outlet, notice("error", error.message));
      if (error.code === "unauthorized" || error.code === "forbidden") return; // the visitor gave no key
    }
    await new Promise((resolve) => setTimeout(resolve, milliseconds));
  }
}
