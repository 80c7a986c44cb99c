// The buttons and the keys.

const onChosen = (fits, action) => () => {
  loadChanges();
  if (chosen() && fits(chosen())) action(chosen());
};
const actions = {
  step: (by) => choose(position + by),
  row: (by) => actions.step(by * getComputedStyle(byId("grid")).gridTemplateColumns.split(" ").length),
  drop: onChosen(canBeDropped, (image) => {
    decide(image, DROPPED, !isDropped(image));
    drawDecision();
  }),
  accept: onChosen(isNearMiss, (image) => {
    decide(image, ACCEPTED, !isTakenIn(image));
    if (isTakenIn(image)) decide(image, DROPPED, false);
    drawDecision();
  }),
  edit: onChosen(isSample, (image) => openEditor(image, drawDecision)),
  outlines: () => document.body.classList.toggle("no-outlines"),
  enlarge: () => document.body.classList.toggle("enlarged"),
  close: () => document.body.classList.remove("detail-open", "enlarged"),
  conflicts: () => {
    byId("conflicts").showModal();
    drawConflicts(draw);
  },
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
  a: actions.accept,
  d: actions.drop,
  e: actions.edit,
  o: actions.outlines,
  s: actions.save,
  z: actions.enlarge,
  "/": () => {
    actions.close();
    byId("search").select();
  },
  "?": actions.keys,
  Escape: actions.close,
};

// A menu or a slider keeps the arrows only while the keyboard is what moves it.
let arrowsAreTaken = false;

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]")) return;
  const { key, target } = event;
  const isControl = target.matches("select, [type=range]");
  if (key === "Tab") arrowsAreTaken = true;
  if (target === byId("search")) {
    if (!["Escape", "Enter", "ArrowDown"].includes(key)) return;
    target.blur();
    choose(position);
  } else if (isControl && key === "Escape") target.blur();
  else if (Object.hasOwn(KEYS, key) && !(isControl && arrowsAreTaken && key.startsWith("Arrow"))) KEYS[key]();
  else return;
  event.preventDefault();
}

function listAnew(keep) {
  lastPicked = keep;
  list(keep);
  showChosenCard();
}

buildFilters(() => listAnew());
buildHistogram(list);
for (const button of tabButtons) {
  button.onclick = () => {
    tab = button.dataset.tab;
    listAnew();
  };
}
for (const button of document.querySelectorAll("[data-close]")) button.onclick = () => button.closest("dialog").close();
byId("search").oninput = () => listAnew(lastPicked);
byId("previous").onclick = () => choose(pageStart() - PAGE);
byId("next").onclick = () => choose(pageStart() + PAGE);
byId("save").onclick = actions.save;
byId("show-keys").onclick = actions.keys;
byId("show-conflicts").onclick = actions.conflicts;
addEventListener("keydown", onKey);
addEventListener("pointerdown", () => (arrowsAreTaken = false));
addEventListener("popstate", followAddress);
addEventListener("storage", ({ key }) => {
  if (key && !key.startsWith(PREFIX)) return;
  loadChanges();
  draw();
});
addEventListener("beforeunload", (event) => {
  if (editorIsDirty() || (!storageWorks && unsavedChanges().length)) event.preventDefault();
});
// Only for another width: a phone changes its height as it scrolls.
let width = innerWidth;
addEventListener("resize", () => {
  if (width !== innerWidth) showChosenCard();
  width = innerWidth;
});
new ResizeObserver(() => document.body.style.setProperty("--bar", `${byId("bar").offsetHeight}px`)).observe(
  byId("bar"),
);
history.scrollRestoration = "manual";
loadChanges();
offerStrays(draw);
followAddress();
