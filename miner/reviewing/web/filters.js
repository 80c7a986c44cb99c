// Search, filters and order. A control appears only if the run has something for it to find.

const tests = new Map(); // control -> the test that an image must pass
const ORDERS = {
  "Highest score first": (image) => -(image.score ?? -1),
  "Lowest score first": (image) => image.score ?? -1,
  "In the run's order": (image) => image.index,
};
const LAST = Number.MAX_VALUE; // for an image that has no measures
const VERIFIED_ORDERS = {
  "Least distinct first": (image) => Math.min(LAST, ...measures(image, "distinctness")),
  "Most mixed first": (image) => -Math.max(-LAST, ...measures(image, "mixture")),
};
let orderKey = Object.values(ORDERS)[0];

const measures = (image, name) => image.regions.map((region) => region[name]).filter(Number.isFinite);
const annotatorsOf = (image) => regionsOf(image).map((region) => (editOf(image, region) ? "review" : region.annotator));
const classesOf = (image) => regionsOf(image).map((region) => region.className);

function distinct(valuesOf) {
  const values = new Set();
  for (const image of images) for (const value of valuesOf(image)) if (value) values.add(value);
  return [...values].sort(new Intl.Collator("en").compare);
}

function searchText(image) {
  if (image.text && !changes.has(image)) return image.text;
  let text = `${image.id}\n${image.reason ?? ""}\n${image.tags}`;
  for (const region of regionsOf(image)) text += `\n${region.className ?? ""}\n${partsOf(image, region) ?? ""}`;
  return (image.text = text.toLowerCase());
}

// A whole word, so that "red" does not find "scattered". One with a digit may also be any part of an id.
function wordTest(word) {
  const isUnspaced = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]/u.test(word);
  const literal = word.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");
  const whole = pattern(isUnspaced ? literal : `(?<![\\p{L}\\p{N}])${literal}(?![\\p{L}\\p{N}])`);
  const inId = /\d/.test(word);
  return (image, text) => text.includes(word) && (whole.test(text) || (inId && image.id.toLowerCase().includes(word)));
}

function matching(candidates) {
  const words = byId("search")
    .value.toLowerCase()
    .split(/[\s,;"]+/)
    .filter(Boolean)
    .map(wordTest);
  const hasWords = (image, text) => words.every((test) => test(image, text));
  const all = [...tests.values(), (image) => !words.length || hasWords(image, searchText(image))];
  const found = candidates.filter((image) => all.every((test) => test(image)));
  return found.sort((one, other) => orderKey(one) - orderKey(other));
}

function setTest(control, test, onChange) {
  if (test) tests.set(control, test);
  else tests.delete(control);
  control.classList.toggle("active", Boolean(test));
  onChange();
}

function clearFilters() {
  byId("search").value = "";
  for (const control of tests.keys()) {
    control.clear();
    control.classList.remove("active");
  }
  tests.clear();
}

// `choices` is a list of [text, test].
function menu(name, choices, onChange) {
  if (!choices.length) return null;
  const options = [`Any ${name}`, ...choices.map(([text]) => text)].map((text) => element("option", {}, text));
  const select = element("select", { id: `filter-${name}`, ariaLabel: name }, options);
  select.onchange = () => setTest(select, choices[select.selectedIndex - 1]?.[1], onChange);
  return Object.assign(select, { clear: () => (select.selectedIndex = 0) });
}

// Keeps the images that have a region at or beyond the slider: below it, or above it if `sign` is "≥".
function measureSlider(name, sign, onChange) {
  const values = Float64Array.from(images.flatMap((image) => measures(image, name))).sort();
  if (!values.length) return null;
  const [min, max] = [Math.floor(values[0] * 100) / 100, Math.ceil(values.at(-1) * 100) / 100];
  const off = sign === "≥" ? min : max;
  const slider = element("input", { id: `filter-${name}`, type: "range", min, max, step: 0.01, value: off });
  const shown = element("b");
  const label = element("label", {}, name, shown, slider);
  label.clear = () => {
    slider.value = off;
    shown.textContent = `${sign} ${off.toFixed(2)}`;
  };
  label.clear();
  slider.oninput = () => {
    const limit = slider.valueAsNumber;
    const beyond = (value) => (sign === "≥" ? value >= limit : value <= limit);
    shown.textContent = `${sign} ${limit.toFixed(2)}`;
    setTest(label, limit === off ? null : (image) => measures(image, name).some(beyond), onChange);
  };
  return label;
}

function buildFilters(onChange) {
  const having = (valuesOf, values = distinct(valuesOf)) =>
    values.map((value) => [value, (image) => valuesOf(image).includes(value)]);
  const states = [
    ["Pending", isPending],
    ["Dropped", isDropped],
    ["Not dropped", (image) => !isDropped(image)],
    ["Edited", isEdited],
    ["Accepted by review", isTakenIn],
    ["In conflict", (image) => clashesOf(image).length],
    ["Not yet applied", isUnapplied],
  ];
  const tags = having((image) => image.tags).flatMap(([tag, test]) => [
    [`With ${inWords(tag)}`, test],
    [`Without ${inWords(tag)}`, (image) => !test(image)],
  ]);
  const reasons = having((image) => [image.reason]).map(([reason, test]) => [inWords(reason), test]);
  const annotators = new Set([...distinct((image) => image.regions.map((region) => region.annotator)), "review"]);
  const controls = [
    menu("state", images.some((image) => image.picture) ? states : [], onChange),
    menu(
      "class",
      having(
        classesOf,
        distinct((image) => image.regions.map((region) => region.className)),
      ),
      onChange,
    ),
    menu("tag", tags, onChange),
    menu("annotator", annotators.size > 1 ? having(annotatorsOf, [...annotators]) : [], onChange),
    menu("reason", reasons.length > 1 ? reasons : [], onChange),
  ];
  const sliders = [measureSlider("distinctness", "≤", onChange), measureSlider("mixture", "≥", onChange)];
  if (sliders.some(Boolean)) Object.assign(ORDERS, VERIFIED_ORDERS);

  const options = Object.keys(ORDERS).map((text) => element("option", {}, text));
  const order = element("select", { id: "order", ariaLabel: "Order" }, options);
  order.onchange = () => {
    orderKey = ORDERS[order.value];
    onChange();
  };
  byId("filters").append(...[...controls, ...sliders, order].filter(Boolean));
}
