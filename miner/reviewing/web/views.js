// An image as a card in the grid, and in full beside it.

const SUMS = { score: "Terms of the score", s_a: "Mask structure, s_a", s_geom: "Boundary geometry, s_geom" };
const openSums = new Set(["score"]);

const scoreBadge = (image) => element(`span.score.${tabOf(image, threshold)}`, {}, image.score?.toFixed(1) ?? "–");
const numberBadge = (label) => element("span.number", { style: { background: colourOf(label) } }, String(label));

const canBeDropped = (image) => isSample(image) || (isDropped(image) && Boolean(image.picture));

function flagsOf(image) {
  const flags = [
    isDropped(image) && element("span.danger", {}, "dropped"),
    image.withheld && element("span.danger", {}, "left out: its source was dropped or changed"),
    clashesOf(image).length && element("span.danger", {}, "conflict"),
    isTakenIn(image) && element("span.accepted", {}, "accepted by review"),
    isPending(image) && element("span.notable", {}, "pending"),
    isEdited(image) && element("span.edited", {}, "edited"),
    ...image.tags.map((tag) => element("span.notable", {}, inWords(tag))),
  ];
  return element("p.chips", {}, flags);
}

function shortReason(image) {
  const needed = run.accept.threshold;
  if (image.reason === "low_score") return `${(needed - image.score).toFixed(2)} short of ${needed}`;
  return image.reason ? inWords(image.reason) : !image.picture && counted(image.n_regions, "region");
}

function cardOf(image, onclick) {
  const lines = regionsOf(image).map((region) => {
    const parts = partsOf(image, region);
    const name = element("b", {}, parts?.[0] ?? region.className ?? `region ${region.label}`);
    return element("li", { style: { "--colour": colourOf(region.label) } }, name, parts && `, ${parts[1]}`);
  });
  const reason = shortReason(image);
  return element(
    `button.card.${isDropped(image) || image.withheld ? "dropped" : ""}`,
    { onclick, tabIndex: -1 },
    image.picture && photoOf(image, "lazy"),
    element(
      "div.heading",
      {},
      element("span.id", { title: image.id }, element("bdi", {}, image.id)),
      scoreBadge(image),
    ),
    reason && element("p.reason", {}, reason),
    element("ul", {}, lines),
    flagsOf(image),
  );
}

function regionRow(image, region, photo) {
  const [parts, edited, target] = [partsOf(image, region), editOf(image, region), targetOf(image, region)];
  if (target !== region.label) {
    const fate = [region.className, target ? `joined to region ${target}` : "dropped"].filter(Boolean).join(": ");
    return element("li.gone", {}, numberBadge(region.label), fate);
  }
  const area = image.regions.reduce((sum, one) => sum + (targetOf(image, one) === target ? one.area : 0), 0);
  const text = parts
    ? element("p.description", {}, "Texture of ", element("b", {}, parts[0]), `, ${parts[1]}, ${parts[2]}`)
    : isSample(image) && element("p.description.muted", {}, "No description yet");
  const facts = [
    region.className,
    `${(100 * area).toFixed(1)}% of the photo`,
    edited ? "edited" : region.annotator,
    ...["distinctness", "mixture"].map((name) => Number.isFinite(region[name]) && `${name} ${region[name].toFixed(2)}`),
  ];
  return element(
    "li",
    { onmouseenter: () => photo.highlight(region.label), onmouseleave: () => photo.highlight() },
    numberBadge(region.label),
    element("div", {}, text, element("p.facts", {}, facts.filter(Boolean).join(" · "))),
  );
}

function sumTable(name, [total, terms]) {
  const below = Math.max(0, ...terms.map((term) => -term[2]));
  const span = below + Math.max(0, ...terms.map((term) => term[2])) || 1;
  const rows = terms.map(([term, basis, points]) => {
    const left = `${(100 * (below + Math.min(0, points))) / span}%`;
    const width = `${(100 * Math.abs(points)) / span}%`;
    const bar = element(points < 0 ? "i.loss" : "i", { style: { left, width } });
    const signed = `${points < 0 ? "−" : points > 0 ? "+" : ""}${Math.abs(points).toFixed(2)}`;
    const cells = [element("th", {}, term), element("td.basis", {}, basis), element("td.bar", {}, bar)];
    return element(`tr.${points ? "" : "muted"}`, {}, cells, element("td.points", {}, signed));
  });
  const summary = element("summary", {}, SUMS[name], element("span", {}, total.toFixed(2)));
  const ontoggle = ({ target }) => (target.open ? openSums.add(name) : openSums.delete(name));
  return element("details", { open: openSums.has(name), ontoggle }, summary, element("table", {}, rows));
}

function explanationView(image) {
  const view = element("div.explanation");
  const fill = ({ verdict, sums }) => {
    const tables = Object.keys(SUMS).flatMap((name) => (sums[name] ? [sumTable(name, sums[name])] : []));
    view.append(element(`p.verdict.${tabOf(image, run.accept.threshold)}`, {}, verdict), ...tables);
  };
  explanationOf(image).then(fill, () => view.append(`The terms are missing: keep ${run.folder}/ beside this page.`));
  return view;
}

function detailOf(image, actions) {
  const button = (selector, text, onclick, key) => element(selector, { onclick }, text, key && element("kbd", {}, key));
  const photo = image.picture && photoOf(image);
  const noPhoto = run.scoreOnly ? "This run holds scores only." : "Photos are kept for samples and near misses only.";
  const steps = [
    button("button", "Back", actions.close),
    button("button", "Previous", () => actions.step(-1)),
    button("button", "Next", () => actions.step(1)),
  ];
  const buttons = [
    isNearMiss(image) && button("button.accept", isTakenIn(image) ? "Unaccept" : "Accept", actions.accept, "a"),
    canBeDropped(image) && button("button.drop", isDropped(image) ? "Restore" : "Drop", actions.drop, "d"),
    isSample(image) && button("button.edit", "Edit regions", actions.edit, "e"),
    button("button", "Outlines", actions.outlines, "o"),
    button("button.enlarge", "Zoom", actions.enlarge, "z"),
  ];
  const words = [
    image.base && element("p.facts", {}, `A variant of ${image.base}`),
    photo && element("div.actions", {}, buttons),
    flagsOf(image),
    image.problem && element("p.verdict.near", {}, `Describing it failed: ${image.problem}`),
    element(
      "ul.regions",
      {},
      image.regions.map((region) => regionRow(image, region, photo)),
    ),
  ];
  const sample = [
    element("div.steps", {}, steps),
    element("div.heading", {}, element("h2", {}, image.id), scoreBadge(image)),
    photo ? Object.assign(photo, { onclick: actions.enlarge }) : element("p.facts", {}, noPhoto),
    element("div.words", {}, words),
  ];
  return [element("div.sample", {}, sample), explanationView(image)];
}
