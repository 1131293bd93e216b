// Predictions from model.json. Nothing here touches the page.

function requireFinite(...values) {
  if (!values.flat().every(Number.isFinite)) throw new NoPrediction("The values are too extreme to compute with.");
}

class LinearPredictor {
  constructor(saved) {
    const coefficients = mapOf(saved.coefficients);
    this.saved = saved;
    this.design = new Design(saved.design);
    this.coef = this.design.columns.map(({ name }) => coefficients.get(name));
    this.inverse = inverseLink(saved);
  }

  // A patient's columns and η; and for survival their baseline, and the multiple of it that they have.
  score(patient) {
    if (![...patient].every(([name, value]) => this.design.accepts(name, value))) {
      throw new NoPrediction("The model cannot use these values.");
    }
    const row = new Row(this.design, patient);
    if (row.stratum < 0) throw new NoPrediction("The model has no baseline for this stratum.");
    const x = this.design.columns.map((column) => row.column(column));
    const eta = (this.saved.intercept ?? 0) + dot(x, this.coef) + sum(row.means(this.design.offsets));
    requireFinite(eta);
    const baseline = this.saved.baselines?.[row.stratum];
    return { predictor: this, row, x, eta, baseline, relative: Math.exp(eta - (baseline?.centre ?? 0)) };
  }

  // A score's points for each input; null for any other model.
  points(x) {
    if (!this.saved.points) return null;
    const [points, earned] = [mapOf(this.saved.points), new Map()];
    for (const [j, { name, parts: [{ column }] }] of this.design.columns.entries()) {
      earned.set(column, (earned.get(column) ?? 0) + x[j] * points.get(name));
    }
    return earned;
  }

  // The columns without a finite estimate on which a prediction rests.
  separated(x) {
    const { separated = [], separated_reference: always } = this.saved;
    return this.design.columns.flatMap(({ name }, j) =>
      separated.includes(name) && (always || x[j] !== 0) ? name : [],
    );
  }
}

// A rule's prediction has the `value`: a risk, a mean before any shift, or each level's chance.
function singleRule(model, score, horizon, entry) {
  const { predictor, eta, baseline } = score("outcome");
  return baseline ? hazardsRule(model, score, horizon, entry) : { value: predictor.inverse(eta) };
}

const RULES = new Map([
  ["single", singleRule],
  ["hazards", hazardsRule],
  ["joint", jointRule],
  ["cuts", cutsRule],
]);

class Model {
  constructor(saved) {
    requireKnown(saved);
    this.saved = saved;
    this.rule = entryOf(RULES, saved.rule, "rule");
    this.predictors = new Map(saved.linear_predictors.map((one) => [one.part, new LinearPredictor(one)]));
    for (const { baselines, link } of saved.linear_predictors) {
      if (baselines && link !== "cloglog") cannotCompute(`a baseline with the ${link} link`);
    }
  }

  // The parts that a prediction rests on.
  partsUntil(horizon) {
    if ([jointRule, cutsRule].includes(this.rule)) return [...this.predictors.keys()];
    return [...new Set(periods([...this.predictors.keys()], this.saved.cut, horizon).flatMap(({ parts }) => parts))];
  }

  // The patient's start on the model's clock; NaN if it is not known.
  entry(value) {
    return isUnknown(value) ? NaN : transform(value, this.saved.entry.steps);
  }

  accepts(name, value, horizon) {
    if (name === this.saved.entry?.column && !Number.isFinite(this.entry(value))) return false;
    return this.partsUntil(horizon).every((part) => this.predictors.get(part).design.accepts(name, value));
  }

  // A patient's prediction `at` any horizon, and the `scores` of the parts that it rests on.
  forecast(patient) {
    const score = remembered((part) => this.predictors.get(part).score(patient));
    const entry = this.saved.entry ? this.entry(patient.get(this.saved.entry.column)) : 0;
    const at = (horizon) => {
      const prediction = this.rule(this, score, horizon, entry);
      requireFinite(entry, ...Object.values(prediction));
      return prediction;
    };
    const scores = (horizon) => this.partsUntil(horizon).map(score);
    const withInterval = (horizon) => {
      const prediction = at(horizon);
      return { ...prediction, ...intervalOf(this, scores(horizon), prediction.value, horizon, entry) };
    };
    return { at, withInterval, entry, scores };
  }
}

// The result of some work; or null where the model has nothing to say.
function attempt(work) {
  try {
    return work();
  } catch (error) {
    if (error instanceof NoPrediction) return null;
    throw error;
  }
}
