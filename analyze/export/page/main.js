// The page's one piece of state, the reader's choice. Views change it through choose() and are
// drawn from it. It is kept in the address, so Back undoes a step and a link shows the same view.

/**
 * @typedef {object} Choice
 * @property {number} event
 * @property {Group} group
 * @property {?Slices} range
 * @property {number} zoom A node of the call tree.
 * @property {string} search
 */

class Page {
  /** @param {PageData} data */
  constructor(data) {
    if (!data.events.length) data.events.push(["no samples", "count", 1]);
    this.profile = new Profile(data);
    this.hierarchy = new Hierarchy(data);
    this.choice = this.choiceInAddress();
    /** @type {Partial<Choice>} What the views show. */
    this.shown = {};

    // What follows from the choice.
    /** @type {Set<number>} Of the cgroups in the group. */
    this.keys = new Set();
    this.weights = this.profile.weigh(0, null, this.keys);
    /** The node zoomed to or, if that has no samples now, its nearest ancestor that has. */
    this.top = 0;
    /** @type {?boolean[]} By name: whether the search finds it. */
    this.marked = null;

    this.events = byId("event", HTMLSelectElement);
    this.search = byId("search", HTMLInputElement);
    this.tree = new TreeView(this);
    this.timeline = new TimelineView(this);
    this.flame = new FlameView(this);
  }

  start() {
    renderHeading(this.profile.data);
    this.events.append(...this.profile.data.events.map(([name]) => new Option(name)));
    this.events.addEventListener("change", () => this.choose({ event: this.events.selectedIndex }));
    this.search.addEventListener("input", () => this.preview({ search: this.search.value }));
    this.search.addEventListener("change", () => this.choose({}));
    addEventListener("popstate", () => this.preview(this.choiceInAddress()));
    addEventListener("keydown", (key) => {
      if (key.key !== "/" || key.target instanceof HTMLInputElement) return;
      key.preventDefault();
      this.search.select();
    });

    const system = matchMedia("(prefers-color-scheme: dark)");
    const { dataset } = document.documentElement;
    const setTheme = (/** @type {boolean} */ isDark) => {
      dataset.theme = isDark ? "dark" : "light";
      this.timeline.draw();
      this.flame.draw();
    };
    system.addEventListener("change", () => setTheme(system.matches));
    byId("theme", HTMLElement).addEventListener("click", () => setTheme(dataset.theme !== "dark"));
    setTheme(system.matches);

    this.hierarchy.weigh(this.profile.runsIn(this.choice.event, this.choice.range));
    this.tree.openHeaviest();
    this.preview({});
  }

  /** @param {number} weight Of the chosen event. */
  format(weight) {
    return formatWeight(weight, this.profile.data.events[this.choice.event][1]);
  }

  /** @param {Partial<Choice>} change */
  choose(change) {
    this.preview(change);
    const address = `#${this.addressOfChoice()}`;
    if (address !== (location.hash || "#")) history.pushState(null, "", address);
  }

  /**
   * Shows a choice that is still being made, by a drag or by typing.
   * @param {Partial<Choice>} change
   */
  preview(change) {
    const { profile, choice, shown } = this;
    Object.assign(choice, change);
    if (!profile.isTimed(choice.event)) choice.range = null;
    const newEvent = choice.event !== shown.event;
    const newGroup = choice.group !== shown.group;
    const newRange = String(choice.range) !== String(shown.range);
    const newSamples = newEvent || newGroup || newRange;
    const newZoom = choice.zoom !== shown.zoom;
    const newSearch = choice.search !== shown.search;
    this.shown = { ...choice };

    if (newEvent || newRange) this.hierarchy.weigh(profile.runsIn(choice.event, choice.range));
    if (newGroup) {
      this.keys = new Set(choice.group.family().flatMap((group) => group.keys));
      this.tree.reveal(choice.group);
    }
    if (newEvent || newGroup) this.timeline.sum();
    if (newSamples) {
      this.weights = profile.weigh(choice.event, choice.range, this.keys);
      this.events.selectedIndex = choice.event;
      this.tree.render();
      this.timeline.render();
      renderWaits(this);
    }
    if (newSamples || newZoom) {
      this.top = choice.zoom;
      while (this.top && !this.weights.total[this.top]) this.top = profile.parent[this.top];
      renderFunctions(this);
    }
    if (newSearch) this.markNames();
    if (newSamples || newZoom || newSearch) this.flame.render();
  }

  markNames() {
    const { search } = this.choice;
    const matches = matcherFor(search.trim());
    if (this.search.value !== search) this.search.value = search;
    this.marked = search.trim()
      ? this.profile.data.names.map(([text, kind]) => kind !== "root" && matches(text)) : null;
  }

  addressOfChoice() {
    const { event, group, range, zoom, search } = this.choice;
    const values = {
      event: event ? this.profile.data.events[event][0] : "",
      cgroup: group === this.hierarchy.all ? "" : group.id,
      from: range ? formatSeconds(this.profile.timeOf(range[0])) : "",
      to: range ? formatSeconds(this.profile.timeOf(range[1])) : "",
      zoom: zoom ? String(zoom) : "",
      search,
    };
    return new URLSearchParams(Object.entries(values).filter(([, value]) => value));
  }

  /** @returns {Choice} */
  choiceInAddress() {
    const values = new URLSearchParams(location.hash.slice(1));
    const { axis, events } = this.profile.data;
    const sliceNear = (/** @type {string} */ name, /** @type {number} */ otherwise) => {
      const ns = parseFloat(values.get(name) || "") * SECOND;
      if (Number.isNaN(ns)) return otherwise;
      // The last slice has another width, and formatSeconds() rounds to the microsecond.
      if (ns > axis.end - 1000) return axis.count;
      return clamp(Math.round((ns - axis.start) / axis.width), 0, axis.count);
    };
    const [first, end] = [sliceNear("from", 0), sliceNear("to", axis.count)];
    const zoom = Number(values.get("zoom"));
    return {
      event: Math.max(events.findIndex(([name]) => name === values.get("event")), 0),
      group: this.hierarchy.byId.get(values.get("cgroup") || "") || this.hierarchy.all,
      range: (values.has("from") || values.has("to")) && first < end ? [first, end] : null,
      zoom: zoom in this.profile.depth ? zoom : 0,
      search: values.get("search") || "",
    };
  }
}

/**
 * @param {string} search Text, in any case, or a /regular expression/.
 * @returns {(name: string) => boolean}
 */
function matcherFor(search) {
  if (!/^\/.+\/$/.test(search)) return (name) => name.toLowerCase().includes(search.toLowerCase());
  try {
    const pattern = new RegExp(search.slice(1, -1));
    return (name) => pattern.test(name);
  } catch (unfinished) {
    return () => false;
  }
}

addEventListener("DOMContentLoaded", () => {
  new Page(JSON.parse(byId("data", HTMLScriptElement).text)).start();
});
