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

const number = (count) => count.toLocaleString("en");
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const inWords = (name) => name.replaceAll("_", " ");
const sentence = (parts) => `Texture of ${parts.join(", ")}`;
const colourOf = (label) => run.colours[(label - 1) % run.colours.length];
const isSample = (image) => Boolean(image.picture) && !image.reason;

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
  if (image.score >= threshold && image.n_regions >= run.accept.least_regions) return "accepted";
  return image.score >= threshold - run.accept.near_miss ? "near" : "rejected";
}

// Terms come as scripts, since a page that is opened as a file cannot fetch its neighbours.
const termRequests = new Map();

function explanationOf(image) {
  const file = Math.floor(image.index / run.termsInAFile);
  if (!termRequests.has(file)) {
    const request = {};
    request.promise = new Promise((resolve, reject) => {
      request.resolve = resolve;
      document.head.append(element("script", { src: run.termFiles[file], onerror: reject }));
    });
    termRequests.set(file, request);
  }
  return termRequests.get(file).promise.then((explanations) => explanations[image.index % run.termsInAFile]);
}

function receiveTerms(file, explanations) {
  termRequests.get(file).resolve(explanations);
}
