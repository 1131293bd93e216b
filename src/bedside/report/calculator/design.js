// From a patient to design columns, by the same steps as the Python library.
// A patient is a Map from a column's name to a number, a level, or one of these two.

const GAP = null; // as an empty cell is for `predict`
const MEASURED = undefined; // not known either, but it raises no flag for a missing value
const isUnknown = (value) => value === GAP || value === MEASURED;

// What has no value, such as the log of 0, must not gain one.
const ofFinite = (operation) => (x, constant) => (Number.isFinite(x) ? Number(operation(x, constant)) : NaN);

const OPERATIONS = new Map([
  ["log", Math.log],
  ["log2", Math.log2],
  ["log10", Math.log10],
  ["sqrt", Math.sqrt],
  ["+", (x, constant) => x + constant],
  ["-", (x, constant) => x - constant],
  ["*", (x, constant) => x * constant],
  ["/", (x, constant) => x / constant],
  ["^", ofFinite(Math.pow)],
  ["min", ofFinite(Math.min)],
  ["max", ofFinite(Math.max)],
  ["<", ofFinite((x, constant) => x < constant)],
  ["<=", ofFinite((x, constant) => x <= constant)],
  [">", ofFinite((x, constant) => x > constant)],
  [">=", ofFinite((x, constant) => x >= constant)],
  ["==", ofFinite((x, constant) => x === constant)],
  ["!=", ofFinite((x, constant) => x !== constant)],
]);

// In a ratio, one step has a second column and its steps in place of a constant. `divisor` is that column's value.
function transform(x, steps = [], divisor) {
  const operand = (by) => (Array.isArray(by) ? ofFinite(Number)(transform(divisor, by[1])) : by);
  return steps.reduce((y, [name, by]) => entryOf(OPERATIONS, name, "step")(y, operand(by)), x);
}

const divisorOf = ({ steps = [] }) => steps.map(([, by]) => by).find(Array.isArray) ?? [];
const inputsOf = (part) => [part.column, ...divisorOf(part).slice(0, 1)];

// Whether this value of one of its inputs may leave a numeric part with a value.
function mayExist(part, name, value) {
  const [divisor, steps] = divisorOf(part);
  if (divisor === undefined) return Number.isFinite(partAt(part, value));
  return divisor !== name || Boolean(transform(value, steps));
}

function splinePiece(x, knots, piece) {
  const [knot, penultimate, last] = [knots[piece - 1], knots.at(-2), knots.at(-1)];
  const cube = (start) => Math.max(Math.min(x, last) - start, 0) ** 3;
  const curve = cube(knot) - (cube(penultimate) * (last - knot)) / (last - penultimate);
  const tail = 3 * (last - knot) * (penultimate - knot) * Math.max(x - last, 0);
  return (curve + tail) / (last - knots[0]) ** 2;
}

// A curve's knots and heights, with its first and last segments carried on as far as any limits.
const cornersOf = remembered(({ knots: x, heights: y, limits, steps }) => {
  const [low, high] = limits?.map((limit) => transform(limit, steps)) ?? [];
  const along = (to, end, inner) =>
    y.at(end) + ((to - x.at(end)) * (y.at(end) - y.at(inner))) / (x.at(end) - x.at(inner));
  const before = low < x[0] ? [low] : [];
  const after = high > x.at(-1) ? [high] : [];
  return [
    [...before, ...x, ...after],
    [...before.map((to) => along(to, 0, 1)), ...y, ...after.map((to) => along(to, -1, -2))],
  ];
});

// A numeric part at x, before it is centred.
function partAt(part, x, divisor) {
  const held = part.limits ? Math.min(Math.max(x, part.limits[0]), part.limits[1]) : x;
  const value = transform(held, part.steps, divisor);
  if (!Number.isFinite(value)) return NaN;
  if (part.band) return Number(value >= (part.band[0] ?? -Infinity) && value < (part.band[1] ?? Infinity));
  if (part.heights) return interpolate(value, ...cornersOf(part));
  return part.piece ? splinePiece(value, part.knots, part.piece) : value;
}

class Design {
  constructor({ numbers, categories, columns = [], offsets = [], strata = [], stratum_levels = [[]], imputer, scores_gaps }) {
    Object.assign(this, { columns, offsets, strata, stratumLevels: stratum_levels, scoresGaps: scores_gaps });
    this.numbers = mapOf(numbers);
    this.categories = mapOf(categories);
    this.imputer = new Imputer(imputer);
    this.places = remembered((name) => new Map(this.categories.get(name).levels.map((level, k) => [level, k])));
    // The parts that read each input's value, which a flag for its gap does not.
    this.partsOf = new Map([...this.numbers.keys(), ...this.categories.keys()].map((name) => [name, []]));
    for (const part of [...columns.flatMap(({ parts }) => parts), ...offsets]) {
      if (!part.missing) for (const name of inputsOf(part)) this.partsOf.get(name).push(part);
    }
    this.atStates = remembered((part) =>
      part.level === undefined
        ? this.imputer.margins.get(part.column).values.map((x) => partAt(part, x))
        : this.categories.get(part.column).levels.map((level) => Number(level === part.level)),
    );
  }

  needsValue(name) {
    return this.partsOf.get(name)?.length > 0 || this.strata.includes(name);
  }

