// Where a decision meets another: the sample, the region, both texts, and the choice between them.

function valueInWords(image, subject, value) {
  if (typeof value === "boolean") return value ? subject : `not ${subject}`;
  if (subject === REGIONS) {
    const moves = (value ?? []).map((to, at) => to !== at + 1 && `${at + 1} ${to ? `joined to ${to}` : "dropped"}`);
    return moves.filter(Boolean).join(", ") || "as mined";
  }
  const original = asMined(image, subject);
  return value ? sentence(value) : original ? `${sentence(original)} (the annotator's)` : "no description";
}

// A side is [whose, value, its button's text, its action].
function conflictView(image, subject, sides) {
  const about = subject > 0 ? `region ${subject}` : subject === REGIONS ? "its regions" : "the sample";
  const rows = sides.flatMap(([whose, value, text, onclick]) => [
    element("span.facts", {}, whose),
    element("p", {}, valueInWords(image, subject, value)),
    element("button", { type: "button", onclick }, text),
  ]);
  return element("div.conflict", {}, element("h3", {}, `${image.id}, ${about}`), rows);
}

function clashView(image, change, onChange) {
  const { subject } = change;
  const mine = valueOf(image, subject);
  return conflictView(image, subject, [
    ["In the run", valueInRun(image, subject), "Use that", () => onChange(forget(change))],
    ["Yours", mine, "Keep yours", () => onChange(decide(image, subject, mine, true))],
  ]);
}

function lapsedView(change, onChange) {
  const side = [
    "Yours, for a photo or regions that have since changed",
    change.value,
    "Discard",
    () => onChange(forget(change)),
  ];
  return conflictView({ id: change.id, regions: [] }, change.subject, [side]);
}

function drawConflicts(onChange) {
  const withPhoto = (image, view) => {
    const photo = image?.picture ? photoOf(image, "lazy") : element("div");
    return element("li", {}, photo, view);
  };
  const clashes = [...changes.keys()].flatMap((image) => clashesOf(image).map((change) => [image, change]));
  const count = clashes.length + lapsed.length;
  byId("conflict-notice").hidden = !count;
  byId("conflict-count").textContent =
    `${number(count)} of your decisions ${count === 1 ? "is" : "are"} in conflict with the run.`;
  if (!count) byId("conflicts").close();
  if (!byId("conflicts").open) return;
  byId("conflict-list").replaceChildren(
    ...clashes.map(([image, change]) => withPhoto(image, clashView(image, change, onChange))),
    ...lapsed.map((change) => withPhoto(null, lapsedView(change, onChange))),
  );
}

function offerStrays(onChange) {
  const count = strayChanges().length;
  byId("stray-notice").hidden = !count;
  byId("stray-count").textContent =
    `This browser has ${counted(count, "unsaved decision")} from another page of these samples.`;
  for (const button of byId("stray-notice").querySelectorAll("button")) {
    button.onclick = () => {
      answerStrays(button.id === "take-strays");
      byId("stray-notice").hidden = true;
      onChange();
    };
  }
}
