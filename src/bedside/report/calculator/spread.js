// How the outcomes of similar patients spread around the predicted mean.
// A spread has the central 90% as `low` and `high`, and `bars` of {from, to, chance, tick} to draw.

const Z_95 = 1.6448536269514722;
const MOST_BARS = 40;
const MOST_COUNTS = 2e6;
const UNDRAWN = 0.002; // the share of patients below the first bar

// Null for a published model that gives no variance.
function normalSpread(mean, variance) {
  if (variance === undefined) return null;
  const sd = Math.sqrt(variance);
  const width = Z_95 / 10;
  const at = (step) => mean + step * width * sd;
  const bars = Array.from({ length: MOST_BARS + 1 }, (_, k) => {
    const step = k - MOST_BARS / 2;
    const tick = [-10, 0, 10].includes(step);
    return { from: at(step), to: at(step), chance: Math.exp(-((step * width) ** 2) / 2), tick };
  });
  return { low: at(-10), high: at(10), bars, share: "about 9 in 10" };
}

// The negative binomial's θ, where ∞ is Poisson. An overdispersed Poisson model's variance is dispersion × mean.
function thetaAt(mean, { theta, dispersion }) {
  if (dispersion && mean > 0) return mean / (dispersion - 1);
  return typeof theta === "number" ? theta : Infinity;
}

// The negative binomial's.
const logChanceOfZero = (mu, theta) => (theta < Infinity ? -theta * Math.log1p(mu / theta) : -mu);

// A count has a chance of `zero`, and above that the shape of a negative binomial with the mean `mu`.
// Null where the counts are too many to add up.
function countSpread({ mu, theta, zero }, shift) {
  const excess = 1 + mu / theta;
  const sd = Math.sqrt(mu * excess);
  const first = zero >= UNDRAWN ? 1 : Math.max(1, Math.floor(mu - 8 * sd));
  const size = Math.ceil(mu + 8 * sd + 20 * excess) - first;
  if (!(size <= MOST_COUNTS)) return null;
  // Each probability follows from the one before, so no gamma function is needed.
  const logs = new Float64Array(size);
  for (let k = 1; k < size; k++) {
    const count = first + k;
    logs[k] = logs[k - 1] + Math.log(((mu / count) * (1 + (count - 1) / theta)) / excess);
  }
  const peak = logs.reduce((most, log) => Math.max(most, log));
  const shape = logs.map((log) => Math.exp(log - peak));
  const total = sum(shape);
  const chances = shape.map((each) => (each * (1 - zero)) / total);
  const quantile = (share) => {
    let reached = zero;
    return reached >= share ? 0 : first + chances.findIndex((chance) => (reached += chance) >= share);
  };
  const [start, end] = [quantile(UNDRAWN), Math.max(quantile(0.99), 3)];
  const width = Math.ceil((end - start + 1) / MOST_BARS);
  const every = Math.ceil(((end - start + 1) / width) * ((String(shift + end).length + 2) / 36));
  const bars = start ? [] : [{ from: shift, to: shift, chance: zero, tick: true }];
  for (let count = Math.max(start, 1); count <= end; count += width) {
    const chance = sum(chances.subarray(count - first, count - first + width));
    bars.push({ from: shift + count, to: shift + count + width - 1, chance, tick: bars.length % every === 0 });
  }
  return { low: shift + quantile(0.05), high: shift + quantile(0.95), bars, share: "at least 9 in 10" };
}
