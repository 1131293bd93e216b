// From η to a prediction, under each link's name in model.json.

const expit = (x) => 1 / (1 + Math.exp(-x));

// By its series near 0, and by Laplace's continued fraction in the tails.
function normalCdf(x) {
  const [z, density] = [Math.abs(x), Math.exp((-x * x) / 2) / Math.sqrt(2 * Math.PI)];
  let [term, series, fraction] = [x, x, z];
  for (let k = 1; k <= 150; k++) {
    series += term *= (x * x) / (2 * k + 1);
    fraction = z + (151 - k) / fraction;
  }
  return z < 2 ? 0.5 + density * series : x < 0 ? density / fraction : 1 - density / fraction;
}

const INVERSE_LINKS = new Map([
  ["identity", (eta) => eta],
  ["log", Math.exp],
  ["logit", expit],
  ["probit", normalCdf],
  ["cloglog", (eta) => -Math.expm1(-Math.exp(eta))],
]);

// An ordinal level's chance from its two thresholds. A difference of cumulative chances would lose the small ones.
const LEVEL_CHANCES = new Map([
  ["logit", (eta, below, above) => expit(above - eta) * expit(eta - below) * -Math.expm1(below - above)],
]);

function inverseLink({ link, thresholds }) {
  const inverse = entryOf(thresholds ? LEVEL_CHANCES : INVERSE_LINKS, link, "link");
  if (!thresholds) return inverse;
  return (eta, own = thresholds) => [...own, Infinity].map((above, k) => inverse(eta, own[k - 1] ?? -Infinity, above));
}
