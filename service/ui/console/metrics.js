// One version's totals, from the Prometheus text at /metrics.

import { request } from "../common/api.js";

const SAMPLE = /^svmserve_(\w+)\{(.*)\} (\S+)$/gm;
const LABEL = /(\w+)="([^"]*)"/g;

export async function totals(model, version) {
  const text = await (await request("GET", "/metrics")).text();
  const sums = new Map();
  for (const [, name, written, value] of text.matchAll(SAMPLE)) {
    const labels = Object.fromEntries([...written.matchAll(LABEL)].map((match) => match.slice(1)));
    if (labels.model === model && labels.version === String(version))
      sums.set(name, (sums.get(name) ?? 0) + Number(value));
  }
  const sum = (name) => sums.get(name) ?? 0;
  return {
    requests: sum("requests_total"),
    errors: sum("errors_total"),
    rows: sum("rows_total"),
    seconds: sum("request_seconds_sum"),
  };
}