  // Whether the design can do with this value of an input, which may be a gap.
  accepts(name, value) {
    const [number, category] = [this.numbers.get(name), this.categories.get(name)];
    const [floor, ceiling] = number?.plausible ?? [];
    if (!isUnknown(value) && (value < floor || value > ceiling || category?.refused?.includes(value))) return false;
    if (!this.needsValue(name) || (isUnknown(value) && this.imputer.margins.has(name))) return true;
    if (isUnknown(value) && this.scoresGaps && !this.strata.includes(name)) return true;
    if (category) return category.random || this.level(name, value) !== undefined;
    if (isUnknown(value)) return Boolean(number.fills);
    return this.partsOf.get(name).every((part) => mayExist(part, name, value));
  }

  level(name, value) {
    const category = this.categories.get(name);
    if (isUnknown(value)) return category.unknown;
    return this.places(name).has(value) ? value : (mapOf(category.joins).get(value) ?? category.pool);
  }
}

const productWithout = (factors, ...skipped) =>
  factors.reduce((x, factor, j) => (skipped.includes(j) ? x : x * factor), 1);
const pairsOf = (items) => items.flatMap((first, k) => items.slice(k + 1).map((second) => [first, second]));

// One patient, as a design reads them. At a gap a part takes its expectation under the imputer, or else the median.
class Row {
  constructor(design, patient) {
    Object.assign(this, { design, patient });
    this.gaps = design.imputer.gaps((name) => {
      const value = patient.get(name);
      return (design.categories.has(name) ? design.places(name).get(design.level(name, value)) : value) ?? GAP;
    });
  }

  // A place among the design's strata, or −1.
  get stratum() {
    const levels = this.design.strata.map((name) => this.design.level(name, this.patient.get(name)));
    return this.design.stratumLevels.findIndex((known) => known.every((level, k) => level === levels[k]));
  }

  uncentred(part) {
    const value = this.patient.get(part.column);
    if (this.design.scoresGaps && isUnknown(value)) return Number(part.missing ?? false);
    if (part.missing) return Number(value === GAP);
    if (part.level !== undefined) {
      const chance = this.gaps.get(part.column)?.chances[this.design.places(part.column).get(part.level)];
      return chance ?? Number(this.design.level(part.column, value) === part.level);
    }
    const [first, second] = this.effects(part);
    if (first) return first.gap.mean(first.values) + (second ? this.ratiosCovariance(part) : 0);
    return partAt(part, ...inputsOf(part).map((name) => this.filled(name)));
  }

  filled(name) {
    return this.patient.get(name) ?? this.design.numbers.get(name).median;
  }

  states(name) {
    return this.design.imputer.margins.get(name).values;
  }

  // Each imputed input's gap, and the part's value in each of its states.
  // A ratio is taken at its other column's value, or averaged over that column's states.
  effects(part) {
    const names = part.missing ? [] : inputsOf(part);
    return names.flatMap((name, k) => {
      const [gap, other] = [this.gaps.get(name), names[1 - k]];
      if (!gap) return [];
      if (other === undefined) return { gap, values: this.design.atStates(part) };
      const at = (x, y) => (k ? partAt(part, y, x) : partAt(part, x, y));
      const averaged = (x) =>
        this.gaps.get(other)?.mean(this.states(other).map((y) => at(x, y))) ?? at(x, this.filled(other));
      return { gap, values: this.states(name).map(averaged) };
    });
  }

  // What the dependence of two gaps adds. A ratio is a sum of products: of a flag for each state of its divisor,
  // and the ratio to that state.
  ratiosCovariance(part) {
    const [[above, tops], [below, bottoms]] = inputsOf(part).map((name) => [this.gaps.get(name), this.states(name)]);
    const ratios = (y) => tops.map((x) => partAt(part, x, y));
    const flags = (y) => bottoms.map((state) => Number(state === y));
    return sum(bottoms.map((y) => above.covariance(ratios(y), below, flags(y))));
  }

  means(parts) {
    return parts.map((part) => this.uncentred(part) - (part.centre ?? 0));
  }

  // Each imputed part's position, gap, and value in each state.
  imputed(parts) {
    return parts.flatMap((part, j) => this.effects(part).map((effect) => ({ j, ...effect })));
  }

  // The product of the parts' expectations, plus what the covariance of each two gaps adds.
  column({ parts }) {
    const means = this.means(parts);
    if (parts.length === 1) return means[0];
    const shared = pairsOf(this.imputed(parts))
      .filter(([a, b]) => a.j !== b.j)
      .map(([a, b]) => a.gap.covariance(a.values, b.gap, b.values) * productWithout(means, a.j, b.j));
    return productWithout(means) + sum(shared);
  }

  // The variance of the columns times `coef` that is due to the gaps, to first order in each one's effect.
  gapVariance(coef) {
    const effects = new Map();
    for (const [c, { parts }] of this.design.columns.entries()) {
      for (const { j, gap, values } of this.imputed(parts)) {
        const slope = coef[c] * productWithout(this.means(parts), j);
        effects.set(
          gap,
          values.map((value, k) => (effects.get(gap)?.[k] ?? 0) + slope * value),
        );
      }
    }
    const covariance = ([one, first], [other, second]) => one.covariance(first, other, second);
    const own = sum([...effects].map((effect) => covariance(effect, effect)));
    return Math.max(own + 2 * sum(pairsOf([...effects]).map((pair) => covariance(...pair))), 0);
  }
}
