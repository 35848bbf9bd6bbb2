// The tables under the flame graph.
/* exported renderFunctions, renderWaits, renderWhy */

const TABLE_ROWS = 50;
const C_LIBRARY = /\/(libc[.-]|libpthread[.-]|ld-musl|ld-linux)[^/]*$/;

/** @type {Record<string, string>} */
const WAIT_CAUSES = {
  quota: "its own CPU quota",
  self: "its own threads",
  wakeup: "waking on an idle CPU",
  neighbour: "an unknown neighbour",
};

/**
 * @param {number} share From 0 to 1.
 * @param {(Node | string)[]} names
 * @param {string[]} numbers
 */
function tableRow(share, names, numbers) {
  const row = element("tr", "", ...names.map((name) => element("td", "", name)),
    ...numbers.map((number) => element("td", "number", number)));
  row.style.setProperty("--width", `${100 * share}%`);
  return row;
}

/**
 * Long tables come in parts.
 * @template Item
 * @param {string} id Of the table's body.
 * @param {Item[]} items
 * @param {(item: Item) => HTMLElement} rowOf
 * @param {string} ifEmpty
 */
function fillTable(id, items, rowOf, ifEmpty, shown = TABLE_ROWS) {
  const body = byId(id, HTMLTableSectionElement);
  const left = items.length - shown;
  body.replaceChildren(...items.slice(0, shown).map(rowOf));
  if (items.length && left <= 0) return;
  const more = linkButton("", () => fillTable(id, items, rowOf, ifEmpty, 4 * shown),
    `${formatInteger(left)} more…`);
  const remark = element("td", "quiet", items.length ? more : ifEmpty);
  remark.colSpan = /** @type {HTMLTableElement} */ (body.parentElement).rows[0].cells.length;
  body.append(element("tr", "", remark));
}

/**
 * Every sleep ends in the kernel's scheduler, mostly by way of the C library. What tells sleeps
 * apart is the function that called those.
 * @param {Profile} profile
 * @param {number} end The node where the stack ends.
 */
function sleeperOf({ data: { names }, name, parent }, end) {
  let inLibrary = 0;
  for (let node = end; node && names[name[node]][1] !== "thread"; node = parent[node]) {
    const [, kind, dso] = names[name[node]];
    if (kind === "kernel") continue;
    if (!C_LIBRARY.test(dso || "")) return node;
    inLibrary = inLibrary || node;
  }
  return inLibrary || end;
}

/**
 * Where the stacks of the flame graph end, as far as it is zoomed in.
 * @param {Page} page
 */
function renderFunctions(page) {
  const { profile, weights, top, choice } = page;
  const { names, events, comparison } = profile.data;
  const isSleep = events[choice.event][0] === OFF_CPU;
  const ownerOf = (/** @type {number} */ node) => (isSleep ? sleeperOf(profile, node) : node);
  const { self, total } = profile.weighNames(top.only(weights.self), ownerOf);
  const before = profile.weighNames(top.only(weights.before), ownerOf).self;
  const ranks = comparison ? self.map((both, name) => Math.abs(both - 2 * before[name])) : self;
  const whole = top.parent ? top.total : page.base;
  const about = weights.isProrated ? "≈ " : "";

  const title = isSleep ? "Functions that slept" : "Hottest functions";
  const zoom = top.parent ? `, only in the zoom on ${names[top.name][0]}` : "";
  const headings = comparison ? ["Changed functions" + zoom, "Before", "After", "Change"]
    : [title + zoom, "Self", "Share", "With callees"];
  byId("functions-heading", HTMLElement).replaceChildren(...headings.map((text, column) => (
    element("th", column ? "number" : "", text))));

  const ranked = [...self.keys()].filter((name) => self[name]).sort((a, b) => ranks[b] - ranks[a]);
  fillTable("functions", ranked, (name) => {
    const [text, , dso] = names[name];
    const search = `/^${text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")}$/`;
    const link = linkButton(dso ? `${text}\n${dso}` : text, () => page.choose({ search }), text);
    const after = self[name] - before[name];
    return tableRow(ranks[name] / whole, [link], comparison
      ? [page.format(before[name]), page.format(after), formatChange(before[name], after)]
      : [about + page.format(self[name]), formatShare(self[name], whole),
        formatShare(total[name], whole)]);
  }, "No samples here.");
}

