// The fields of model.json that this page understands. Any other could change a prediction, so it gives none.

class NoPrediction extends Error {}

function cannotCompute(what) {
  throw new NoPrediction(`This calculator cannot compute ${what}. Predict with model.json.`);
}

// A shape is the fields that hold plain values, and the shapes of the others. "*" stands for any name or position.
const shape = (plain, nested = {}) =>
  new Map([...plain.split(" ").map((name) => [name, null]), ...Object.entries(nested)]);
const each = (inner) => new Map([["*", inner]]);

const PART = shape("column steps knots piece heights limits band level against missing centre");
const COLUMNS = each(shape("name term kept", { parts: each(PART) }));
const UNCERTAINTY = shape("root theta variance multiplier", {
  columns: COLUMNS,
  baselines: each(shape("hazard variance root")),
});
const DESIGN = shape("strata stratum_levels scores_gaps", {
  numbers: each(shape("median low high distinct fills plausible")),
  categories: each(shape("levels shares unknown pool pooled joins unnamed joined random refused")),
  columns: COLUMNS,
  offsets: each(PART),
  imputer: shape("", { margins: each(shape("values shares scores")), groups: each(shape("inputs means covariance")) }),
});
const LINEAR_PREDICTOR = shape(
  "part family link intercept thresholds shape coefficients points theta variance dispersion separated separated_reference ties",
  {
    design: DESIGN,
    uncertainty: UNCERTAINTY,
    baselines: each(shape("centre start follow_up times hazard between jump")),
  },
);
const MODEL = shape("format rule cut entry horizon horizons", {
  response: shape("text kind event shift levels competing"),
  linear_predictors: each(LINEAR_PREDICTOR),
});

function requireKnown(saved, known = MODEL) {
  for (const [name, value] of Object.entries(saved)) {
    const inner = known.has("*") ? known.get("*") : known.get(name);
    if (inner === undefined) cannotCompute(`a model with the field “${name}”`);
    if (inner) requireKnown(value, inner);
  }
}

// An entry of one of the page's tables of rules, links or operations.
const entryOf = (table, name, what) => table.get(name) ?? cannotCompute(`the ${name} ${what}`);
