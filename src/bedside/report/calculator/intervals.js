// A patient's 95% interval, by the delta method on a scale without bounds.
// A root is a vector with a number for each independent source of error, so its squared length is a variance.

const SLICES = 20; // of each period, within which a hazard is taken to matter equally
const squared = (root) => dot(root, root);
const plus = (root, factor, other) => root.map((value, k) => value + factor * other[k]);
const logit = (chance) => Math.log(chance / (1 - chance));

const uncertainDesign = remembered(
  ({ saved: { design, uncertainty } }) => new Design({ ...design, columns: uncertainty.columns ?? design.columns }),
);

// The errors of one part's η: the `root` from the columns, the `own` roots of the intercept or thresholds, and
// the variances of the predictors that were `dropped` and of the patient's `gaps`.
function errorsOf(score) {
  const { predictor, row } = score;
  const { root: rows = [], variance = 0 } = predictor.saved.uncertainty;
  const wide = new Row(uncertainDesign(predictor), row.patient);
  const own = rows.slice(0, rows.length - wide.design.columns.length);
  const add = (root, column, j) => plus(root, wide.column(column), rows[own.length + j]);
  const root = wide.design.columns.reduce(
    add,
    (rows[0] ?? []).map(() => 0),
  );
  return { ...score, own, root, dropped: variance, gaps: row.gapVariance(predictor.coef) };
}

// Each part's slices of time, and how much the risk gains from its hazard in them (Benichou and Gail, 1990).
function* weightedSlices(parts, risk, cut, horizon, entry) {
  let soFar = [0, 0];
  for (const { start: first, end: last, parts: names } of periods([...parts.keys()], cut, horizon)) {
    if (names.length === 1) yield { name: names[0], start: entry + first, end: entry + last, weight: 1 };
    const edge = (k) => entry + (k < SLICES ? first + ((last - first) * k) / SLICES : last);
    for (const k of indices(names.length === 1 ? 0 : SLICES)) {
      const [start, end, free] = [edge(k), edge(k + 1), 1 - sum(soFar)];
      const gained = incidence(
        names.map((name) => parts.get(name)),
        start,
        end,
      );
      const [event, competing] = plus(soFar, free / 2, gained);
      soFar = plus(soFar, free, gained);
      yield { name: names[0], start, end, weight: 1 - competing - risk };
      yield { name: names[1], start, end, weight: event - risk };
    }
  }
}

// The sum of each slice's hazard times its weight, and that sum's variance.
function weightedHazard({ predictor, row, baseline, relative, root, dropped }, slices) {
  const { hazard = [], variance = [], root: roots = [] } = predictor.saved.uncertainty.baselines[row.stratum];
  const table = [hazard, variance, ...root.map((_, j) => roots.map((each) => each[j]))].map((column) => [0, ...column]);
  const at = (reached) => [reached, ...table.slice(1).map((column) => interpolate(reached, table[0], column))];
  let [total, own, shared] = [0, 0, root.map(() => 0)];
  for (const { start, end, weight } of slices) {
    const factor = weight * relative;
    const [gained, added, ...moved] = plus(at(cumulativeHazard(baseline, end)), -1, at(hazardBefore(baseline, start)));
    [total, own, shared] = [total + factor * gained, own + factor ** 2 * added, plus(shared, factor, moved)];
  }
  return { total, variance: squared(plus(shared, total, root)) + own + total ** 2 * dropped };
}

// log(−log(1 − risk)), and its error. The parts are independent, but a gap moves both periods of a cause alike.
function riskWithError(scores, risk, cut, horizon, entry) {
  const parts = new Map(scores.map((score) => [score.predictor.saved.part, score]));
  const slices = [...weightedSlices(parts, risk, cut, horizon, entry)];
  const found = [...parts].map(([part, score]) => ({
    ...weightedHazard(
      score,
      slices.filter(({ name }) => name === part),
    ),
    cause: part.replace("later ", ""),
    gaps: Math.sqrt(score.gaps),
  }));
  const ofCause = (name) => sum(found.filter(({ cause }) => cause === name).map(({ total, gaps }) => total * gaps));
  const fromGaps = squared([...new Set(found.map(({ cause }) => cause))].map(ofCause));
  const error = Math.sqrt(sum(found.map(({ variance }) => variance)) + fromGaps);
  if (parts.has("competing")) return [Math.log(-Math.log1p(-risk)), error / ((risk - 1) * Math.log1p(-risk))];
  const hazard = sum(found.map(({ total }) => total));
  return [Math.log(hazard), error / hazard];
}

// The `lower` and `upper` ends, each in the shape of the prediction's value; or nothing.
function intervalOf(model, scores, value, horizon, entry) {
  if (scores.some(({ predictor, x }) => !predictor.saved.uncertainty || predictor.separated(x).length)) return {};
  const multiplier = Math.max(...scores.map(({ predictor }) => predictor.saved.uncertainty.multiplier));
  const ends = (inverse, centre, error) => ({
    lower: inverse(centre - multiplier * error),
    upper: inverse(centre + multiplier * error),
  });
  const parts = scores.map(errorsOf);
  const [{ predictor, baseline, eta, root, own, dropped, gaps }] = parts;
  let interval;
  if (model.rule === jointRule) interval = jointInterval(model, parts, value, ends);
  else if (baseline) interval = ends(predictor.inverse, ...riskWithError(parts, value, model.saved.cut, horizon, entry));
  else if (predictor.saved.thresholds) interval = levelIntervals(model, parts, value, ends);
  else interval = ends(predictor.inverse, eta, Math.sqrt(squared(plus(root, 1, own[0])) + dropped + gaps));
  return [interval.lower, interval.upper].flat().every(Number.isFinite) ? interval : {};
}