/** @typedef {{key: number, cause: string, other: ?number, wait: number, isCut: boolean}} Wait */

/**
 * The waits in the range, longest first. An interval that the range cuts counts in proportion.
 * @param {Page} page
 * @param {(key: number, other: ?number) => boolean} isWanted
 */
function sumWaits({ profile, hierarchy, choice }, isWanted) {
  const [from, to] = choice.range ? profile.timesOf(choice.range) : [-Infinity, Infinity];
  const idOf = (/** @type {?number} */ key) => {
    const group = key === null ? null : hierarchy.byKey.get(key);
    return group ? group.keys[0] : key;
  };
  /** @type {Map<string, Wait>} */
  const sums = new Map();
  for (const [key, cause, other, start, end, wait] of profile.data.waits) {
    if (!isWanted(key, other) || end <= from || start >= to) continue;
    const id = `${idOf(key)} ${cause} ${idOf(other)}`;
    const sum = sums.get(id) || { key, cause, other, wait: 0, isCut: false };
    const part = end > start ? (Math.min(end, to) - Math.max(start, from)) / (end - start) : 1;
    sum.wait += wait * part;
    sum.isCut = sum.isCut || part < 1;
    sums.set(id, sum);
  }
  return [...sums.values()].sort((a, b) => b.wait - a.wait);
}

/**
 * @param {Page} page
 * @param {number} key
 */
function cgroupLink(page, key) {
  const group = page.hierarchy.byKey.get(key);
  return group ? linkButton(group.id, () => page.choose({ group }), group.label)
    : page.hierarchy.labels.get(key) || "";
}

/** @param {Page} page */
function renderWaits(page) {
  const { keys, profile: { data } } = page;
  const isPruned = data.allWaits[0][0] > data.waits.length;
  const format = (/** @type {Wait[]} */ waits) => {
    const mark = waits.some(({ isCut }) => isCut) ? "≈ " : isPruned ? "≥ " : "";
    return mark + formatDuration(waits.reduce((sum, { wait }) => sum + wait, 0));
  };
  const tables = {
    waits: sumWaits(page, (key) => keys.has(key)),
    caused: sumWaits(page, (key, other) => !keys.has(key) && other !== null && keys.has(other)),
  };
  byId("caused-table", HTMLElement).hidden = !tables.caused.length;
  for (const [id, waits] of Object.entries(tables)) {
    byId(`${id}-total`, HTMLElement).textContent = format(waits);
    fillTable(id, waits, (row) => {
      const { key, cause, other, wait } = row;
      const culprit = cause === "neighbour" && other !== null ? cgroupLink(page, other)
        : element("span", "quiet", WAIT_CAUSES[cause] || cause);
      return tableRow(wait / waits[0].wait, [cgroupLink(page, key), culprit], [format([row])]);
    }, data.waits.length ? "No waits here." : "Not recorded; cgrec --waits records them.");
  }
}

/**
 * The rows of `report why` for the picked cgroups. What hurts comes first.
 * @param {Page} page
 */
function renderWhy(page) {
  const rows = page.profile.data.why.filter(([key]) => page.keys.has(key));
  const whole = rows.reduce((sum, [, , , time]) => sum + time, 0);
  byId("why-scope", HTMLElement).hidden = !page.choice.range;
  fillTable("why", rows, ([key, state, reason, time, culprit, symbol, isIdle]) => {
    const text = [state, reason, isIdle ? "idle" : ""].filter(Boolean).join(" · ");
    const row = tableRow(time / whole, [cgroupLink(page, key), text, culprit || "", symbol || ""],
      time ? [formatDuration(time), formatShare(time, whole)] : ["", ""]);
    row.classList.toggle("quiet", Boolean(isIdle));
    return row;
  }, "No thread time here.");
}
