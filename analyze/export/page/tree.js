// The cgroup tree. Only the rows of open groups exist, and a long list of children comes in parts.
/* exported TreeView */

const CHILDREN_AT_ONCE = 100;
const ROWS_AT_START = 32;

/** @typedef {{group: Group, level: number, name: string, hidden?: number}} TreeRow */

class TreeView {
  /** @param {Page} page */
  constructor(page) {
    this.page = page;
    this.list = byId("tree", HTMLElement);
    this.search = byId("cgroup-search", HTMLInputElement);
    /** @type {Map<Group, number>} How many children each open group shows. */
    this.open = new Map();
    /** @type {TreeRow[]} One with `hidden` stands for that many more children of its group. */
    this.rows = [];
    /** The row that has the keyboard. */
    this.cursor = 0;

    this.search.addEventListener("input", () => this.render());
    onKeys(this.search, { ArrowDown: () => this.moveTo(0), Enter: () => this.activate(0) });
    onKeys(this.list, {
      "ArrowDown": () => this.moveTo(this.cursor + 1),
      "ArrowUp": () => this.moveTo(this.cursor - 1),
      "Home": () => this.moveTo(0),
      "End": () => this.moveTo(this.rows.length - 1),
      "ArrowRight": () => this.descend(),
      "ArrowLeft": () => this.ascend(),
      "Enter": () => this.activate(this.cursor),
      " ": () => this.activate(this.cursor),
      "Escape": () => page.choose({ group: page.hierarchy.all }),
    });
  }

  /** Opens the heaviest groups, as far as they fit on a screen. */
  openHeaviest() {
    let rows = 0;
    for (const group of [...this.page.hierarchy.groups].sort((a, b) => b.weight - a.weight)) {
      if (rows < ROWS_AT_START && group.children.length
        && (!group.parent || this.open.has(group.parent))) {
        this.open.set(group, CHILDREN_AT_ONCE);
        rows += group.children.length;
      }
    }
  }

  /**
   * Opens the way to a group, and scrolls the list to it.
   * @param {Group} group
   */
  reveal(group) {
    for (let at = group; at.parent; at = at.parent) {
      const needed = at.parent.children.indexOf(at) + 1;
      this.open.set(at.parent, Math.max(needed, this.open.get(at.parent) || CHILDREN_AT_ONCE));
    }
    this.render();
    const { list } = this;
    const item = list.querySelector("[aria-selected=true]");
    if (!(item instanceof HTMLElement)) return;
    const { offsetTop: top, offsetHeight: height } = item;
    if (top < list.scrollTop || top + height > list.scrollTop + list.clientHeight) {
      list.scrollTop = top - list.clientHeight / 2;
    }
  }

  /**
   * @param {Group} group
   * @param {number} level
   * @returns {TreeRow[]}
   */
  rowsFrom(group, level) {
    const shown = this.open.get(group) || 0;
    const below = group.children.slice(0, shown)
      .flatMap((child) => this.rowsFrom(child, level + 1));
    const hidden = shown && group.children.length - shown;
    if (hidden > 0) {
      below.push({ group, level: level + 1, name: `${formatInteger(hidden)} more…`, hidden });
    }
    // The name of a pod need not be repeated in those of its containers.
    const context = group.parent ? `${group.parent.name}/` : "";
    const name = group.name.startsWith(context) ? group.name.slice(context.length) : group.name;
    return [{ group, level, name }, ...below];
  }

  /** @param {string} wanted */
  rowsMatching(wanted) {
    return this.page.hierarchy.groups
      .filter((group) => `${group.id} ${group.label}`.toLowerCase().includes(wanted))
      .sort((a, b) => b.weight - a.weight)
      .slice(0, CHILDREN_AT_ONCE)
      .map((group) => ({ group, level: 0, name: group.label }));
  }

  get wanted() {
    return this.search.value.trim().toLowerCase();
  }

  render() {
    const hadFocus = this.list.contains(document.activeElement);
    this.rows = this.wanted
      ? this.rowsMatching(this.wanted)
      : this.page.hierarchy.tops.flatMap((top) => this.rowsFrom(top, 0));
    this.cursor = clamp(this.cursor, 0, this.rows.length - 1);
    this.list.replaceChildren(...this.rows.map((row, index) => this.renderRow(row, index)));
    if (!this.rows.length) this.list.append(element("p", "bar quiet", "No cgroup matches."));
    if (hadFocus) this.moveTo(this.cursor);
  }

  /**
   * @param {TreeRow} row
   * @param {number} index
   */
  renderRow({ group, level, name, hidden }, index) {
    const { page } = this;
    const twisty = element("span", "twisty");
    const item = element("div", "row", twisty, element("span", "name", name));
    item.classList.toggle("quiet", Boolean(hidden) || !group.weight);
    item.setAttribute("role", "treeitem");
    item.setAttribute("aria-level", String(level + 1));
    item.style.setProperty("--level", String(level));
    item.tabIndex = index === this.cursor ? 0 : -1;
    item.addEventListener("click", (click) => {
      this.cursor = index;
      if (click.target === twisty && item.hasAttribute("aria-expanded")) this.toggle(group);
      else this.activate(index);
    });
    if (hidden) return item;

    const { whole } = page.hierarchy;
    const after = group.weight - group.before;
    const [weight, share] = page.profile.data.comparison
      ? [after, formatChange(group.before, after)]
      : [group.weight, formatShare(group.weight, whole)];
    item.title = group.id;
    item.setAttribute("aria-selected", String(group === page.choice.group));
    item.append(element("span", "number", page.format(weight)),
      element("span", "number quiet", share));
    if (whole) item.style.setProperty("--width", `${100 * group.weight / whole}%`);
    if (group.children.length && !this.wanted) {
      item.setAttribute("aria-expanded", String(this.open.has(group)));
    }
    const colour = !page.profile.data.comparison && page.timeline.colourOf(group);
    if (colour) twisty.append(colourDot(colour));
    return item;
  }

  /** @param {number} index */
  moveTo(index) {
    if (!this.rows.length) return;
    const items = /** @type {HTMLCollectionOf<HTMLElement>} */ (this.list.children);
    items[this.cursor].tabIndex = -1;
    this.cursor = clamp(index, 0, this.rows.length - 1);
    items[this.cursor].tabIndex = 0;
    items[this.cursor].focus();
  }

  /** @param {number} index */
  activate(index) {
    if (!this.rows.length) return;
    const { group, hidden } = this.rows[index];
    if (hidden) {
      this.open.set(group, group.children.length - hidden + CHILDREN_AT_ONCE);
      this.render();
    } else {
      this.page.choose({ group });
    }
  }

  /** @param {Group} group */
  toggle(group) {
    if (!this.open.delete(group)) this.open.set(group, CHILDREN_AT_ONCE);
    this.render();
  }

  descend() {
    const { group, hidden } = this.rows[this.cursor];
    if (hidden || !group.children.length) return;
    if (this.open.has(group)) this.moveTo(this.cursor + 1);
    else this.toggle(group);
  }

  ascend() {
    const { group, hidden } = this.rows[this.cursor];
    const parent = this.rows.findIndex((row) => row.group === (hidden ? group : group.parent));
    if (!hidden && this.open.has(group)) this.toggle(group);
    else if (parent >= 0) this.moveTo(parent);
  }
}
