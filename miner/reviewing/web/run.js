"use strict";
// The run's data, and what the other scripts share. Text reaches the page only through `element` and `textContent`.

const byId = (id) => document.getElementById(id);
const run = JSON.parse(byId("data").textContent);
const { images } = run;
images.forEach((image, index) => {
  image.index = index;
  image.tags ??= [];
  image.regions ??= [];
  image.regions.forEach((region, index) => (region.label = index + 1));
});

const imagesById = new Map(images.map((image) => [image.id, image]));
const [DROPPED, ACCEPTED, REGIONS] = ["dropped", "accepted", "regions"]; // any other subject is a region's label

const same = (one, other) => JSON.stringify(one ?? null) === JSON.stringify(other ?? null);
const number = (count) => count.toLocaleString("en");
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const inWords = (name) => name.replaceAll("_", " ");
const sentence = (parts) => `Texture of ${parts.join(", ")}`;
const colourOf = (label) => run.colours[(label - 1) % run.colours.length];

function element(selector, { style = {}, ...properties } = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const made = Object.assign(document.createElement(tag), properties);
  made.classList.add(...classes.filter(Boolean));
  for (const [name, value] of Object.entries(style)) made.style.setProperty(name, value);
  made.append(...children.flat().filter(Boolean));
  return made;
}

// Where the miner would put an image if this were the threshold.
function tabOf(image, threshold) {
  if (image.score === null) return "rejected";
  if (isTakenIn(image)) return "accepted";
  if (image.score >= threshold && image.n_regions >= run.accept.least_regions) return "accepted";
  return image.score >= threshold - run.accept.near_miss ? "near" : "rejected";
}

// Terms and outlines come as scripts, each of which calls `receive`.
const loads = new Map();
const receive = (data) => document.currentScript.resolve(data);

function load(src) {
  const start = (resolve, onerror) => document.head.append(element("script", { src, resolve, onerror }));
  if (!loads.has(src)) loads.set(src, new Promise(start));
  return loads.get(src);
}

async function explanationOf(image) {
  const explanations = await load(run.termFiles[Math.floor(image.index / run.termsInAFile)]);
  return explanations[image.index % run.termsInAFile];
}
