// Reading the form, and showing the prediction at every change.

const MOST_INFLUENCES = 8;
const find = (selector) => document.querySelector(selector);
const model = JSON.parse(find("#model").textContent);
const predictor = new LinearPredictor(model.linear_predictors[0], model.na);
const { kind, levels, shift = 0 } = model.response;
const timeUnit = model.time_unit ?? "";

// A browser reports text that is no number as blank, which must not pass for a gap.
const numberIn = (input) => (input.validity.badInput ? NaN : input.value === "" ? null : Number(input.value));

class Field {
  constructor(node) {
    const { column, label, unit, typical } = node.dataset;
    Object.assign(this, { node, name: column, label, unit, note: node.querySelector(".note") });
    this.controls = [...node.querySelectorAll("input, select")];
    this.type = this.controls[0].type;
    this.typical = typical === "" ? null : this.type === "number" ? Number(typical) : typical;
    // Tapping the button that is already chosen confirms it, though nothing changes.
    for (const event of this.type === "radio" ? ["input", "change", "click"] : ["input", "change"]) {
      node.addEventListener(event, ({ target }) => target.matches("input, select") && this.confirm());
    }
    node.addEventListener("keydown", ({ key }) => key === "Enter" && this.confirm());
  }

  get value() {
    if (this.type === "number") return this.coded ? null : numberIn(this.controls[0]);
    return this.controls.find((control) => control.checked ?? true)?.value || null;
  }

  get coded() {
    return this.type === "number" && predictor.isCode(this.name, numberIn(this.controls[0]));
  }

  get unconfirmed() {
    return this.node.classList.contains("typical");
  }

  confirm() {
    this.node.classList.remove("typical");
    update();
  }

  reset(value) {
    const text = String(value ?? "");
    if (this.type === "radio") for (const button of this.controls) button.checked = button.value === text;
    else this.controls[0].value = text;
    this.node.classList.toggle("typical", value !== null);
  }

  describe(value, unit = "") {
    if (value === null) return "not known";
    return this.type === "number" ? `${brief(value)} ${unit}`.trim() : value;
  }
}

const fields = [...document.querySelectorAll("[data-column]")].map((node) => new Field(node));
const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
const listed = (some) => (some.length > 3 ? counted(some.length, "field") : some.map(({ label }) => label).join(", "));

const IN_POINTS = { scale: "risk (in percentage points)", write: (change) => (100 * change).toFixed(1) };

function riskView(risk, when = "", proviso = "", curve = []) {
  const picture = [...peoplePicture(risk, when + proviso), ...curve];
  return { measure: `Predicted risk${when}`, headline: percent(risk), picture, ...IN_POINTS };
}

function survivalView(risk, eta, patient, horizon) {
  const when = ` by ${timeUnit ? `${brief(horizon)} ${timeUnit}` : `time ${brief(horizon)}`}`;
  const { follow_up: followUp, between } = predictor.baseline(patient);
  const riskAt = (time) => predictor.value(eta, patient, time);
  const curve = followUp > 0 && between !== "unknown" ? curvePicture(riskAt, followUp, horizon, timeUnit) : [];
  return riskView(risk, when, model.response.competing ? ", if the competing event could not happen" : "", curve);
}

function levelsView(value) {
  const likeliest = value.indexOf(Math.max(...value));
  const cut = Math.floor(levels.length / 2);
  const upper = cut === levels.length - 1 ? `“${levels[cut]}”` : `“${levels[cut]}” to “${levels.at(-1)}”`;
  return {
    ...IN_POINTS,
    measure: `Likeliest level: ${levels[likeliest]}`,
    headline: percent(value[likeliest]),
    picture: levelsPicture(levels, value),
    scale: `the chance of ${upper} (in percentage points)`,
    summary: (chances) => sum(chances.slice(cut)),
  };
}

// `precision` is the scale to which the likely range is written, if not its own width.
function meanView(noun, mean, spread, precision) {
  const width = spread ? spread.high - spread.low : 0;
  const unit = find("#measure").dataset.unit;
  return {
    measure: `Expected ${noun}${unit && ` (${unit})`}`,
    headline: amount(mean + shift, width),
    picture: spread ? spreadPicture(spread, (number) => amount(number, precision ?? width)) : [],
    scale: `the expected ${noun}`,
    write: (change) => amount(Number(change.toPrecision(2))),
  };
}

// What each kind of outcome shows: its measure, its headline, its picture, and the scale of its influences.
const VIEWS = {
  binary: (risk) => riskView(risk),
  survival: survivalView,
  ordinal: levelsView,
  count: (mean) => meanView("count", mean, countSpread(mean, predictor.saved, shift), 100),
  continuous: (mean) => meanView("value", mean, normalSpread(mean + shift, predictor.saved.variance)),
};

