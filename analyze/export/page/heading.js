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
  const { recordings, filters, slices, comparison } = data;
  const unixMs = axisUnixMs(data);
  const startOf = (/** @type {number} */ slice) => (unixMs === null
    ? `${formatSeconds(slices[slice][0])} s` : formatWallTime(unixMs + slices[slice][0] / 1e6));
  const facts = comparison
    ? ["before", "after"].map((side, slice) => (
      `${side}: ${formatDuration(comparison[slice])} from ${startOf(slice)}`))
    : [unixMs !== null && startOf(0),
      formatDuration(slices.reduce((sum, [start, end]) => sum + end - start, 0))];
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
function notesOf(data) {
  const { recordings, diagnostics, frames, prunedFrames, prunedStacks, waits, allWaits } = data;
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
      `The lightest branches are merged into [pruned]. ${narrower}`]);
  }
  if (prunedStacks) {
    notes.push([`${formatPlural(prunedStacks, "stack")} pruned whole`,
      "They are in [pruned] at the top, so a frame may weigh more than it shows. "
      + `The totals of cgroups are exact. ${narrower}`]);
  }
  if (data.slicesPerRun > 1) {
    notes.push([`Stacks are kept per ${formatPlural(data.slicesPerRun, "slice")}`,
      `For a finer range they are prorated, and marked ≈. The timeline is exact. ${narrower}`]);
  }
  if (waitCount > waits.length) {
    const kept = waits.reduce((sum, [, , , , , wait]) => sum + wait, 0);
    const share = formatShare(waitTime - kept, waitTime);
    notes.push([`${formatPlural(waitCount - waits.length, "wait")} pruned`,
      `The shortest are left out, which are ${share} of the time waited. `
      + `Sums that may lack some are marked ≥. ${narrower}`]);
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
