// Editing a sample's descriptions. The rules are those that `--apply` enforces, so that a saved file passes.

const PARTS = ["name", "appearance", "position"];

function tidy(parts) {
  const [name, ...rest] = parts.map((part) => part.replace(/\s+/g, " ").replace(/^[ .,;]+|[ .,;]+$/g, ""));
  return [name.replace(/^texture of\b\s*/i, ""), ...rest];
}

function problemWith(parts, label, others) {
  const text = sentence(parts);
  const empty = parts.findIndex((part) => !/[\p{L}\p{N}]/u.test(part));
  if (empty >= 0) return `Region ${label} has no ${PARTS[empty]}.`;
  if (text.split(" ").length > run.limits.words || [...text].length > run.limits.characters)
    return `Region ${label}'s description is over ${run.limits.words} words or ${run.limits.characters} characters.`;
  if (/\bregion #?\d|\[SEG\]|<\|/i.test(text))
    return `Region ${label}'s description must not name a region's number or hold a model's token.`;
  if (/\p{C}/u.test(text)) return `Region ${label}'s description holds an invisible character.`;
  const isTwin = (other) => other && other !== parts && sentence(other).toLowerCase() === text.toLowerCase();
  const twin = others.findIndex(isTwin);
  return twin >= 0 ? `Regions ${twin + 1} and ${label} have the same description.` : null;
}

function editorRow(image, region, photo) {
  const inputs = PARTS.map((name) => element("input", { name, onfocus: () => photo.highlight(region.label) }));
  const fill = (parts) => inputs.forEach((input, at) => (input.value = parts?.[at] ?? ""));
  fill(partsOf(image, region));
  const takeBack = element("button.link", { type: "button", onclick: () => fill(region.parts) }, "Take back the edit");
  const legend = element("legend", {}, numberBadge(region.label), region.className, editOf(image, region) && takeBack);
  const row = element("fieldset", {}, legend, inputs.map((input) => element("label", {}, input.name, input)));
  const typed = () => (inputs.some((input) => input.value.trim()) ? inputs.map((input) => input.value) : null);
  return Object.assign(row, { typed });
}

function openEditor(image, onChange) {
  const [dialog, photo] = [byId("editor"), photoOf(image)];
  const rows = image.regions.map((region) => editorRow(image, region, photo));
  byId("editor-title").textContent = image.id;
  byId("editor-photo").replaceChildren(photo);
  byId("editor-rows").replaceChildren(...rows);
  byId("editor-problem").textContent = "";
  dialog.querySelector("form").onsubmit = (event) => {
    event.preventDefault();
    const touched = image.regions.filter((region, at) => !same(rows[at].typed(), partsOf(image, region)));
    // Three empty fields give the annotator's text back.
    const texts = image.regions.map((region, at) => (rows[at].typed() ? tidy(rows[at].typed()) : region.parts));
    const problems = touched.map(({ label }) => texts[label - 1] && problemWith(texts[label - 1], label, texts));
    byId("editor-problem").textContent = problems.find(Boolean) ?? "";
    if (problems.some(Boolean)) return;
    for (const { label, parts } of touched) {
      decide(image, label, same(texts[label - 1], parts) ? null : texts[label - 1]);
    }
    dialog.close();
    onChange();
  };
  dialog.showModal();
  rows[0].querySelector("input").focus();
}