function showInfluences({ scale, write, summary = (value) => value }, value, eta, patient, horizon) {
  const influences = fields.flatMap((field) => {
    const own = patient.get(field.name);
    if (field.typical === null || own === field.typical) return [];
    const other = predictor.valueWith(field.name, field.typical, eta, patient, horizon);
    const change = other === null ? 0 : summary(value) - summary(other);
    const detail = `${field.describe(own, field.unit)} (typical: ${field.describe(field.typical)})`;
    return change ? [{ label: field.label, detail, change, text: write(Math.abs(change)) }] : [];
  });
  influences.sort((a, b) => Math.abs(b.change) - Math.abs(a.change));
  const rows = influences.slice(0, MOST_INFLUENCES).map((one) => influenceRow(one, Math.abs(influences[0].change)));
  const which = influences.length > rows.length ? `The ${rows.length} largest changes` : "The change";
  find("#influences ul").replaceChildren(...rows);
  find("#influence-scale").textContent = rows.length
    ? `${which} in ${scale} that each value makes in place of the typical one.`
    : "Nothing yet sets this patient apart from a typical one.";
}

function cautions(remarks, patient) {
  const noted = (blank) => [...remarks.keys()].filter((field) => (field.value === null) === blank);
  const [blank, outside] = [noted(true), noted(false)];
  const unconfirmed = fields.filter((field) => field.unconfirmed && field.value === field.typical);
  const separated = predictor.separated(patient);
  return [
    outside.length && `Outside the development range: ${listed(outside)}.`,
    separated.length && `Unreliable: it rests on ${separated.join(", ")}, with no finite estimate (separation).`,
    blank.length && `Left blank and filled in: ${listed(blank)}.`,
    unconfirmed.length && `Typical values assumed for ${listed(unconfirmed)}.`,
  ].filter(Boolean);
}

function show({ measure, headline, picture }, value, status) {
  const output = find("#prediction");
  output.textContent = headline;
  output.dataset.value = value === null ? "" : JSON.stringify(value);
  find("#measure").textContent = measure;
  find("#status").textContent = status;
  find("#picture").replaceChildren(...picture);
  find("#influences").hidden = value === null || fields.every((field) => field.typical === null);
}

const refuse = (reason) => show({ measure: "No prediction", headline: "–", picture: [] }, null, reason);

// Whatever goes wrong, the last patient's prediction must not stay on show.
function update() {
  try {
    predict();
  } catch (error) {
    refuse(error.message);
    if (!(error instanceof CannotCompute)) throw error;
  }
}

function predict() {
  const patient = new Map(fields.map((field) => [field.name, field.value]));
  const horizon = predictor.saved.baselines ? numberIn(find("#horizon")) : null;
  const remarks = new Map();
  for (const field of fields) {
    const remark = predictor.check(field.name, patient.get(field.name));
    if (remark) remarks.set(field, remark);
    const code = field.coded ? `${field.controls[0].value} is the code for a missing value. ` : "";
    field.note.textContent = code + (remark?.text ?? "");
  }
  const blocking = fields.filter((field) => remarks.get(field)?.blocks);
  if (blocking.length) return refuse(`A value is needed for ${listed(blocking)}.`);
  const obstacle = predictor.obstacle(patient, horizon);
  if (obstacle) return refuse(obstacle);
  const eta = predictor.eta(patient);
  const value = predictor.value(eta, patient, horizon);
  if (![eta, value].flat().every(Number.isFinite)) return refuse("The values are too extreme to compute with.");
  const shown = VIEWS[kind](value, eta, patient, horizon);
  show(shown, shift ? value + shift : value, cautions(remarks, patient).join(" "));
  showInfluences(shown, value, eta, patient, horizon);
}

function resetAll(valueOf) {
  for (const field of fields) field.reset(valueOf(field));
  update();
}

find("#clear")?.addEventListener("click", () => resetAll(() => null));
find("#restore")?.addEventListener("click", () => resetAll((field) => field.typical));
find("#horizon")?.addEventListener("input", update);
document.addEventListener("submit", (event) => event.preventDefault());
// In an English browser a number field swallows the comma of 1,5 and reads 15.
document.addEventListener("beforeinput", (event) => {
  if (event.target.type === "number" && event.data?.includes(",")) {
    event.preventDefault();
    document.execCommand("insertText", false, event.data.replace(",", "."));
  }
});
// On a phone the prediction stays at the foot of the screen, and must never cover the field in use.
new ResizeObserver(([{ target }]) => {
  document.documentElement.style.setProperty("--headline", `${target.offsetHeight}px`);
}).observe(find(".headline"));
resetAll((field) => field.typical);
