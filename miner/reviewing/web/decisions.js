// Decisions that the run does not have yet. Each has its own entry in the browser's storage, so tabs can share them.

const WHOLE_SAMPLE = 0; // stands in for a label: its value is whether the sample is dropped
const PREFIX = `detecture:${run.key}:`;
const samples = new Map(images.filter(isSample).map((image) => [image.id, image]));
const appliedAt = new Map(run.times.map(([id, label, at]) => [`${label}:${id}`, Date.parse(at)]));
const changes = new Map(); // image -> label -> { id, digest, label, value, at, savedAt }
let latest = [...appliedAt.values()].reduce((one, other) => Math.max(one, other), 0);
let storageWorks = true;

const same = (one, other) => JSON.stringify(one) === JSON.stringify(other);
const keyOf = ({ id, digest, label }) => `${PREFIX}${digest}:${label}:${id}`;
const allChanges = () => [...changes.values()].flatMap((ofImage) => [...ofImage.values()]);
const unsavedChanges = () => allChanges().filter((change) => change.savedAt !== change.at);

function valueInRun(image, label) {
  return label === WHOLE_SAMPLE ? Boolean(image.dropped) : (image.regions[label - 1].edit ?? null);
}

function valueOf(image, label) {
  const change = changes.get(image)?.get(label);
  return change ? change.value : valueInRun(image, label);
}

const isDropped = (image) => valueOf(image, WHOLE_SAMPLE);
const editOf = (image, region) => valueOf(image, region.label);
const partsOf = (image, region) => editOf(image, region) ?? region.parts ?? null;
const isEdited = (image) => image.regions.some((region) => editOf(image, region));
const isUnapplied = (image) => changes.get(image)?.size > 0;
const isPending = (image) =>
  run.expectsDescriptions && isSample(image) && !image.regions.every((region) => partsOf(image, region));

function withStorage(action) {
  try {
    action(localStorage);
  } catch {
    storageWorks = false; // full, or switched off
  }
}

function hold(image, change) {
  changes.set(image, (changes.get(image) ?? new Map()).set(change.label, change));
  latest = Math.max(latest, change.at);
}

const store = (change) => withStorage((storage) => storage.setItem(keyOf(change), JSON.stringify(change)));

function decide(image, label, value) {
  if (same(value, valueOf(image, label))) return;
  const earlier = changes.get(image)?.get(label);
  // Later than all that this page has seen, whatever the clocks of other machines said.
  const at = Math.max(Date.now(), latest + 1);
  const change = { id: image.id, digest: image.digest, label, value, at, savedAt: earlier?.savedAt };
  // Once it has been saved it may have been applied, so taking it back is a decision too.
  if (same(value, valueInRun(image, label)) && !change.savedAt) {
    changes.get(image).delete(label);
    withStorage((storage) => storage.removeItem(keyOf(change)));
  } else {
    hold(image, change);
    store(change);
  }
}

function loadChanges() {
  if (!storageWorks) return;
  withStorage((storage) => {
    const keys = Object.keys(storage).filter((key) => key.startsWith(PREFIX));
    // Saved ones stay: a newer page in another tab may have cleared them as applied, which this one cannot know.
    for (const { id, label, savedAt } of allChanges()) if (!savedAt) changes.get(samples.get(id)).delete(label);
    for (const key of keys) {
      const change = JSON.parse(storage.getItem(key));
      const image = samples.get(change.id);
      if (image?.digest !== change.digest) continue; // for another run with the same settings
      if (change.at <= appliedAt.get(`${change.label}:${change.id}`)) storage.removeItem(key);
      else hold(image, change);
    }
  });
}

function decisionsFile() {
  const file = { format_version: 1, run: run.name, run_key: run.key, drops: [], edits: [] };
  for (const { id, digest, label, value, at } of allChanges().sort((one, other) => one.at - other.at)) {
    const change = { id, digest, at: new Date(at).toISOString() };
    if (label === WHOLE_SAMPLE) file.drops.push({ ...change, dropped: value });
    else {
      const description = value && { name: value[0], appearance: value[1], position: value[2] };
      file.edits.push({ ...change, label, description });
    }
  }
  return `${JSON.stringify(file, null, 2)}\n`;
}

function saveDecisions() {
  if (!allChanges().length) return;
  const stamp = new Date().toISOString().slice(0, 19).replace(/[-:]/g, "");
  const download = `${run.name.replace(/[^\w-]/g, "_")}-decisions-${stamp}.json`;
  const href = URL.createObjectURL(new Blob([decisionsFile()], { type: "application/json" }));
  element("a", { href, download }).click();
  for (const change of unsavedChanges()) store(Object.assign(change, { savedAt: change.at }));
  byId("command").textContent = `detecture-miner review ${runFolder()} --apply ~/Downloads/${download}`;
  byId("saved").showModal();
}

// Taken from the address, so that the page itself holds no path.
function runFolder() {
  const path = decodeURIComponent(location.pathname).match(/^(?:\/(?=\w:))?(.*)\/review\/index\.html$/)?.[1];
  const folder = location.protocol === "file:" && path?.endsWith(`/${run.name}`) ? path : "RUN";
  return /^[\w/:.-]+$/.test(folder) ? folder : `'${folder.replaceAll("'", "'\\''")}'`;
}
