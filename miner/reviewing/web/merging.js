// The three-way merge of `merging.py`, so that the page shows what `--apply` will do.

// Each field from the side that changed it. Where both did, mine is taken and they clash.
function mergeFields(base, mine, theirs) {
  const value = mine.map((my, at) => (my === base?.[at] ? theirs[at] : my));
  return { value, clash: mine.some((my, at) => new Set([base?.[at], my, theirs[at]]).size === 3) };
}

// The value if the change has its way, and whether that would overwrite what the reviewer did not see.
function merge(change, theirs, times, asMined) {
  const mine = change.value;
  const overtaken = times.some((at) => at >= change.at);
  if (same(mine, theirs)) return { value: theirs, clash: false };
  if (typeof mine === "boolean") return { value: mine, clash: overtaken };
  const lastShared = change.earlier.findLast(({ at }) => times.includes(at));
  const base = lastShared ? lastShared.value : change.was;
  if (same(mine, base)) return { value: theirs, clash: false };
  if (same(theirs, base)) return { value: mine, clash: overtaken && !lastShared };
  if (!(mine ?? asMined) || !(theirs ?? asMined)) return { value: mine, clash: true };
  const fields = mergeFields(base ?? change.original ?? asMined, mine ?? asMined, theirs ?? asMined);
  const value = same(fields.value, asMined) ? null : fields.value;
  if (same(value, theirs)) return { value, clash: false };
  return problemWith(change.subject, value) ? { value: mine, clash: true } : { value, clash: fields.clash };
}
