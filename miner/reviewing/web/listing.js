// Which images are listed and which is chosen. The address names that one.

const PAGE = 60;
const tabButtons = [...byId("tabs").children];
let tab = "accepted";
let listed = [];
let position = 0;
let pageShown = [];
let lastPicked = null; // a search returns to it, even if half a word found nothing
let unknownId = null; // what the address names, if the run has no such image

const chosen = () => listed[position];
const chosenCard = () => byId("grid").children[position % PAGE];
const pageStart = () => position - (position % PAGE);
const cardAt = (at) => cardOf(listed[at], () => openDetail(at));
const showChosenCard = () => chosenCard()?.scrollIntoView({ block: "nearest" });

// Not called after a decision, so that the list does not shift under the reviewer.
function list(keep = null, unknown = null) {
  const tabs = { accepted: [], near: [], rejected: [] };
  for (const image of matching(images)) tabs[tabOf(image, threshold)].push(image);
  for (const button of tabButtons) {
    button.lastChild.textContent = number(tabs[button.dataset.tab].length);
    button.ariaPressed = button.dataset.tab === tab;
  }
  unknownId = unknown;
  listed = unknown ? [] : tabs[tab]; // so that no key acts on an image that the address does not name
  position = Math.max(0, listed.indexOf(keep));
  const elsewhere = tabButtons.some((button) => tabs[button.dataset.tab].length);
  const none = elsewhere ? "None here, but another tab has some." : "No image matches.";
  byId("empty").textContent = unknown ? `This run has no image ${unknown}. Choose a tab to see those it has.` : none;
  draw();
}

function draw() {
  drawGrid();
  drawChosen();
  drawTotals();
}

function drawDecision() {
  chosenCard().replaceWith(cardAt(position));
  drawTotals();
  choose(position);
}

function drawTotals() {
  drawHistogram();
  drawConflicts(draw);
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
  byId("detail").scrollTop = 0;
  writeAddress();
}

function choose(to) {
  if (!listed.length) return;
  position = Math.min(listed.length - 1, Math.max(0, to));
  lastPicked = chosen();
  if (!pageShown.includes(chosen())) drawGrid();
  drawChosen();
  chosenCard().focus({ preventScroll: true });
  showChosenCard();
}

function openDetail(to) {
  choose(to);
  document.body.classList.add("detail-open"); // on a narrow screen it covers the grid
}

// Browsers stop a page that sets its address 200 times in ten seconds, as a key that is held down would.
const ADDRESS_LIMIT = { writes: 38, milliseconds: 2000 };
let addressWrites = [];
let addressTimer;

function writeAddress() {
  clearTimeout(addressTimer);
  const id = chosen()?.id ?? unknownId ?? "";
  if (id === idInAddress()) return;
  addressWrites = addressWrites.filter((at) => at > performance.now() - ADDRESS_LIMIT.milliseconds);
  if (addressWrites.length >= ADDRESS_LIMIT.writes) addressTimer = setTimeout(writeAddress, 50);
  else {
    addressWrites.push(performance.now());
    history.replaceState(null, "", `#${encodeURIComponent(id)}`);
  }
}

function idInAddress() {
  const typed = location.hash.slice(1);
  try {
    return decodeURIComponent(typed);
  } catch {
    return typed;
  }
}

// Shows the image that the address names, past any filter. With no name, it shows the first tab that has any.
function followAddress() {
  if (editorIsDirty()) return writeAddress();
  for (const dialog of document.querySelectorAll("dialog[open]")) dialog.close();
  const id = idInAddress();
  const named = imagesById.get(id);
  if (!named || !matching([named]).length) clearFilters();
  const tabs = new Set((named ? [named] : images).map((image) => tabOf(image, threshold)));
  tab = tabButtons.map((button) => button.dataset.tab).find((name) => tabs.has(name));
  list(named, named ? null : id || null);
  if (named) openDetail(position);
}
