// What does not change: which recordings these are, and what is missing from them or from the page.
/* exported renderHeading, axisUnixMs */

/**
 * The wall-clock time at 0 on the axis, if every recording has one.
 * @param {PageData} data
 */
function axisUnixMs({ recordings }) {
  const times = recordings.map(([, , , , , , unixMs]) => unixMs);
  return times.length && !times.includes(null) ? times[0] : null;
}

/** @param {PageData} data */
function factsOf(data) {
  const { recordings, filters, axis } = data;
  const unixMs = axisUnixMs(data);
  const facts = [
    unixMs !== null && formatWallTime(unixMs + axis.start / 1e6),
    formatDuration(axis.end - axis.start),
  ];
  if (recordings.length === 1) {
    const [[, file, , kernel, cpus]] = recordings;
    facts.push(cpus ? formatPlural(cpus, "CPU") : "", kernel ? `Linux ${kernel}` : "", file);
  } else {
    facts.push(formatPlural(recordings.length, "recording"));
  }
  if (filters.length) facts.push(`only ${filters.flat().join(" ")}`);
  return facts.filter(Boolean).join(" · ");
}

/**
 * @param {PageData} data
 * @returns {[headline: string, detail: string][]}
 */
function notesOf({ recordings, diagnostics, frames, prunedFrames, waits, allWaits }) {
  /** @type {[string, string][]} */
  const notes = [];
  const incomplete = recordings.filter(([, , , , , complete]) => !complete).map(([, file]) => file);
  const [[waitCount, waitTime]] = allWaits;
  const narrower = "An export with --cgroup, --from or --to shows a part in more detail.";
  if (incomplete.length) {
    notes.push(["Incomplete recording", `Cut short or damaged: ${incomplete.join(", ")}.`]);
  }
  for (const [name, count, detail] of diagnostics) {
    notes.push([`${name.replace(/_/g, " ")}: ${formatInteger(count)}`, detail]);
  }
  if (prunedFrames) {
    notes.push([`${formatInteger(prunedFrames)} of ${formatPlural(frames, "frame")} pruned`,
      `The lightest branches are merged into [pruned]; the frames shown are exact. ${narrower}`]);
  }
  if (waitCount > waits.length) {
    const kept = waits.reduce((sum, [, , , , , wait]) => sum + wait, 0);
    const share = formatShare(waitTime - kept, waitTime);
    notes.push([`${formatPlural(waitCount - waits.length, "wait")} pruned`,
      `The shortest are left out, which are ${share} of the time waited. ${narrower}`]);
  }
  return notes;
}

/** @param {PageData} data */
function renderHeading(data) {
  const hosts = [...new Set(data.recordings.map(([, file, host]) => host || file))];
  const title = hosts.length === 1 ? hosts[0] : formatPlural(hosts.length, "host");
  document.title = `${title} · cganalyze`;
  byId("title", HTMLElement).textContent = title;
  byId("facts", HTMLElement).textContent = factsOf(data);

  const notes = notesOf(data);
  byId("notes", HTMLElement).hidden = !notes.length;
  byId("notes-summary", HTMLElement).textContent = notes.map(([headline]) => headline).join(" · ");
  byId("notes-list", HTMLElement).append(...notes.map(([headline, detail]) => (
    element("li", "", element("b", "", headline), ` — ${detail}`))));
}
