// Which images are listed and which is chosen, and the buttons and keys that change that.

const PAGE = 60;
const tabButtons = [...byId("tabs").children];
let tab = "accepted";
let listed = [];
let position = 0;
let pageShown = [];

const chosen = () => listed[position];
const pageStart = () => position - (position % PAGE);
const cardAt = (at) => cardOf(listed[at], () => openDetail(at));

// Not called after a decision, so that the list does not shift under the reviewer.
function list(keep = null) {
  const tabs = { accepted: [], near: [], rejected: [] };
  for (const image of matching(images)) tabs[tabOf(image, threshold)].push(image);
  for (const button of tabButtons) {
    button.lastChild.textContent = number(tabs[button.dataset.tab].length);
    button.ariaPressed = button.dataset.tab === tab;
  }
  listed = tabs[tab];
  position = Math.max(0, listed.indexOf(keep));
  const elsewhere = tabButtons.some((button) => tabs[button.dataset.tab].length);
  byId("empty").textContent = elsewhere ? "None here, but another tab has some." : "No image matches.";
  draw();
}

function draw() {
  drawGrid();
  drawChosen();
  drawTotals();
}

function drawDecision() {
  byId("grid").children[position % PAGE].replaceWith(cardAt(position));
  choose(position);
  drawTotals();
}

function drawTotals() {
  drawHistogram();
  const [unsaved, unapplied] = [unsavedChanges().length, allChanges().length];
  const nothingNew = unapplied ? "Saved: now apply" : "Save decisions";
  byId("save").textContent = unsaved ? `Save ${counted(unapplied, "decision")}` : nothingNew;
  byId("save").disabled = !unapplied;
  byId("storage-warning").hidden = storageWorks || !unapplied;
}

function drawGrid() {
  const start = pageStart();
  pageShown = listed.slice(start, start + PAGE);
  byId("grid").replaceChildren(...pageShown.map((_, at) => cardAt(start + at)));
  byId("empty").hidden = listed.length > 0;
  byId("pager").hidden = listed.length <= PAGE;
  byId("range").textContent = `${number(start + 1)}–${number(start + pageShown.length)} of ${number(listed.length)}`;
  byId("previous").disabled = start === 0;
  byId("next").disabled = start + PAGE >= listed.length;
}

function drawChosen() {
  [...byId("grid").children].forEach((card, at) => {
    card.ariaCurrent = at === position % PAGE;
    card.tabIndex = at === position % PAGE ? 0 : -1;
  });
  byId("detail").replaceChildren(...(chosen() ? detailOf(chosen(), actions) : []));
}

function choose(to) {
  if (!listed.length) return;
  position = Math.min(listed.length - 1, Math.max(0, to));
  if (!pageShown.includes(chosen())) drawGrid();
  drawChosen();
  const card = byId("grid").children[position % PAGE];
  card.focus({ preventScroll: true });
  card.scrollIntoView({ block: "nearest" });
  history.replaceState(null, "", `#${encodeURIComponent(chosen().id)}`);
}

function openDetail(to) {
  choose(to);
  document.body.classList.add("detail-open"); // on a narrow screen it covers the grid
}

const onSample = (action) => () => chosen() && isSample(chosen()) && action(chosen());
const actions = {
  step: (by) => choose(position + by),
  row: (by) => actions.step(by * getComputedStyle(byId("grid")).gridTemplateColumns.split(" ").length),
  drop: onSample((image) => {
    decide(image, WHOLE_SAMPLE, !isDropped(image));
    drawDecision();
  }),
  edit: onSample((image) => openEditor(image, drawDecision)),
  outlines: () => document.body.classList.toggle("no-outlines"),
  close: () => document.body.classList.remove("detail-open"),
  keys: () => byId("keys").showModal(),
  save: () => {
    saveDecisions();
    drawTotals();
  },
};
const KEYS = {
  ArrowLeft: () => actions.step(-1),
  ArrowRight: () => actions.step(1),
  ArrowUp: () => actions.row(-1),
  ArrowDown: () => actions.row(1),
  k: () => actions.step(-1),
  j: () => actions.step(1),
  d: actions.drop,
  e: actions.edit,
  o: actions.outlines,
  s: actions.save,
  "/": () => byId("search").select(),
  "?": actions.keys,
  Escape: actions.close,
};

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]")) return;
  const isSlider = event.target.matches("[type=range]");
  if (event.target.matches("input, select") && (!isSlider || event.key.length > 1)) {
    if (event.key !== "Escape" && (event.key !== "Enter" || event.target !== byId("search"))) return;
    event.target.blur();
  } else if (Object.hasOwn(KEYS, event.key)) KEYS[event.key]();
  else return;
  event.preventDefault();
}

// The image that the address names, or else the first tab that has any.
function showFirst() {
  const named = images.find((image) => `#${encodeURIComponent(image.id)}` === location.hash);
  const tabs = new Set((named ? [named] : images).map((image) => tabOf(image, threshold)));
  tab = tabButtons.map((button) => button.dataset.tab).find((name) => tabs.has(name));
  loadChanges();
  list(named);
}

buildFilters(list);
buildHistogram(list);
for (const button of tabButtons) {
  button.onclick = () => {
    tab = button.dataset.tab;
    list();
  };
}
for (const button of document.querySelectorAll("[data-close]")) button.onclick = () => button.closest("dialog").close();
byId("search").oninput = () => list();
byId("previous").onclick = () => choose(pageStart() - PAGE);
byId("next").onclick = () => choose(pageStart() + PAGE);
byId("save").onclick = actions.save;
byId("show-keys").onclick = actions.keys;
addEventListener("keydown", onKey);
addEventListener("storage", () => {
  loadChanges();
  draw();
});
addEventListener("beforeunload", (event) => {
  if (byId("editor").open || (!storageWorks && unsavedChanges().length)) event.preventDefault();
});
showFirst();
