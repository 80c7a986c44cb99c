// The histogram of all scores, its slider and the live count.

const BINS = 50;
const TALLEST = 2.5; // times the tallest bar after the first, where scores clipped to 0 can dwarf all others
const binOf = (score) => Math.min(BINS - 1, Math.floor((score * BINS) / 100));
const scored = images.filter((image) => image.score !== null);
let threshold = run.accept.threshold;

function buildHistogram(onChange) {
  const slider = byId("threshold");
  const move = (value) => {
    slider.value = threshold = value;
    onChange();
  };
  slider.value = threshold;
  slider.oninput = () => move(Math.round(slider.valueAsNumber * 2) / 2);
  byId("reset").onclick = () => move(run.accept.threshold);
}

function drawHistogram() {
  const bins = Array.from({ length: BINS }, () => ({ accepted: 0, near: 0, rejected: 0, all: 0 }));
  let accepted = 0;
  let dropped = 0;
  for (const image of scored) {
    const [bin, tab] = [bins[binOf(image.score)], tabOf(image, threshold)];
    bin[tab]++;
    bin.all++;
    accepted += tab === "accepted";
    dropped += tab === "accepted" && isDropped(image);
  }
  const rest = Math.max(1, ...bins.slice(1).map((bin) => bin.all));
  const top = bins[0].all > TALLEST * rest ? rest * 1.15 : Math.max(rest, bins[0].all);
  const bars = bins.map((bin, index) => {
    const title = `${(index * 100) / BINS} to ${((index + 1) * 100) / BINS}: ${counted(bin.all, "image")}`;
    const parts = ["accepted", "near", "rejected"].map((tab) => element(`i.${tab}`, { style: { flex: bin[tab] } }));
    const height = bin.all ? `max(2px, ${Math.min(100, (100 * bin.all) / top)}%)` : 0;
    const cutShort = bin.all > top && element("small", {}, `↑ ${number(bin.all)}`);
    return element("div.bin", { title, style: { height } }, parts, cutShort);
  });
  const marker = element("div.marker", { style: { left: `${threshold}%` } }, element("b", {}, String(threshold)));
  byId("histogram").replaceChildren(...bars, marker);

  const moved = threshold !== run.accept.threshold;
  const share = ((100 * accepted) / images.length).toFixed(1);
  byId("count").textContent = number(accepted);
  byId("count-of").textContent =
    `of ${counted(images.length, "image")} ${moved ? "would be " : ""}accepted (${share}%)` +
    (dropped ? `, ${number(dropped)} of them dropped` : "");
  const toUse = run.repeating.length ? "The command below changes that." : "It follows its source run.";
  byId("threshold-note").textContent = moved
    ? `A preview: the run keeps ${run.accept.threshold}. ${toUse}`
    : "Scores of all images. Drag the threshold to try another.";
  const again =
    moved && run.repeating.length && command(...run.repeating, "--out", runFolder(), "--threshold", threshold);
  byId("threshold-command").textContent = again || "";
  byId("reset").hidden = !moved;
}
