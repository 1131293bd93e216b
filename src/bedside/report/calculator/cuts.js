// Ordinal models. The first part is common to all cuts, and each of any others departs from it in a shape over the cuts.

const LEAST_GAP = 0.05; // the share of the gap between two thresholds that departures must leave

// For each cut, the patient's own `threshold`, and the `weights` of the parts' η there.
// Departures are scaled down together where a level would otherwise have almost no chance, or less than none.
function patientCuts([common, ...departures]) {
  const { thresholds } = common.predictor.saved;
  const etas = departures.map(({ eta }) => eta);
  const shapes = thresholds.map((_, k) => departures.map(({ predictor }) => predictor.saved.shape[k]));
  const full = shapes.map((shape) => dot(shape, etas));
  const room = (k) => Math.max((1 - LEAST_GAP) * (thresholds[k + 1] - thresholds[k]), 1e-100);
  const share = 1 / Math.max(1, ...full.slice(1).map((next, k) => (next - full[k]) / room(k)));
  return thresholds.map((threshold, k) => ({
    threshold: threshold - share * full[k],
    weights: [1, ...shapes[k].map((weight) => share * weight)],
  }));
}

function cutsRule(model, score) {
  const scores = [...model.predictors.keys()].map(score);
  const [{ predictor, eta }] = scores;
  const thresholds = patientCuts(scores).map(({ threshold }) => threshold);
  return { value: predictor.inverse(eta, thresholds) };
}

// For each level, and as `above` for the chance of lying above each cut.
function levelIntervals(model, parts, chances, ends) {
  const [common, ...departures] = parts;
  const roots = [common.root, ...departures.map(({ root, own }) => plus(root, 1, own[0]))];
  const cuts = patientCuts(parts).map((cut, k) => ({ ...cut, margin: common.eta - cut.threshold, own: common.own[k] }));
  const row = new Row(designOfAll(model), common.row.patient);
  const fromGaps = (weights) =>
    departures.length
      ? row.gapVariance(parts.flatMap(({ predictor }, p) => predictor.coef.map((b) => weights[p] * b)))
      : weights[0] ** 2 * common.gaps;
  // Of a sum of the log odds at some cuts, each times its factor.
  const error = (...terms) => {
    const weights = parts.map((_, p) => sum(terms.map(([cut, factor]) => factor * cut.weights[p])));
    let root = common.root.map(() => 0);
    for (const [p, weight] of weights.entries()) root = plus(root, weight, roots[p]);
    for (const [cut, factor] of terms) root = plus(root, -factor, cut.own);
    return Math.sqrt(squared(root) + weights[0] ** 2 * common.dropped + fromGaps(weights));
  };
  const side = (cut, sign) => (cut ? [[cut, sign * expit(cut.margin) * expit(-cut.margin)]] : []);
  const levels = chances.map((chance, k) =>
    ends(expit, logit(chance), error(...side(cuts[k - 1], 1), ...side(cuts[k], -1)) / (chance * (1 - chance))),
  );
  const above = cuts.map((cut) => ends(expit, cut.margin, error([cut, 1])));
  return { lower: levels.map(({ lower }) => lower), upper: levels.map(({ upper }) => upper), above };
}
