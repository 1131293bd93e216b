// What each kind of outcome shows. A view has the `measure` in words, its `headline` and a `picture`.
// `ends` are those of the headline's interval, if it is not the prediction's own. `numbers` are further columns of `predict`.
// `summary` takes a prediction to the one number that `write` spells; `scale` and `writeChange` are for its changes.

const MOST_CUTS = 7;
const CURVE_STEPS = 120;
const AS_RISK = {
  noun: "risk",
  summary: (value) => value,
  intervalName: "95% interval",
  write: percent,
  scale: "risk (in percentage points)",
  writeChange: (change) => (100 * change).toFixed(1),
};

const riskView = ({ value }) => ({ ...AS_RISK, measure: "Predicted risk", picture: peoplePicture(value) });

// The patient's prediction at each of some times that the model can speak for, and none if it has only a few.
function riskCurve(forecast, horizon, { linear_predictors: parts }) {
  const baselines = parts.flatMap((part) => part.baselines);
  if (baselines.some(({ between }) => between === "unknown")) return [];
  const reach = baselines.reduce((most, { follow_up }) => Math.max(most, follow_up), 0) - forecast.entry;
  const times = [...indices(CURVE_STEPS + 1).map((k) => (reach * k) / CURVE_STEPS), horizon].sort((a, b) => a - b);
  return times.flatMap((time) => attempt(() => ({ time, ...forecast.at(time) })) ?? []);
}

function survivalView({ value, competing }, saved, forecast, horizon) {
  const { unit, since, proviso, rivals } = document.querySelector("#measure").dataset;
  const by = (time) => `${unit ? `${brief(time)} ${unit}` : `time ${brief(time)}`}${since}`;
  const when = ` by ${by(horizon)}`;
  const studied = saved.horizons.flatMap(
    (time) => attempt(() => ({ when: `By ${by(time)}`, ...forecast.withInterval(time) })) ?? [],
  );
  const curve = riskCurve(forecast, horizon, saved);
  const others = competing !== undefined && { competing, rivals };
  return {
    ...AS_RISK,
    measure: `Predicted risk${when}`,
    detail: others
      ? `A competing event first: ${percent(competing)}. Neither: ${percent(neither(value, competing))}.`
      : "",
    picture: [
      ...peoplePicture(value, when + proviso, others),
      ...(curve.at(-1)?.time > 0 ? curvePicture(curve, horizon, `${unit && `, in ${unit}`}${since}`) : []),
      ...(studied.length > 1 ? [horizonsPicture(studied)] : []),
    ],
  };
}

// Neighbouring levels by name, since "or worse" would be a guess at which end is the bad one.
function span(levels) {
  const named = levels.map((level) => `“\u2068${level}\u2069”`);
  if (named.length > 3) return `any of ${named[0]} to ${named.at(-1)}`;
  return [named.slice(0, -1).join(", "), named.at(-1)].filter(Boolean).join(" or ");
}

function levelsView({ value, above: intervals }, { response: { levels } }) {
  const side = (from, to) => ({ words: span(levels.slice(from, to)), chance: sum(value.slice(from, to)) });
  const count = Math.min(levels.length - 1, MOST_CUTS);
  const cuts = Array.from({ length: count }, (_, k) => Math.floor(((k + 1) * levels.length) / (count + 1)));
  const middle = Math.floor(levels.length / 2);
  const [below, above] = [side(0, middle), side(middle)];
  return {
    ...AS_RISK,
    noun: "chance shown",
    summary: (chances) => sum(chances.slice(middle)),
    ends: intervals && [intervals[middle - 1].lower, intervals[middle - 1].upper],
    measure: `Chance of ${above.words}`,
    detail: `Chance of ${below.words}: ${percent(below.chance)}.`,
    picture: [...cutsPicture(cuts.map((cut) => [side(0, cut), side(cut)])), levelsPicture(levels, value)],
    scale: `the chance of ${above.words} (in percentage points)`,
  };
}

// The headline, and what is explained, is the likeliest class's chance.
function classesView({ value, lower, upper }, { response: { levels } }) {
  const top = value.indexOf(Math.max(...value));
  const likeliest = span([levels[top]]);
  return {
    ...AS_RISK,
    noun: `chance of ${likeliest}`,
    summary: (chances) => chances[top],
    measure: `Likeliest: ${likeliest}`,
    picture: [levelsPicture(levels, value, "class", lower, upper)],
    scale: `the chance of ${likeliest} (in percentage points)`,
  };
}

// `precision` is the scale to which the likely range is written, if not its own width.
function meanView(noun, shift, spread, precision) {
  const width = spread ? spread.high - spread.low : 0;
  const unit = document.querySelector("#measure").dataset.unit;
  return {
    noun: `expected ${noun}`,
    summary: (mean) => mean + shift,
    intervalName: "95% interval of this average",
    write: (mean) => amount(mean, width),
    measure: `Expected ${noun}${unit && ` (${unit})`}`,
    picture: spread ? spreadPicture(spread, (number) => amount(number, precision ?? width)) : [],
    scale: `the expected ${noun}`,
    writeChange: (change) => amount(Number(change.toPrecision(2))),
  };
}

// A model with a zero part gives `mu` and `zero` itself. A published one may give no θ.
function countView({ value, mu = value, zero }, { response: { shift = 0 }, linear_predictors: [main] }) {
  if (main.family === "negbin" && main.theta === undefined) return meanView("count", shift, null);
  const theta = thetaAt(mu, main);
  zero ??= Math.exp(logChanceOfZero(mu, theta));
  const spread = countSpread({ mu, theta, zero }, shift);
  return {
    ...meanView("count", shift, spread, 100),
    detail: `Chance of ${shift ? `${brief(shift)}, the lowest count` : "zero"}: ${percent(zero)}.`,
    numbers: { zero, ...(spread && { likely_low: spread.low, likely_high: spread.high }) },
  };
}

function measurementView({ value }, { response: { shift = 0 }, linear_predictors: [main] }) {
  return meanView("value", shift, normalSpread(value + shift, main.variance));
}

const VIEWS = new Map([
  ["binary", riskView],
  ["survival", survivalView],
  ["ordinal", levelsView],
  ["nominal", classesView],
  ["count", countView],
  ["continuous", measurementView],
]);
