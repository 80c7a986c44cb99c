// A photo under the outlines and numbers of its regions, as they are dropped and joined.

// Each region is stroked inside itself, so that both colours show along a boundary, but not where it joins another.
function outlinesSvg({ size, paths }, targets, highlighted) {
  const use = (index, style = "") => `<use href="#p${index}" ${style}/>`;
  const members = (target) => [...targets.keys()].filter((index) => targets[index] === target);
  const all = 'width="100%" height="100%"';
  const lines = targets.map((target, index) => {
    const colour = colourOf(target);
    const joined = members(target).filter((other) => other !== index);
    const seams = joined.map((other) => use(other, 'class="seam" stroke="#000"')).join("");
    const line = use(index, `class="line" clip-path="url(#c${index})" fill="${colour}" stroke="${colour}"`);
    if (!target) return "";
    if (!seams) return line;
    return `<mask id="m${index}"><rect ${all} fill="#fff"/>${seams}</mask><g mask="url(#m${index})">${line}</g>`;
  });
  const lit = members(highlighted).map((index) => use(index, 'stroke="#000" stroke-width="1.5"'));
  const dim = `<mask id="lit"><rect ${all} fill="#fff"/>${lit.join("")}</mask><rect ${all} fill="#000b" mask="url(#lit)"/>`;
  const gap = `${400 / size[0]}vw`; // neighbours are traced up to two pixels of the label map apart
  return `<svg xmlns="http://www.w3.org/2000/svg"><style>path{vector-effect:non-scaling-stroke}
    use{stroke-linejoin:round}.line{fill-opacity:.06;stroke-width:2.6}.seam{stroke-width:calc(4px + ${gap})}
    @media(min-width:300px){.line{stroke-width:4}.seam{stroke-width:calc(6px + ${gap})}}</style>
    <svg viewBox="0 0 ${size.join(" ")}" preserveAspectRatio="none" fill-rule="evenodd" clip-rule="evenodd">
    ${paths.map((path, index) => `<clipPath id="c${index}"><path id="p${index}" d="${path}"/></clipPath>`).join("")}
    ${lines.join("")}${highlighted ? dim : ""}</svg></svg>`;
}

const nearTheWindow = new IntersectionObserver(
  (entries) => {
    for (const { target, isIntersecting } of entries) {
      if (isIntersecting) target.draw();
      if (isIntersecting || !target.isConnected) nearTheWindow.unobserve(target);
    }
  },
  { rootMargin: "250px" },
);

// `highlight(label)` dims the other regions, and `highlight()` none. `regroup(targets)` tries other regions.
function photoOf(image, loading = "eager") {
  const stem = `${run.folder}/${image.picture}`;
  const photo = element("img", { loading, src: `${stem}.jpg`, alt: `Photo ${image.id}` });
  const over = element("div.outlines");
  const lines = element("img", { alt: "" });
  let targets = valueOf(image, REGIONS) ?? asMined(image, REGIONS);
  let highlighted;
  const draw = async () => {
    const outlines = await load(`${stem}.js`).catch(() => null);
    if (!outlines) return;
    lines.src = `data:image/svg+xml,${encodeURIComponent(outlinesSvg(outlines, targets, highlighted))}`;
    const badges = outlines.numbers.map((place, index) => {
      const badge = place && targets[index] && numberBadge(targets[index]);
      if (badge) Object.assign(badge.style, { left: `${100 * place[0]}%`, top: `${100 * place[1]}%` });
      return badge;
    });
    over.replaceChildren(lines, ...badges.filter(Boolean));
  };
  if (loading === "lazy") nearTheWindow.observe(Object.assign(over, { draw }));
  else draw();
  const frame = element("div", { style: { "--ratio": image.size[0] / image.size[1] } }, photo, over);
  return Object.assign(element("div.photo", {}, frame), {
    highlight: (label) => draw((highlighted = label)),
    regroup: (others) => draw((targets = others)),
  });
}
