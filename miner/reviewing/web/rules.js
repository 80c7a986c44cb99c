// What a reviewer may decide: `rules.py`, line for line, with the classes of characters that Python gave in `rules`.

const PARTS = ["name", "appearance", "position"];
// Python's case-blind patterns also take ſ for s, and İ and ı for i.
const anyCase = (text) =>
  text.replace(/[a-z]/g, (one) => `[${one}${one.toUpperCase()}${{ s: "ſ", i: "İı" }[one] ?? ""}]`);
const pattern = (source, flags = "") => new RegExp(source, `u${flags}`);
const SPACES = pattern(`[${rules.space}]+`, "g");
const ALNUM = pattern(`[${rules.alnum}]`);
const UNPRINTABLE = pattern(`[^${rules.printable}]`);
const OPENING = pattern(`^${anyCase("texture of")}(?![_${rules.alnum}]) *`);
const NOT_A_DESCRIPTION = pattern(
  `(?<![_${rules.alnum}])${anyCase("region")} #?[${rules.digit}]|\\[${anyCase("seg")}\\]|<\\|`,
);
const folded = (text) => [...text].map((one) => rules.folds[one] ?? one).join("");

function tidied(parts) {
  const [name, ...rest] = parts.map((part) => part.replace(SPACES, " ").replace(/^[ .,;]+|[ .,;]+$/g, ""));
  const again = [name.replace(OPENING, ""), ...rest];
  return same(again, parts) ? parts : tidied(again);
}

function problemWith(subject, value) {
  if (!Array.isArray(value)) return null;
  if (subject === REGIONS) {
    const astray = value.findIndex((target) => target && value[target - 1] !== target);
    if (astray >= 0) return `Region ${astray + 1} joins region ${value[astray]}, which does not stay.`;
    return value.some(Boolean) ? null : "No region is left. Drop the sample instead.";
  }
  const text = sentence(value);
  const empty = value.findIndex((part) => !ALNUM.test(part));
  if (empty >= 0) return `Region ${subject} has no ${PARTS[empty]}.`;
  if (text.split(" ").length > rules.words || [...text].length > rules.characters)
    return `Region ${subject}'s description is over ${rules.words} words or ${rules.characters} characters.`;
  if (NOT_A_DESCRIPTION.test(text))
    return `Region ${subject}'s description must not name a region's number or hold a model's token.`;
  const [odd] = text.match(UNPRINTABLE) ?? [];
  const code = odd?.codePointAt(0).toString(16).toUpperCase().padStart(4, "0");
  return odd ? `Region ${subject}'s description holds an invisible or unknown character (U+${code}).` : null;
}

// `values` has the edits by label, and the regions that are dropped or joined.
function twins(asMined, values) {
  const seen = new Map();
  for (const [index, mined] of asMined.entries()) {
    const label = index + 1;
    const parts = values[label] ?? mined;
    if (!parts || (values[REGIONS] && values[REGIONS][index] !== label)) continue;
    const text = folded(sentence(parts));
    const twin = seen.get(text);
    if (!twin) seen.set(text, label);
    else if (values[twin] || values[label]) return `Regions ${twin} and ${label} have the same description.`;
  }
  return null;
}
