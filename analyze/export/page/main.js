// The page's one piece of state, the reader's choice. Views change it through choose() and are
// drawn from it. It is kept in the address, so Back undoes a step and a link shows the same view.

/**
 * @typedef {object} Choice
 * @property {number} event
 * @property {Group} group
 * @property {?Slices} range
 * @property {boolean} mergesThreads
 * @property {boolean} isBottomUp
 * @property {number[]} zoom The path of a frame.
 * @property {string} search
 */

class Page {
  /** @param {PageData} data */
  constructor(data) {
    if (!data.events.length) data.events.push(["no samples", "count", 1]);
    this.profile = new Profile(data);
    this.hierarchy = new Hierarchy(data);
    this.choice = choiceInAddress(this.profile, this.hierarchy).choice;
    /** @type {Partial<Choice>} What the views show. */
    this.shown = {};

    // What follows from the choice.
    /** @type {Set<number>} Of the cgroups in the group. */
    this.keys = new Set();
    this.weights = this.profile.weigh(0, null, this.keys);
    this.graph = new Graph(this.profile, this.weights, this.choice);
    /** The frame zoomed to or, if that has no samples now, its nearest ancestor that has. */
    this.top = this.graph.root;
    /** @type {?boolean[]} By name: whether the search finds it. */
    this.marked = null;
    /** Why the search cannot be made, if so. */
    this.searchError = "";
    /** Whether the last entry of the history is a search that is still being typed. */
    this.isTyping = false;

    this.events = byId("event", HTMLSelectElement);
    this.search = byId("search", HTMLInputElement);
    this.merge = byId("merge-threads", HTMLInputElement);
    this.bottomUp = byId("bottom-up", HTMLInputElement);
    this.tree = new TreeView(this);
    this.timeline = new TimelineView(this);
    this.flame = new FlameView(this);
  }

  start() {
    const { data } = this.profile;
    renderHeading(data);
    document.body.classList.toggle("comparison", Boolean(data.comparison));
    document.body.classList.toggle("with-why", data.why.length > 0);
    this.events.append(...data.events.map(([name]) => new Option(name)));
    this.events.addEventListener("change", () => this.choose({ event: this.events.selectedIndex }));
    this.merge.addEventListener("change", () => this.choose({ mergesThreads: this.merge.checked }));
    this.bottomUp.addEventListener("change", () => (
      this.choose({ isBottomUp: this.bottomUp.checked })));
    this.search.addEventListener("input", () => this.choose({ search: this.search.value }, true));
    addEventListener("popstate", () => this.followAddress());
    addEventListener("keydown", (key) => {
      const isTextField = key.target instanceof HTMLInputElement && key.target.type === "search";
      if (key.key !== "/" || isTextField) return;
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

    this.hierarchy.weigh(this.profile.pointsIn(this.choice.event, this.choice.range));
    this.tree.openHeaviest();
    this.followAddress();
  }

  followAddress() {
    const { choice, unknown } = choiceInAddress(this.profile, this.hierarchy);
    const warning = byId("unknown", HTMLElement);
    warning.hidden = !unknown.length;
    warning.textContent = `This page has nothing for ${unknown.join(", ")} in its address. `
      + "The view below is not narrowed by that.";
    this.isTyping = false;
    this.preview(choice);
  }

  /** @param {number} weight Of the chosen event. */
  format(weight) {
    const { events, comparison } = this.profile.data;
    return formatWeight(weight, events[this.choice.event][1]) + (comparison ? "/s" : "");
  }

  /** What shares are of. For all cgroups that includes idle time, as it does in the reports. */
  get base() {
    const { hierarchy, choice } = this;
    return choice.group === hierarchy.all ? hierarchy.whole : choice.group.weight;
  }

  /**
   * @param {Partial<Choice>} change
   * @param {boolean} isTyping All the letters of one search are one step of the history.
   */
  choose(change, isTyping = false) {
    const leavesZoom = ["event", "group", "mergesThreads", "isBottomUp"].some((part) => (
      part in change));
    this.preview(leavesZoom ? { zoom: [], ...change } : change);
    byId("unknown", HTMLElement).hidden = true;
    const address = addressOf(this);
    if (isTyping && this.isTyping) history.replaceState(null, "", address);
    else if (address !== (location.hash || "#")) history.pushState(null, "", address);
    this.isTyping = isTyping;
  }

  /**
   * Shows a choice that is still being made by a drag.
   * @param {Partial<Choice>} change
   */
  preview(change) {
    const { profile, choice, shown } = this;
    Object.assign(choice, change);
    if (!profile.isTimed(choice.event)) choice.range = null;
    const isNew = (/** @type {keyof Choice} */ part) => (
      String(choice[part]) !== String(shown[part]));
    const newGroup = choice.group !== shown.group;
    const newSamples = isNew("event") || isNew("range") || newGroup;
    const newGraph = newSamples || isNew("mergesThreads") || isNew("isBottomUp");
    const newTop = newGraph || isNew("zoom");
    this.shown = { ...choice };

    if (isNew("event") || isNew("range")) {
      this.hierarchy.weigh(profile.pointsIn(choice.event, choice.range));
    }
    if (newGroup) this.keys = new Set(choice.group.family().flatMap((group) => group.keys));
    if (isNew("event") || newGroup) this.timeline.sum();
    if (newSamples) {
      this.weights = profile.weigh(choice.event, choice.range, this.keys);
      this.events.selectedIndex = choice.event;
      if (newGroup) this.tree.reveal(choice.group);
      else this.tree.render();
      this.timeline.render();
      renderWaits(this);
      renderWhy(this);
    }
    if (newGraph) {
      this.graph = new Graph(profile, this.weights, choice);
      this.merge.checked = choice.mergesThreads;
      this.bottomUp.checked = choice.isBottomUp;
    }
    if (newTop) {
      this.top = this.graph.find(choice.zoom);
      renderFunctions(this);
    }
    if (isNew("search")) this.markNames();
    if (newTop || isNew("search")) this.flame.render();
  }

  markNames() {
    const { search } = this.choice;
    if (this.search.value !== search) this.search.value = search;
    this.marked = null;
    this.searchError = "";
    try {
      const matches = matcherFor(search.trim());
      this.marked = search.trim()
        ? this.profile.data.names.map(([text, kind]) => kind !== "root" && matches(text)) : null;
    } catch (error) {
      this.searchError = String(error);
    }
  }
}

/**
 * Throws if the expression is invalid.
 * @param {string} search Text, in any case, or a /regular expression/ with its flags.
 * @returns {(name: string) => boolean}
 */
function matcherFor(search) {
  const [, source, flags] = /^\/(.+)\/([gimsuy]*)$/.exec(search) || [];
  if (!source) return (name) => name.toLowerCase().includes(search.toLowerCase());
  const pattern = new RegExp(source, flags);
  return (name) => name.search(pattern) >= 0;
}

addEventListener("DOMContentLoaded", () => {
  new Page(JSON.parse(byId("data", HTMLScriptElement).text)).start();
});
