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
const expit = (x) => 1 / (1 + Math.exp(-x));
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

function cumulativeHazard(baseline, time) {
  return baseline.hazard[baseline.times.findLastIndex((step) => step <= time)] ?? 0;
}

class Predictor {
  constructor(model) {
    // Maps, since a column may be called "constructor".
    const coefficients = new Map(Object.entries(model.coefficients));
    const { numbers = {}, categories = {}, columns = [], offsets = [] } = model.design;
    this.model = model;
    this.numbers = new Map(Object.entries(numbers));
    this.categories = new Map(Object.entries(categories));
    this.codes = new Map(Object.entries(model.na ?? {}));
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
    const range = `${brief(number.low)} to ${brief(number.high)}`;
    if (parts.some((part) => !Number.isFinite(transform(value, part.steps)))) {
      return { text: `The model cannot use this value. The development range is ${range}.`, blocks: true };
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
    return part.piece ? splinePiece(x, part.knots, part.piece) : x;
  }

  column(term, patient) {
    return term.parts.reduce((product, part) => product * (this.part(part, patient) - (part.centre ?? 0)), 1);
  }

  share(terms, patient) {
    return sum([...terms].map((term) => term.coefficient * this.column(term, patient)));
  }

  eta(patient) {
    return (this.model.intercept ?? 0) + this.share(this.terms, patient);
  }

  baseline(patient) {
    const { strata = [], stratum_levels: known = [[]] } = this.model.design;
    const levels = strata.map((name) => this.level(name, patient.get(name)));
    return this.model.baselines[known.findIndex((stratum) => stratum.every((level, k) => level === levels[k]))];
  }

  // Why a survival model has nothing to say of this patient at this horizon; or null.
  obstacle(patient, horizon) {
    if (this.model.family !== "cox") return null;
    const baseline = this.baseline(patient);
    if (!baseline) return "The development data had no patient in this stratum.";
    if (horizon === null || !(horizon >= 0)) return "Enter the time by which to predict the risk.";
    if (horizon <= baseline.follow_up) return null;
    return `Follow-up of such patients ended at ${brief(baseline.follow_up)}. Choose an earlier time.`;
  }

  // A risk, a mean, or a probability for each ordinal level.
  value(eta, patient, horizon) {
    const { family, thresholds, response } = this.model;
    if (family === "binomial") return expit(eta);
    if (family === "ordinal") {
      return [...thresholds, Infinity].map((above, k) => {
        const below = thresholds[k - 1] ?? -Infinity;
        return expit(above - eta) * expit(eta - below) * -Math.expm1(below - above);
      });
    }
    if (family === "cox") {
      const baseline = this.baseline(patient);
      return -Math.expm1(-Math.exp(Math.log(cumulativeHazard(baseline, horizon)) + eta - baseline.centre));
    }
    return (family === "gaussian" ? eta : Math.exp(eta)) + (response.shift ?? 0);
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
    const { separated = [], separated_reference: always } = this.model;
    const rests = (term) => separated.includes(term.name) && (always || this.column(term, patient) !== 0);
    return this.terms.filter(rests).map((term) => term.name);
  }
}
