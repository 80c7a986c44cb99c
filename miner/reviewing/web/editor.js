// Editing a sample: its descriptions, and which regions are dropped or joined.

let editorIsDirty = () => false;

// A part of the editor holds one subject. `base` is what it showed at first, and `read` gives what it shows now.
function editorRow(image, region, photo) {
  const onfocus = () => photo.highlight(+fate.value);
  const inputs = PARTS.map((name) => element("input", { name, onfocus }));
  const show = (parts) => inputs.forEach((input, at) => (input.value = (parts ?? region.parts)?.[at] ?? ""));
  const others = image.regions
    .filter((other) => other !== region)
    .map(({ label }) => [label, `Join to region ${label}`]);
  const fates = [[region.label, "Keep this region"], [0, "Drop this region"], ...others];
  const options = fates.map(([value, text]) => element("option", { value }, text));
  const fate = element("select", { name: "fate", ariaLabel: `Region ${region.label}` }, options);
  const takeBack = element("button.link", { type: "button", onclick: () => show(null) }, "Take back the edit");
  const heading = [
    numberBadge(region.label),
    element("b", {}, region.className),
    editOf(image, region) && takeBack,
    fate,
  ];
  const fields = element(
    "div.fields",
    {},
    inputs.map((input) => element("label", {}, input.name, input)),
  );
  const view = element("fieldset", {}, element("div.legend", {}, heading), fields);
  const row = { subject: String(region.label), base: editOf(image, region), view, fields, fate, show };
  row.read = () => {
    const typed = inputs.map((input) => input.value);
    if (fields.hidden || same(typed, row.base ?? region.parts)) return row.base;
    // Three empty fields give the annotator's text back.
    return typed.some((part) => part.trim()) && !same(tidied(typed), region.parts) ? tidied(typed) : null;
  };
  return row;
}

function regionsPart(image, rows, photo) {
  const targets = () => rows.map((row) => +row.fate.value);
  const show = (value) => {
    rows.forEach((row, at) => {
      row.fate.value = value?.[at] ?? at + 1;
      row.fields.hidden = row.fate.value !== row.subject;
    });
    byId("editor-hint").hidden = !targets().some((target, at) => target && target !== at + 1);
    photo.regroup(targets());
  };
  rows.forEach((row, index) => {
    row.fate.onchange = () => {
      // What was joined to this region follows it, and a region that others join stays.
      const to = +row.fate.value;
      show(targets().map((target, at) => (at + 1 === to || (target === index + 1 && to) ? to : target)));
      photo.highlight();
    };
  });
  const read = () => (same(targets(), asMined(image, REGIONS)) ? null : targets());
  return { subject: REGIONS, base: valueOf(image, REGIONS), show, read };
}

// Another tab may have changed a subject while the editor was open.
function mergedWithNow(image, { subject, base, read }) {
  return merge(
    { subject, value: read(), was: base, earlier: [] },
    valueOf(image, subject),
    [],
    asMined(image, subject),
  );
}

function clashInEditor(image, part) {
  const [theirs, mine] = [valueOf(image, part.subject), mergedWithNow(image, part).value];
  const settle = (value) => {
    part.base = theirs;
    part.show(value);
    view.remove();
  };
  const sides = [
    ["In another tab", theirs, "Use that", () => settle(theirs)],
    ["Yours", mine, "Keep yours", () => settle(mine)],
  ];
  const view = conflictView(image, part.subject, sides);
  return view;
}

function keepEdits(image, parts) {
  loadChanges();
  const outcomes = parts.map((part) => ({ part, ...mergedWithNow(image, part) }));
  const clashes = outcomes.filter(({ clash }) => clash).map(({ part }) => clashInEditor(image, part));
  const touched = outcomes.filter(({ part, value }) => !same(value, valueOf(image, part.subject)));
  const values = Object.fromEntries(outcomes.map(({ part, value }) => [part.subject, value]));
  const problems = [
    clashes.length && "This was changed while the editor was open. Choose which to keep.",
    ...touched.map(({ part, value }) => problemWith(part.subject, value)),
    touched.length &&
      twins(
        image.regions.map((region) => region.parts),
        values,
      ),
  ].filter(Boolean);
  byId("editor-conflicts").replaceChildren(...clashes);
  clashes[0]?.scrollIntoView({ block: "center" });
  byId("editor-problem").textContent = problems[0] ?? "";
  if (!problems.length) for (const { part, value } of touched) decide(image, part.subject, value);
  return !problems.length;
}

function openEditor(image, onChange) {
  const [dialog, photo] = [byId("editor"), photoOf(image)];
  const rows = image.regions.map((region) => editorRow(image, region, photo));
  const parts = [...rows, regionsPart(image, rows, photo)];
  for (const part of parts) part.show(part.base);
  editorIsDirty = () => dialog.open && parts.some((part) => !same(part.read(), part.base));
  byId("editor-title").textContent = image.id;
  byId("editor-photo").replaceChildren(photo);
  byId("editor-rows").replaceChildren(...rows.map((row) => row.view));
  byId("editor-conflicts").replaceChildren();
  byId("editor-problem").textContent = "";
  dialog.querySelector("form").onsubmit = (event) => {
    event.preventDefault();
    if (!keepEdits(image, parts)) return;
    dialog.close();
    onChange();
  };
  dialog.showModal();
  dialog.querySelector(".fields:not([hidden]) input").focus();
}
