// Reading the form, and showing the prediction at every change.

const PATIENCE = 25; // milliseconds of explaining, before the browser gets a turn
const find = (selector) => document.querySelector(selector);
const saved = JSON.parse(find("#model").textContent);
const specs = JSON.parse(find("#fields").textContent);
const fields = [...document.querySelectorAll("[data-column]")].map(
  (node, k) => new (specs.patient[k].levels.length ? LevelField : NumberField)(node, specs.patient[k]),
);
const horizonField = specs.horizon && new NumberField(find(".horizon"), specs.horizon);
let model, explaining;

const listed = (some) => (some.length > 3 ? `${some.length} fields` : some.map(({ label }) => label).join(", "));

function show({ measure, headline = "–", interval = "", points = "", detail = "", picture = [] }, status, numbers = {}) {
  const output = find("#prediction");
  output.textContent = headline;
  for (const name of ["value", "lower", "upper", "competing", "points", "zero", "likely_low", "likely_high"]) {
    const shift = ["value", "lower", "upper"].includes(name) && saved.response.shift;
    output.dataset[name] = name in numbers ? JSON.stringify(shift ? numbers[name] + shift : numbers[name]) : "";
  }
  find("#interval").textContent = interval;
  find("#points").textContent = points;
  find("#measure").textContent = measure;
  find("#detail").textContent = detail;
  find("#status").textContent = status;
  find("#picture").replaceChildren(...picture);
  find("#influences").hidden = true;
}

// Whatever goes wrong, the last patient's prediction must not stay on show.
function guarded(work) {
  clearTimeout(explaining);
  try {
    work();
  } catch (error) {
    show({ measure: "No prediction" }, error.message);
    if (!(error instanceof NoPrediction)) throw error;
  }
}

function inSlices(steps) {
  const start = performance.now();
  while (!steps.next().done) {
    if (performance.now() - start < PATIENCE) continue;
    explaining = setTimeout(() => guarded(() => inSlices(steps)));
    return;
  }
}

// A field's entry, once the model has had its say.
function entryFor(field, horizon) {
  const entry = field.read();
  if (entry.blocks || model.accepts(field.name, entry.value, horizon)) return entry;
  const fault = isUnknown(entry.value) ? "The model cannot predict without it." : "The model cannot use this value.";
  return { ...entry, blocks: true, text: `${entry.text ?? ""} ${fault}`.trim() };
}

// NaN, unless the field holds a time.
function readHorizon() {
  const entry = horizonField.read();
  const untried = entry.value > 0 && saved.horizons.length && !saved.horizons.includes(entry.value);
  const tried = `The study measured how well the model predicts only at ${saved.horizons.map(brief).join(", ")}.`;
  horizonField.show(untried ? { ...entry, text: entry.text + tried } : entry);
  return entry.blocks || !(entry.value >= 0) ? NaN : (entry.value ?? NaN);
}

const sentences = (...pairs) => pairs.flatMap(([some, words]) => (some.length ? words(listed(some)) : [])).join(" ");

// A score's total, and where its points come from.
function addition(earned) {
  const total = sum([...earned.values()]);
  const terms = fields.flatMap(({ name, label }) => (earned.get(name) ? `${earned.get(name)} for \u2068${label}\u2069` : []));
  return `${total} ${total === 1 ? "point" : "points"}${terms.length ? `: ${terms.join(", ")}` : ""}.`;
}

function predict() {
  model ??= new Model(saved);
  const horizon = horizonField && readHorizon();
  const entries = new Map(fields.map((field) => [field, entryFor(field, horizon)]));
  const where = (test) => fields.filter((field) => test(entries.get(field)));
  const blank = where(isBlank);
  const nobody = fields.length > 0 && [...entries.values()].every((entry) => isBlank(entry) && !entry.stated);
  for (const [field, entry] of entries) field.show(nobody ? {} : entry);
  if (nobody) return show({ measure: "Enter a patient" }, "");
  const faults = sentences(
    [where((entry) => entry.blocks && !isBlank(entry)), (names) => `Check ${names}.`],
    [where((entry) => entry.blocks && isBlank(entry)), (names) => `A value is needed for ${names}.`],
  );
  if (faults) throw new NoPrediction(faults);
  if (Number.isNaN(horizon)) throw new NoPrediction("Enter the time by which to predict the risk.");

  const patient = new Map(fields.map((field) => [field.name, entries.get(field).value]));
  const forecast = model.forecast(patient);
  const prediction = forecast.withInterval(horizon);
  const scores = forecast.scores(horizon);
  const separated = new Set(scores.flatMap(({ predictor, x }) => predictor.separated(x)));
  const view = entryOf(VIEWS, saved.response.kind, "kind of outcome")(prediction, saved, forecast, horizon);
  const shown = view.summary(prediction.value);
  const status = sentences(
    [where((entry) => entry.outside), (names) => `Outside the development range: ${names}.`],
    [
      [...separated].map((label) => ({ label })),
      (names) => `Unreliable: it rests on ${names}, with no finite estimate (separation).`,
    ],
    [blank, (names) => `Not entered, and so assumed: ${names}.`],
  );
  const ends = "lower" in prediction && (view.ends ?? [prediction.lower, prediction.upper].map(view.summary));
  const interval = ends ? `${view.intervalName}: ${ends.map((end) => view.write(end)).join(" to ")}` : "";
  const earned = scores[0].predictor.points(scores[0].x);
  const total = earned && { points: sum([...earned.values()]) };
  show({ ...view, headline: view.write(shown), interval, points: earned ? addition(earned) : "" }, status, { ...prediction, ...total, ...view.numbers });
  inSlices(explain({ model, view, patient, horizon, scores, shown }, fields, find("#influences")));
}

const update = () => guarded(predict);

function clearAll() {
  for (const field of [...fields, horizonField]) field?.reset();
  update();
}

for (const type of ["input", "change"]) {
  for (const control of document.querySelectorAll("input, select")) control.addEventListener(type, update);
}
document.addEventListener("submit", (event) => event.preventDefault());
find("#clear")?.addEventListener("click", clearAll);
// On a phone the prediction stays at the foot of the screen, and must never cover the field in use.
new ResizeObserver(([{ target }]) => {
  document.documentElement.style.setProperty("--headline", `${target.offsetHeight}px`);
}).observe(find(".headline"));
clearAll();
