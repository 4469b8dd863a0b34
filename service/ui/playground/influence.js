// Which support vectors decide a spot. Worked out here, so that it keeps up with the pointer.

const dot = (a, b) => a.x * b.x + a.y * b.y;

const KERNELS = {
  linear: dot,
  poly: (a, b, { degree }) => (dot(a, b) + 1) ** degree,
  rbf: (a, b, { gamma }) => Math.exp(-gamma * ((a.x - b.x) ** 2 + (a.y - b.y) ** 2)),
};

/** The winner at `spot`, and the terms, largest first, of its narrowest contest. */
export function influence({ problem, fit }, spot) {
  const contests = fit.pairs.map((pair) => {
    const terms = pair.terms.map(({ point: index, coefficient }) => {
      const point = problem.points[index];
      return { point, push: coefficient * KERNELS[problem.kernel](point, spot, problem) };
    });
    const value = d3.sum(terms, ({ push }) => push) + pair.bias;
    return { pair, terms, value, winner: value > 0 ? pair.positive : pair.negative };
  });
  const won = (label) => contests.filter(({ winner }) => winner === label);
  const winner = d3.greatest(fit.classes, (label) => won(label).length);
  const contest = d3.least(won(winner), ({ value }) => Math.abs(value));
  return { ...contest, spot, terms: d3.sort(contest.terms, ({ push }) => -Math.abs(push)) };
}
