// The two tables under the flame graph.
/* exported renderFunctions, renderWaits */

const TABLE_ROWS = 50;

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
 * @template Item
 * @param {string} id Of the table's body.
 * @param {Item[]} items
 * @param {(item: Item) => HTMLElement} rowOf
 * @param {string} ifEmpty
 */
function fillTable(id, items, rowOf, ifEmpty) {
  const body = byId(id, HTMLTableSectionElement);
  const left = items.length - TABLE_ROWS;
  body.replaceChildren(...items.slice(0, TABLE_ROWS).map(rowOf));
  if (items.length && left <= 0) return;
  const text = items.length ? `and ${formatInteger(left)} smaller` : ifEmpty;
  const remark = element("td", "quiet", text);
  remark.colSpan = /** @type {HTMLTableElement} */ (body.parentElement).rows[0].cells.length;
  body.append(element("tr", "", remark));
}

/**
 * Where the stacks of the flame graph end, as far as it is zoomed in.
 * @param {Page} page
 */
function renderFunctions(page) {
  const { profile, weights, top } = page;
  const { self, total } = profile.weighNames(weights, top);
  const whole = weights.total[top];
  const names = [...self.keys()].filter((name) => self[name]).sort((a, b) => self[b] - self[a]);
  fillTable("functions", names, (name) => {
    const [text, , dso] = profile.data.names[name];
    const search = `/^${text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")}$/`;
    const link = linkButton(dso ? `${text}\n${dso}` : text, () => page.choose({ search }), text);
    return tableRow(self[name] / whole, [link],
      [page.format(self[name]), formatShare(self[name], whole), formatShare(total[name], whole)]);
  }, "No samples here.");
}

/**
 * The waits that the chosen group suffered or caused, longest first. An interval that the range
 * cuts counts in proportion.
 * @param {Page} page
 */
function sumWaits({ profile, hierarchy, choice, keys }) {
  const [from, to] = choice.range
    ? choice.range.map((slice) => profile.timeOf(slice)) : [-Infinity, Infinity];
  const idOf = (/** @type {?number} */ key) => {
    const group = key === null ? null : hierarchy.byKey.get(key);
    return group ? group.keys[0] : key;
  };
  /** @type {Map<string, {key: number, cause: string, other: ?number, wait: number}>} */
  const sums = new Map();
  for (const [key, cause, other, start, end, wait] of profile.data.waits) {
    const isInvolved = keys.has(key) || (other !== null && keys.has(other));
    if (!isInvolved || end <= from || start >= to) continue;
    const id = `${idOf(key)} ${cause} ${idOf(other)}`;
    const sum = sums.get(id) || { key, cause, other, wait: 0 };
    const overlap = Math.min(end, to) - Math.max(start, from);
    sum.wait += end > start ? wait * overlap / (end - start) : wait;
    sums.set(id, sum);
  }
  return [...sums.values()].sort((a, b) => b.wait - a.wait);
}

/** @param {Page} page */
function renderWaits(page) {
  const { hierarchy } = page;
  const waits = sumWaits(page);
  const nameOf = (/** @type {number} */ key) => {
    const group = hierarchy.byKey.get(key);
    return group ? linkButton(group.id, () => page.choose({ group }), group.label)
      : hierarchy.labels.get(key) || "";
  };
  fillTable("waits", waits, ({ key, cause, other, wait }) => {
    const isNamed = cause === "neighbour" && other !== null;
    const culprit = isNamed ? nameOf(other) : element("span", "quiet", WAIT_CAUSES[cause] || cause);
    return tableRow(wait / waits[0].wait, [nameOf(key), culprit], [formatDuration(wait)]);
  }, page.profile.data.waits.length ? "No waits here." : "None here; cgrec --waits records them.");
}
