// What the prediction would be if one value were different: how much a blank could matter, and what moves it.

const MOST_INFLUENCES = 8;
const STEPS = 12;

// The number that the view shows, for the patient with one value changed; or NaN.
function whatIf({ model, view, patient, horizon }, name, value) {
  return attempt(() => view.summary(model.forecast(new Map(patient).set(name, value)).at(horizon).value)) ?? NaN;
}

// The values that a blank could have. A curve turns at its knots, so those are tried too.
function possibleValues(model, { name, levels, range, two_valued, hint }) {
  if (levels.length || two_valued) return { values: two_valued ? range : levels, words: "Depending on the answer" };
  if (!range) return { values: [] };
  const [low, high] = range;
  const parts = [...model.predictors.values()].flatMap(({ design }) => design.partsOf.get(name) ?? []);
  const knots = parts.flatMap(({ knots = [], band, steps }) => (steps ? [] : (band ?? knots).filter(Number.isFinite))).filter((x) => x > low && x < high);
  const even = Array.from({ length: STEPS + 1 }, (_, k) => low + ((high - low) * k) / STEPS);
  return { values: [...new Set([...even, ...knots])], words: `If it were ${hint}` };
}

// What stands in for a blank, in the first part of the model that needs its value.
function standIn(scores, { name, unit, two_valued }) {
  const row = scores.find(({ row }) => row.design.needsValue(name))?.row;
  if (!row) return "Its value is not needed";
  if (row.design.scoresGaps) return "Given the card’s points for a value that is not known";
  const [gap, category] = [row.gaps.get(name), row.design.categories.get(name)];
  const quantity = (x) => `${amount(x)} ${unit}`.trim();
  if (gap) {
    const { values } = row.design.imputer.margins.get(name);
    const most = Math.max(...gap.chances);
    const likeliest = (category?.levels ?? values)[gap.chances.indexOf(most)];
    const guess =
      category || two_valued ? `most likely “${likeliest}” (${percent(most)})` : `about ${quantity(gap.mean(values))}`;
    return `Assumed from the other values: ${guess}`;
  }
  if (category) return category.random ? "Assumed: the average" : `Counted as “${category.unknown}”`;
  return `Assumed: ${quantity(row.design.numbers.get(name).median)}, the median`;
}

function assumption({ scores, patient }, field) {
  const adjusted = field.flagged && patient.get(field.name) === GAP ? ", adjusted for not being measured" : "";
  return `${standIn(scores, field)}${adjusted}.`;
}

function* howMuchItMatters(state, field) {
  const { values, words } = possibleValues(state.model, field);
  const tried = [];
  for (const value of values) yield tried.push(whatIf(state, field.name, value));
  const found = tried.filter(Number.isFinite);
  if (!found.length) return "";
  const [least, most] = [Math.min(...found), Math.max(...found)].map((end) => state.view.write(end));
  return `${words}, the ${state.view.noun} would be ${least === most ? least : `${least} to ${most}`}.`;
}

function influence(state, field) {
  const own = state.patient.get(field.name);
  if (field.typical === null || own === field.typical || (isUnknown(own) && !(own === GAP && field.flagged))) return [];
  const change = state.shown - whatIf(state, field.name, field.typical);
  const detail = `${field.describe(own, field.unit)} (typical: ${field.describe(field.typical)})`;
  const text = change ? state.view.writeChange(Math.abs(change)) : "";
  return /[1-9]/.test(text) ? [{ label: field.label, detail, change, text }] : [];
}

function showInfluences(section, influences, scale) {
  influences.sort((a, b) => Math.abs(b.change) - Math.abs(a.change));
  const rows = influences.slice(0, MOST_INFLUENCES).map((one) => influenceRow(one, Math.abs(influences[0].change)));
  const which = influences.length > rows.length ? `The ${rows.length} largest changes` : "The change";
  section.querySelector("ul").replaceChildren(...rows);
  section.querySelector("p").textContent = `${which} in ${scale} that each value makes in place of the typical one.`;
  section.hidden = !rows.length;
}

// It yields after each prediction, so that a wide model or thousands of codes need not hold up the next key.
function* explain(state, fields, section) {
  const influences = [];
  for (const field of fields) {
    if (isUnknown(state.patient.get(field.name))) {
      field.matters.textContent = `${assumption(state, field)} ${yield* howMuchItMatters(state, field)}`;
      field.matters.classList.remove("stale");
    }
    influences.push(...influence(state, field));
    yield;
  }
  showInfluences(section, influences, state.view.scale);
}
