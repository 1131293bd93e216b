// Models whose linear predictors were fitted together. The family combines their η, in the order of the parts.

const STEP = 1e-5; // of a central difference

// The first class has an η of 0.
function classChances(etas) {
  const most = Math.max(0, ...etas);
  const odds = [0, ...etas].map((eta) => Math.exp(eta - most));
  const total = sum(odds);
  return { value: odds.map((each) => each / total) };
}

// `mu` is the negative binomial's own mean, and `zero` the chance of zero.
function hurdleCount([count, above], theta) {
  const mu = Math.exp(Math.max(count, -200));
  return { value: (expit(above) * mu) / -Math.expm1(logChanceOfZero(mu, theta)), mu, zero: expit(-above) };
}

function inflatedCount([count, excess], theta) {
  const mu = Math.exp(count);
  return { value: expit(-excess) * mu, mu, zero: expit(excess) + expit(-excess) * Math.exp(logChanceOfZero(mu, theta)) };
}

const JOINT_FAMILIES = new Map([
  ["multinomial", classChances],
  ["hurdle", hurdleCount],
  ["zinb", inflatedCount],
]);

function combined([{ predictor }], etas, stretch = 1) {
  const { family, theta } = predictor.saved;
  return entryOf(JOINT_FAMILIES, family, "family")(etas, typeof theta === "number" ? theta * stretch : Infinity);
}

function jointRule(model, score) {
  const scores = [...model.predictors.keys()].map(score);
  return combined(
    scores,
    scores.map(({ eta }) => eta),
  );
}

// The log of a mean, or each class's log odds. 1 − p would lose digits.
function unbounded({ value }) {
  if (!Array.isArray(value)) return [Math.log(value)];
  return value.map((chance, k) => Math.log(chance / sum(value.filter((_, j) => j !== k))));
}

// All the parts' columns, for the variance that gaps add to a weighted sum of their η.
const designOfAll = remembered(
  (model) =>
    new Design({
      ...model.saved.linear_predictors[0].design,
      columns: model.saved.linear_predictors.flatMap(({ design }) => design.columns ?? []),
    }),
);

function jointInterval(model, parts, value, ends) {
  const etas = parts.map(({ eta }) => eta);
  const moved = (k, step) =>
    unbounded(
      combined(
        parts,
        etas.map((eta, j) => eta + step * (j === k)),
        Math.exp(step * (k === etas.length)),
      ),
    );
  // In each part's η, and then in log θ.
  const slopes = indices(etas.length + 1).map((k) => plus(moved(k, STEP), -1, moved(k, -STEP)).map((d) => d / (2 * STEP)));
  const roots = parts.map(({ root, own }) => plus(root, 1, own[0]));
  const row = new Row(designOfAll(model), parts[0].row.patient);
  const { theta } = parts[0].predictor.saved.uncertainty;
  const found = unbounded({ value }).map((centre, j) => {
    const root = [...roots, ...(theta ? [theta] : [])].reduce(
      (total, own, k) => plus(total, slopes[k][j], own),
      roots[0].map(() => 0),
    );
    const gaps = row.gapVariance(parts.flatMap(({ predictor }, k) => predictor.coef.map((b) => slopes[k][j] * b)));
    return ends(Array.isArray(value) ? expit : Math.exp, centre, Math.sqrt(squared(root) + gaps));
  });
  if (!Array.isArray(value)) return found[0];
  return { lower: found.map(({ lower }) => lower), upper: found.map(({ upper }) => upper) };
}
