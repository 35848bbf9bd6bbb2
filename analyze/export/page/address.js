// The reader's choice, as the fragment of the page's address.
/* exported addressOf, choiceInAddress */

/** @param {Page} page */
function addressOf({ choice, profile, hierarchy }) {
  const { event, group, range, zoom, search, mergesThreads, isBottomUp } = choice;
  const [from, to] = range ? profile.timesOf(range).map(formatSeconds) : ["", ""];
  const values = {
    event: event ? profile.data.events[event][0] : "",
    cgroup: group === hierarchy.all ? "" : group.id,
    from,
    to,
    threads: mergesThreads ? "merged" : "",
    view: isBottomUp ? "bottom-up" : "",
    zoom: zoom.join("."),
    search,
  };
  return `#${new URLSearchParams(Object.entries(values).filter(([, value]) => value))}`;
}

/**
 * The slices that lie mostly between two times.
 * @param {Profile} profile
 * @param {URLSearchParams} values
 * @returns {?Slices}
 */
function rangeInAddress({ data: { slices } }, values) {
  const from = Number(values.get("from") ?? -Infinity) * SECOND;
  const to = Number(values.get("to") ?? Infinity) * SECOND;
  const inside = [...slices.keys()].filter((slice) => {
    const middle = (slices[slice][0] + slices[slice][1]) / 2;
    return middle >= from && middle < to;
  });
  return inside.length ? [inside[0], inside[0] + inside.length] : null;
}

/**
 * @param {Profile} profile
 * @param {Hierarchy} hierarchy
 * @returns {{choice: Choice, unknown: string[]}} `unknown` has the parts that name nothing here.
 */
function choiceInAddress(profile, hierarchy) {
  const values = new URLSearchParams(location.hash.slice(1));
  const { events, names } = profile.data;
  const event = events.findIndex(([name]) => name === values.get("event"));
  const group = hierarchy.byId.get(values.get("cgroup") || "");
  const range = values.has("from") || values.has("to") ? rangeInAddress(profile, values) : null;
  const zoom = (values.get("zoom") || "").split(".").filter(Boolean).map(Number);
  /** @type {Record<string, unknown>} */
  const understood = {
    event: event >= 0,
    cgroup: group,
    from: range,
    to: range,
    threads: values.get("threads") === "merged",
    view: values.get("view") === "bottom-up",
    zoom: zoom.every((name) => name in names),
    search: true,
  };
  const known = Object.keys(understood).filter((name) => understood[name]);
  return {
    choice: {
      event: Math.max(event, 0),
      group: group || hierarchy.all,
      range,
      mergesThreads: known.includes("threads"),
      isBottomUp: known.includes("view"),
      zoom: known.includes("zoom") ? zoom : [],
      search: values.get("search") || "",
    },
    unknown: [...values].filter(([name]) => !known.includes(name)).map((pair) => pair.join("=")),
  };
}
