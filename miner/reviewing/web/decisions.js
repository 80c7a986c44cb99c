// Decisions that the run does not have yet. Each has its own entry in the browser's storage, so tabs can share them.
// A change is a `Change` of merging.py, with `saved`, and with `knew`: when the run had last decided its subject.

// By the page's place, since a copy of a run is another run, and another threshold is not.
const PREFIX = `detecture:${encodeURIComponent(location.pathname.replace(/index\.html$/, ""))}:`;
const changes = new Map(); // image -> subject -> change
let lapsed = []; // changes to a photo or to regions that have been mined anew since
let latest = images.reduce((most, { times }) => (times ? Math.max(most, ...Object.values(times).flat()) : most), 0);
let storageWorks = true;

const keyOf = ({ id, digest, subject }) => `${PREFIX}${digest}:${subject}:${id}`;
const changeOf = (image, subject) => changes.get(image)?.get(String(subject));
const allChanges = () => [...changes.values()].flatMap((ofImage) => [...ofImage.values()]);
const unsavedChanges = () => allChanges().filter((change) => !change.saved);
const timesInRun = (image, subject) => image.times?.[subject] ?? [];
const valueInRun = (image, subject) =>
  image.values?.[subject] ?? (subject === DROPPED || subject === ACCEPTED ? false : null);

function asMined(image, subject) {
  if (subject !== REGIONS) return image.regions[subject - 1]?.parts ?? null;
  return Array.from({ length: image.regions.length || image.n_regions }, (_, at) => at + 1);
}

// Made in a tab that has a newer page than this one.
const isAhead = (image, change) => Boolean(change.knew) && !timesInRun(image, change.subject).includes(change.knew);

function outcomeOf(image, change) {
  if (isAhead(image, change)) return { value: change.value, clash: false };
  const { subject } = change;
  return merge(change, valueInRun(image, subject), timesInRun(image, subject), asMined(image, subject));
}

function valueOf(image, subject) {
  const change = changeOf(image, subject);
  return change ? outcomeOf(image, change).value : valueInRun(image, subject);
}

const isDropped = (image) => valueOf(image, DROPPED);
const isNearMiss = (image) => Boolean(image.picture && image.reason && image.regions.length);
const isTakenIn = (image) => isNearMiss(image) && valueOf(image, ACCEPTED);
const isSample = (image) => Boolean(image.picture) && (!image.reason || isTakenIn(image));
const targetOf = (image, region) => valueOf(image, REGIONS)?.[region.label - 1] ?? region.label;
const regionsOf = (image) => image.regions.filter((region) => targetOf(image, region) === region.label);
const editOf = (image, region) => valueOf(image, region.label);
const partsOf = (image, region) => editOf(image, region) ?? region.parts ?? null;
const isEdited = (image) => Boolean(valueOf(image, REGIONS)) || image.regions.some((region) => editOf(image, region));
const isUnapplied = (image) => changes.get(image)?.size > 0;
const isPending = (image) =>
  run.expectsDescriptions && isSample(image) && !regionsOf(image).every((region) => partsOf(image, region));
const clashesOf = (image) => [...(changes.get(image)?.values() ?? [])].filter((one) => outcomeOf(image, one).clash);

function withStorage(action) {
  try {
    return action(localStorage);
  } catch {
    storageWorks = false; // full, or switched off
  }
}

function hold(image, change) {
  changes.set(image, (changes.get(image) ?? new Map()).set(change.subject, change));
  latest = Math.max(latest, change.at);
}

const store = (change) => withStorage((storage) => storage.setItem(keyOf(change), JSON.stringify(change)));

function forget(change) {
  const held = changes.get(imagesById.get(change.id));
  if (held?.get(change.subject)?.digest === change.digest) held.delete(change.subject);
  lapsed = lapsed.filter((one) => keyOf(one) !== keyOf(change));
  withStorage((storage) => storage.removeItem(keyOf(change)));
}

// Once a change has been saved it may have been applied, so taking it back is a decision too.
const saysNothing = (image, change) =>
  !change.saved &&
  !change.earlier.length &&
  !isAhead(image, change) &&
  same(change.value, valueInRun(image, change.subject));

// A conflict stays one through further edits, until the reviewer `overrules` the run's side.
function decide(image, subject, value, overrules = false) {
  const [before, shown, times] = [changeOf(image, subject), valueOf(image, subject), timesInRun(image, subject)];
  if (same(value, shown) && !overrules) return;
  const forerunners = [...(before?.earlier ?? []), ...(before?.saved ? [{ at: before.at, value: shown }] : [])];
  const at = Math.max(Date.now(), latest + 1); // later than all that this page has seen, whatever other clocks said
  const change = { id: image.id, digest: image.digest ?? before.digest, subject: String(subject), value, at };
  if (before && (isAhead(image, before) || (outcomeOf(image, before).clash && !overrules))) {
    Object.assign(change, { was: before.was, knew: before.knew, original: before.original, earlier: forerunners });
  } else {
    const earlier = forerunners.filter((one) => !times.includes(one.at));
    Object.assign(change, {
      was: valueInRun(image, subject),
      knew: times.at(-1),
      original: asMined(image, subject),
      earlier,
    });
  }
  if (saysNothing(image, change)) return forget(change);
  hold(image, change);
  store(change);
}

const storedChanges = (isWanted) =>
  withStorage((storage) =>
    Object.keys(storage)
      .filter(isWanted)
      .map((key) => JSON.parse(storage.getItem(key))),
  ) ?? [];

function loadChanges() {
  const stored = storedChanges((key) => key.startsWith(PREFIX));
  if (!storageWorks) return;
  // Saved ones stay: a newer page in another tab may have cleared them as applied, which this one cannot know.
  for (const { id, subject } of unsavedChanges()) changes.get(imagesById.get(id)).delete(subject);
  lapsed = [];
  for (const change of stored) {
    const image = imagesById.get(change.id);
    if (!image) continue;
    if (timesInRun(image, change.subject).includes(change.at))
      forget(change); // the run has this very decision
    else if (image.digest && image.digest !== change.digest) lapsed.push(change);
    else if (!saysNothing(image, change)) hold(image, change);
  }
}

// Unsaved decisions on these samples from a page in another place, or from version 1, which had no places.
function strayChanges() {
  const answered = Number(withStorage((storage) => storage.getItem(`answered-${PREFIX}`)));
  const fromVersion1 = ({ id, digest, label, value, at, savedAt }) => ({
    id,
    digest,
    subject: label ? String(label) : DROPPED,
    value,
    at,
    was: null,
    earlier: [],
    saved: savedAt === at,
  });
  return storedChanges((key) => key.startsWith("detecture:") && !key.startsWith(PREFIX))
    .map((change) => (change.subject ? change : fromVersion1(change)))
    .filter(({ id, digest, subject, value, at, saved }) => {
      const image = imagesById.get(id);
      const isNew = image?.digest === digest && !changeOf(image, subject) && !same(value, valueInRun(image, subject));
      return isNew && !saved && at > answered;
    });
}

function answerStrays(wanted) {
  const strays = strayChanges().sort((one, other) => one.at - other.at);
  for (const change of wanted ? strays : []) store({ ...change, knew: undefined });
  withStorage((storage) => storage.setItem(`answered-${PREFIX}`, strays.at(-1)?.at ?? 0));
  loadChanges();
}
