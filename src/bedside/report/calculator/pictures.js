// A prediction in words and pictures. Text only ever enters the page as text nodes.

const WIDTH = 360;

function make(tag, attributes = {}, ...children) {
  const drawn = ["svg", "circle", "rect", "path", "text", "line"].includes(tag);
  const node = drawn ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

// The caption says all that the drawing shows, so a screen reader can pass it over.
const drawing = (height, ...shapes) =>
  make("svg", { viewBox: `0 0 ${WIDTH} ${height}`, "aria-hidden": "true" }, ...shapes);

function percent(chance) {
  if (chance > 0 && chance < 0.001) return "<0.1%";
  if (chance > 0.99) return ">99%";
  return `${(100 * chance).toFixed(chance > 0 && chance < 0.0995 ? 1 : 0)}%`;
}

// Three significant digits, or more where `scale`, the size of a difference that matters, is finer.
function amount(value, scale = value) {
  const size = Math.min(Math.abs(value) || Infinity, Math.abs(scale) || Infinity);
  const digits = Number.isFinite(size) ? Math.min(Math.max(2 - Math.floor(Math.log10(size)), 0), 20) : 0;
  return value.toLocaleString("en", { maximumFractionDigits: digits }).replace("-", "−");
}

function bar(share, kind = "") {
  const node = make("span", { class: `bar ${kind}` });
  node.style.width = `${100 * share}%`;
  return node;
}

const neither = (risk, competing) => Math.max(1 - risk - competing, 0);
const inHundred = (count) => (count === 0 ? "fewer than 1" : count === 100 ? "more than 99" : `about ${count}`);

// `others` has the chance of a `competing` event, and the `rivals` that count as one.
function peoplePicture(risk, when = "", others = false) {
  const affected = Math.round(100 * risk);
  const rivalled = others ? Math.min(Math.round(100 * others.competing), 100 - affected) : 0;
  const step = WIDTH / 20;
  const dots = indices(100).map((k) => {
    const [cx, cy] = [step * (Math.floor(k / 5) + 0.5), step * ((k % 5) + 0.5)];
    return make("circle", {
      cx,
      cy,
      r: 0.38 * step,
      class: k < affected ? "strong" : k < affected + rivalled ? "rival" : "faint",
    });
  });
  const key = (kind, words) => make("p", { class: `key ${kind}` }, words);
  const captions = others
    ? [
        make("p", {}, `Of 100 patients like this one,${when}:`),
        key("strong", `${inHundred(affected)} would have this outcome`),
        key("rival", `${inHundred(rivalled)} would first have a competing event (${others.rivals})`),
        key("faint", `${inHundred(Math.round(100 * neither(risk, others.competing)))} would have neither`),
      ]
    : [make("p", {}, `Of 100 patients like this one, ${inHundred(affected)} would have this outcome${when}.`)];
  return [drawing(5 * step, ...dots), ...captions];
}

// Round numbers from 0 that reach `most` in at most five steps.
function ticks(most) {
  const power = 10 ** Math.floor(Math.log10(most / 5));
  const step = power * [1, 2, 5, 10].find((factor) => 5 * factor * power >= most * (1 - 1e-9));
  return Array.from({ length: Math.ceil(most / step - 1e-9) + 1 }, (_, k) => k * step);
}

// Each point has a `time`, the `value` of the risk by then, and perhaps that of a `competing` event.
function curvePicture(points, horizon, units) {
  const [left, right, top, bottom] = [36, WIDTH - 12, 8, 112];
  const { time: followUp, value, competing } = points.at(-1);
  const levels = ticks(Math.max(value, competing ?? 0, 0.005));
  const x = (time) => left + ((right - left) * time) / followUp;
  const y = (risk) => bottom - ((bottom - top) * risk) / levels.at(-1);
  const line = (name) =>
    make("path", { class: name, d: `M${points.map((point) => `${x(point.time)} ${y(point[name])}`).join("L")}` });
  const shapes = [
    ...levels.flatMap((risk) => [
      make("line", { x1: left, x2: right, y1: y(risk), y2: y(risk) }),
      make("text", { x: left - 6, y: y(risk) + 4, "text-anchor": "end" }, `${brief(100 * risk)}%`),
    ]),
    ...ticks(followUp)
      .filter((time) => time <= followUp)
      .map((time) => make("text", { x: x(time), y: bottom + 16, "text-anchor": "middle" }, brief(time))),
    ...(competing === undefined ? [] : [line("competing")]),
    line("value"),
    make("circle", {
      cx: x(horizon),
      cy: y(points.find(({ time }) => time === horizon).value),
      r: 4.5,
      class: "strong",
    }),
  ];
  const dashed = competing === undefined ? "" : " The dashed line is for a competing event.";
  return [drawing(bottom + 20, ...shapes), make("p", {}, `This patient's risk over time${units}.${dashed}`)];
}

function horizonsPicture(predictions) {
  const rows = predictions.map(({ when, value, lower, upper }) => {
    const interval =
      lower === undefined ? "" : make("small", {}, `95% interval: ${percent(lower)} to ${percent(upper)}`);
    const track = make("span", { class: "track" }, bar(value / (predictions.at(-1).value || 1)));
    return make("li", { "data-value": value }, make("span", {}, when, interval), track, make("b", {}, percent(value)));
  });
  return make(
    "section",
    { id: "horizons" },
    make("h2", {}, "The risk at the study's horizons"),
    make("ul", {}, ...rows),
  );
}

function spreadPicture({ low, high, bars, share }, write) {
  const bottom = 90;
  const step = WIDTH / Math.max(bars.length, 10);
  const tallest = Math.max(...bars.map(({ chance }) => chance));
  const shapes = bars.flatMap(({ from, to, chance, tick }, k) => {
    const height = Math.max((bottom * chance) / tallest, 1);
    const kind = to >= low && from <= high ? "strong" : "faint";
    const box = make("rect", { x: step * (k + 0.08), y: bottom - height, width: 0.84 * step, height, class: kind });
    const anchor = { x: step * (k + 0.5), y: bottom + 15, "text-anchor": "middle" };
    return tick ? [box, make("text", anchor, write(from))] : [box];
  });
  const range = make("strong", { id: "range" }, low === high ? write(low) : `${write(low)} to ${write(high)}`);
  const caption = make("p", {}, "Likely range: ", range, `, for ${share} patients like this one.`);
  return [drawing(bottom + 20, ...shapes), caption];
}

// `lower` and `upper`, if given, have the ends of each one's interval.
function levelsPicture(levels, chances, noun = "level", lower, upper) {
  const tallest = Math.max(...chances);
  const interval = (k) => make("small", {}, `95% interval: ${percent(lower[k])} to ${percent(upper[k])}`);
  const rows = levels.map((level, k) =>
    make(
      "li",
      { "data-level": level, "data-value": chances[k] },
      lower ? make("span", {}, make("bdi", {}, level), interval(k)) : make("bdi", {}, level),
      make("span", { class: "track" }, bar(chances[k] / tallest)),
      make("b", {}, percent(chances[k])),
    ),
  );
  return make("section", {}, make("h2", {}, `The chance of each ${noun}`), make("ul", { class: "levels" }, ...rows));
}

// For each cut of a scale, the levels on its two sides with their chances.
function cutsPicture(cuts) {
  const side = ({ words, chance }) =>
    make("span", { "data-value": chance }, make("b", {}, percent(chance)), ` ${words}`);
  const rows = cuts.map(([below, above]) =>
    make("li", {}, side(below), side(above), make("span", { class: "track split" }, bar(above.chance))),
  );
  return [make("h2", {}, "The chances either side of each step"), make("ul", { class: "cuts" }, ...rows)];
}

function influenceRow({ label, detail, change, text }, largest) {
  const track = make(
    "span",
    { class: "track centred" },
    bar(Math.abs(change) / largest / 2, change > 0 ? "up" : "down"),
  );
  const caption = make("span", {}, make("bdi", {}, label), make("small", { dir: "auto" }, detail));
  return make("li", {}, caption, track, make("b", {}, `${change > 0 ? "+" : "−"}${text}`));
}
