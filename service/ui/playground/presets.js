// Classic sets of points. Each shape turns a class's number and a position from 0 to 1 into [x, y].

import { LABELS, place } from "./points.js";

const { PI, cos, sin } = Math;
const polar = (radius, angle) => [radius * cos(angle), radius * sin(angle)];

export const PRESETS = {
  Blobs: { classes: 3, noise: 0.3, shape: (k) => polar(0.72, PI / 2 + (2 * PI * k) / 3) },
  Moons: {
    classes: 2,
    noise: 0.17,
    shape: (k, t) => [0.8 * cos(PI * t) - 0.4, 0.95 * sin(PI * t) - 0.2].map((value) => (k ? -value : value)),
  },
  Circles: { classes: 2, noise: 0.15, shape: (k, t) => polar(k ? 1.05 : 0.42, 2 * PI * t) },
  XOR: { classes: 2, noise: 0.3, shape: (k, t) => polar(0.9, PI / 4 + (PI * k) / 2 + (t < 0.5 ? 0 : PI)) },
  Spirals: {
    classes: 2,
    noise: 0.05,
    shape: (k, t) => polar(0.1 + 1.25 * t ** 0.6, PI * k + 2.6 * PI * t ** 0.6),
  },
};

export function preset(name, count, seed = 1) {
  const { classes, noise, shape } = PRESETS[name];
  const jitter = d3.randomNormal.source(d3.randomLcg(seed))(0, noise);
  return d3.range(count).map((i) => {
    const [x, y] = shape(i % classes, i / count);
    return { ...place(x + jitter(), y + jitter()), label: LABELS[i % classes] };
  });
}
