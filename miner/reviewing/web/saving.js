// The file of decisions, and the commands that the page shows.

function decisionsFile() {
  const file = { format_version: 2, run: run.name, run_key: run.key, drops: [], accepts: [], regions: [], edits: [] };
  const time = (at) => new Date(at).toISOString();
  const named = (parts) => (parts ? { name: parts[0], appearance: parts[1], position: parts[2] } : null);
  for (const { id, digest, subject, value, at, was, earlier, original } of allChanges().sort((a, b) => a.at - b.at)) {
    const change = { id, digest, at: time(at) };
    const seen = (form) => ({
      was: form(was),
      earlier: earlier.map((one) => ({ at: time(one.at), value: form(one.value) })),
    });
    if (subject === DROPPED) file.drops.push({ ...change, dropped: value });
    else if (subject === ACCEPTED) file.accepts.push({ ...change, accepted: value });
    else if (subject === REGIONS) file.regions.push({ ...change, regions: value, ...seen((targets) => targets) });
    else
      file.edits.push({
        ...change,
        label: +subject,
        description: named(value),
        ...seen(named),
        original: named(original),
      });
  }
  return `${JSON.stringify(file, null, 2)}\n`;
}

function saveDecisions() {
  loadChanges();
  if (!allChanges().length) return;
  // To the millisecond: a browser renames a second file of one name, and the command would then apply the first.
  const stamp = new Date().toISOString().replace(/[-:.Z]/g, "");
  const download = `${run.name.replace(/[^\w-]/g, "_")}-decisions-${stamp}.json`;
  const href = URL.createObjectURL(new Blob([decisionsFile()], { type: "application/json" }));
  element("a", { href, download }).click();
  for (const change of unsavedChanges()) store(Object.assign(change, { saved: true }));
  byId("command").textContent = `${command("review", runFolder(), "--apply")} ~/Downloads/${download}`;
  byId("saved").showModal();
}

// Taken from the address, so that the page itself holds no path. Elsewhere it is the place that `mine` would choose.
function pathOf(relative) {
  if (location.protocol !== "file:" || !location.pathname.endsWith("/review/index.html")) return null;
  return decodeURIComponent(new URL(`../${relative}`, location).pathname).replace(/^\/(?=\w:)|\/$/g, "");
}

const runFolder = () => pathOf("") ?? `runs/${run.name}`;

function command(...words) {
  const program = run.program.startsWith("../") ? (pathOf(run.program) ?? "detecture-miner") : run.program;
  const quote = /^\w:/.test(runFolder()) ? (word) => `"${word}"` : (word) => `'${word.replaceAll("'", "'\\''")}'`;
  const quoted = (word) => (/^[\w/:.-]+$/.test(word) ? word : quote(word));
  return [program, ...words].map(String).map(quoted).join(" ");
}
