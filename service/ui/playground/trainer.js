// Asks the server for a fit, with one request in flight: changes made meanwhile become the next one.

import { post } from "../common/api.js";

/** `show` gets each outcome: { problem, fit, milliseconds }, { problem, error }, or { problem } alone. */
export function trainer(show) {
  let waiting = null;
  let working = false;
  return async (problem) => {
    waiting = problem;
    if (working) return;
    working = true;
    while (waiting) {
      const next = waiting;
      waiting = null;
      show({ problem: next, ...(await solve(next)) }, !waiting);
    }
    working = false;
  };
}

async function solve(problem) {
  if (new Set(problem.points.map(({ label }) => label)).size < 2) return {};
  const began = performance.now();
  try {
    return { fit: await post("/v1/playground:fit", problem), milliseconds: performance.now() - began };
  } catch (error) {
    return { error };
  }
}
