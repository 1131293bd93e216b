// Predictions from model.json, by the same steps as the Python library. Nothing here touches the page.
// A patient is a Map from a column's name to a number or a level, or to null for a gap.

const OPERATIONS = {
  log: Math.log,
  log2: Math.log2,
  log10: Math.log10,
  sqrt: Math.sqrt,
  "+": (x, constant) => x + constant,
  "-": (x, constant) => x - constant,
  "*": (x, constant) => x * constant,
  "/": (x, constant) => x / constant,
};

const sum = (values) => values.reduce((total, value) => total + value, 0);
const brief = (x) => String(Number(x.toPrecision(6)));
const parseCode = (code) => Number(code.replace(",", ".").replace("−", "-") || NaN);
const transform = (x, steps = []) => steps.reduce((y, [name, constant]) => OPERATIONS[name](y, constant), x);

function splinePiece(x, knots, piece) {
  const [knot, penultimate, last] = [knots[piece - 1], knots.at(-2), knots.at(-1)];
  const cube = (start) => Math.max(Math.min(x, last) - start, 0) ** 3;
  const curve = cube(knot) - (cube(penultimate) * (last - knot)) / (last - penultimate);
  const tail = 3 * (last - knot) * (penultimate - knot) * Math.max(x - last, 0);
  return (curve + tail) / (last - knots[0]) ** 2;
}

// Straight between the points, and level beyond them.
function interpolate(x, xs, ys) {
  const k = xs.findLastIndex((knot) => knot <= x);
  if (k < 0 || k === xs.length - 1) return ys[Math.max(k, 0)];
  return ys[k] + ((ys[k + 1] - ys[k]) * (x - xs[k])) / (xs[k + 1] - xs[k]);
}

function cumulativeHazard({ times, hazard, between }, time) {
  if (between === "linear") return interpolate(time, [0, ...times], [0, ...hazard]);
  return hazard[times.findLastIndex((step) => step <= time)] ?? 0;
}

// One of a model's `linear_predictors`. `na` holds the model's codes for a missing value.
class LinearPredictor {
  constructor(saved, na = {}) {
    // Maps, since a column may be called "constructor".
    const coefficients = new Map(Object.entries(saved.coefficients));
    const { numbers = {}, categories = {}, columns = [], offsets = [] } = saved.design;
    this.saved = saved;
    this.numbers = new Map(Object.entries(numbers));
    this.categories = new Map(Object.entries(categories));
    this.codes = new Map(Object.entries(na));
    this.terms = [
      ...columns.map((column) => ({ ...column, coefficient: coefficients.get(column.name) })),
      ...offsets.map((part) => ({ parts: [part], coefficient: 1 })),
    ];
    this.termsOf = new Map([...this.numbers.keys(), ...this.categories.keys()].map((name) => [name, new Set()]));
    for (const term of this.terms) for (const part of term.parts) this.termsOf.get(part.column).add(term);
  }

  // Whether a number is one of the codes that meant missing in development.
  isCode(name, value) {
    return (this.codes.get(name) ?? []).some((code) => parseCode(code) === value);
  }

  // What must be said about one value, and whether it rules out a prediction; or null.
  check(name, value) {
    const number = this.numbers.get(name);
    const parts = [...this.termsOf.get(name)].flatMap((term) => term.parts).filter((part) => part.column === name);
    if (value === null) {
      const flag = parts.some((part) => part.missing) ? ", with the model's adjustment for a missing value" : "";
      const unknown = this.categories.get(name)?.unknown;
      if (number?.fills) return { text: `Left blank, so the median (${brief(number.median)}) is used${flag}.` };
      if (unknown !== undefined) return { text: `Left blank, so it counts as ${unknown}.` };
      return { text: "Left blank. The model cannot predict without it.", blocks: true };
    }
    if (!number) return null;
    if (!Number.isFinite(value)) return { text: "This is not a number.", blocks: true };
    const range = "low" in number ? `${brief(number.low)} to ${brief(number.high)}` : "";
    if (parts.some((part) => !Number.isFinite(transform(value, part.steps)))) {
      return { text: `The model cannot use this value.${range && ` The development range is ${range}.`}`, blocks: true };
    }
    const outside = value < number.low || value > number.high;
    return outside ? { text: `Outside the development range (${range}). Check the value and its unit.` } : null;
  }

  level(name, value) {
    const category = this.categories.get(name);
    if (value === null) return category.unknown;
    return category.levels.includes(value) ? value : category.pool;
  }

  part(part, patient) {
    const value = patient.get(part.column);
    if (part.level !== undefined) return Number(this.level(part.column, value) === part.level);
    if (part.missing) return Number(value === null);
    const x = transform(value ?? this.numbers.get(part.column).median, part.steps);
    if (part.heights) return interpolate(x, part.knots, part.heights);
    return part.piece ? splinePiece(x, part.knots, part.piece) : x;
  }

  column(term, patient) {
    return term.parts.reduce((product, part) => product * (this.part(part, patient) - (part.centre ?? 0)), 1);
  }

  share(terms, patient) {
    return sum([...terms].map((term) => term.coefficient * this.column(term, patient)));
  }

  eta(patient) {
    return (this.saved.intercept ?? 0) + this.share(this.terms, patient);
  }

  baseline(patient) {
    const { strata = [], stratum_levels: known = [[]] } = this.saved.design;
    const levels = strata.map((name) => this.level(name, patient.get(name)));
    return this.saved.baselines[known.findIndex((stratum) => stratum.every((level, k) => level === levels[k]))];
  }

  // Why a survival model has nothing to say of this patient at this horizon; or null.
  obstacle(patient, horizon) {
    if (!this.saved.baselines) return null;
    const baseline = this.baseline(patient);
    if (!baseline) return "The model has no baseline for this stratum.";
    if (horizon === null || !(horizon >= 0)) return "Enter the time by which to predict the risk.";
    if (baseline.between === "unknown" && !baseline.times.includes(horizon)) {
      return `The model has a baseline only for time ${baseline.times.map(brief).join(" or ")}.`;
    }
    if (horizon <= baseline.follow_up) return null;
    return `Follow-up of such patients ended at ${brief(baseline.follow_up)}. Choose an earlier time.`;
  }

  // A risk, a mean before any shift, or a probability for each ordinal level.
  value(eta, patient, horizon) {
    const inverse = inverseLink(this.saved);
    if (!this.saved.baselines) return inverse(eta);
    const baseline = this.baseline(patient);
    return inverse(Math.log(cumulativeHazard(baseline, horizon)) + eta - (baseline.centre ?? 0));
  }

  // The prediction if one value alone were different. Only that column's terms are worked out again.
  valueWith(name, other, eta, patient, horizon) {
    const changed = { get: (column) => (column === name ? other : patient.get(column)) };
    if (this.obstacle(changed, horizon)) return null;
    const terms = this.termsOf.get(name);
    return this.value(eta + (this.share(terms, changed) - this.share(terms, patient)), changed, horizon);
  }

  // The columns without a finite estimate on which this patient's prediction rests.
  separated(patient) {
    const { separated = [], separated_reference: always } = this.saved;
    const rests = (term) => separated.includes(term.name) && (always || this.column(term, patient) !== 0);
    return this.terms.filter(rests).map((term) => term.name);
  }
}
