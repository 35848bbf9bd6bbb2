// The hierarchy that the page shows. It follows paths, not ids, so a cgroup that was re-created or
// is in several recordings of a host is one group. Samples belong to leaves: the tasks of a cgroup
// that also has children get a leaf of their own.
/* exported Hierarchy */

class Group {
  /**
   * @param {string} id Unique, and fit to show: mostly the path.
   * @param {string} name Under its parent.
   */
  constructor(id, name) {
    this.id = id;
    this.name = name;
    /** Its name where the parent is not shown. */
    this.label = id;
    /** @type {?Group} */
    this.parent = null;
    /** @type {Group[]} */
    this.children = [];
    /** @type {number[]} Of the cgroups that it stands for. */
    this.keys = [];
    /** Of the event in the range, with all below it. */
    this.weight = 0;
    /** In a comparison, the part of the weight that is from before. */
    this.before = 0;
  }

  /** @param {Group} child */
  adopt(child) {
    child.parent = this;
    this.children.push(child);
    return child;
  }

  /** Itself and all below it, parents first. */
  family() {
    /** @type {Group[]} */
    const family = [this];
    for (const group of family) group.children.forEach((child) => family.push(child));
    return family;
  }
}

class Hierarchy {
  /** @param {PageData} data */
  constructor(data) {
    this.all = new Group("All cgroups", "All cgroups");
    /** @type {Map<string, Group>} */
    this.byId = new Map();
    /** @type {Map<number, Group>} Leaves. */
    this.byKey = new Map();
    /** @type {Map<number, string>} Of every cgroup, even one that is in no group. */
    this.labels = new Map();

    const used = new Set([...data.series, ...data.waits, ...data.why].map(([key]) => key));
    const hasHosts = new Set(data.recordings.map(([, , host]) => host)).size > 1;
    const cgroups = data.cgroups.map(([key, host, path, label]) => (
      { key, path, label, prefix: hasHosts ? `${host || "unknown host"}:` : "" }));
    for (const { key, prefix, path, label } of cgroups) {
      this.labels.set(key, prefix + (label || path));
      if (used.has(key)) this.place(prefix, path || String(label)).keys.push(key);
    }
    for (const { prefix, path, label } of cgroups) {
      const group = this.byId.get(prefix + path);
      if (group && label) Object.assign(group, { name: label, label: prefix + label });
    }
    if (used.has(CGROUP_NONE)) this.place("", "[no cgroup]").keys.push(CGROUP_NONE);

    // Idle time would dwarf the work on most hosts, so it stands beside the rest.
    const idle = new Group("[idle]", "[idle]");
    idle.keys.push(CGROUP_IDLE);
    this.tops = used.has(CGROUP_IDLE) ? [this.all, idle] : [this.all];
    this.all.family().forEach(separateOwnTasks);
    this.groups = this.tops.flatMap((top) => top.family());
    for (const group of this.groups) {
      this.byId.set(group.id, group);
      group.keys.forEach((key) => this.byKey.set(key, group));
    }
  }

  /**
   * The group at a path, made with its ancestors if need be.
   * @param {string} prefix The host's, if there are several.
   * @param {string} path Or #id, where that is unknown.
   */
  place(prefix, path) {
    let group = prefix ? this.child(this.all, prefix, prefix.slice(0, -1)) : this.all;
    if (path === "/" || !path.startsWith("/")) return this.child(group, prefix + path, path);
    let id = prefix;
    for (const name of path.slice(1).split("/")) {
      id += `/${name}`;
      group = this.child(group, id, name);
    }
    return group;
  }

  /**
   * @param {Group} parent
   * @param {string} id
   * @param {string} name
   */
  child(parent, id, name) {
    const group = this.byId.get(id) || parent.adopt(new Group(id, name));
    this.byId.set(id, group);
    return group;
  }

  /** With idle time: what the shares of `report top` are of. */
  get whole() {
    return this.tops.reduce((sum, { weight }) => sum + weight, 0);
  }

  /** @param {Point[]} points */
  weigh(points) {
    for (const group of this.groups) Object.assign(group, { weight: 0, before: 0 });
    for (const point of points) {
      this.leafOf(point).weight += point.period;
      if (!point.slice) this.leafOf(point).before += point.period;
    }
    for (const group of [...this.groups].reverse()) {
      if (group.parent) {
        group.parent.weight += group.weight;
        group.parent.before += group.before;
      }
      group.children.sort((a, b) => b.weight - a.weight || (a.id < b.id ? -1 : 1));
    }
  }

  /** @param {Point} point */
  leafOf(point) {
    return /** @type {Group} */ (this.byKey.get(point.key));
  }
}

/** @param {Group} group */
function separateOwnTasks(group) {
  if (!group.keys.length || !group.children.length) return;
  const own = group.adopt(new Group(`${group.id}/.`, "(its own tasks)"));
  own.label = group.label;
  own.keys = group.keys.splice(0);
}
