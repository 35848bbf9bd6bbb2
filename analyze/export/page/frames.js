// The frames of the flame graph. Each stands for some nodes of the call tree, which is what lets
// threads be merged and stacks be turned upside down. Children are found only when asked for.
/* exported Graph */

/**
 * From the top down, a member is a node with all the stacks through it. From the bottom up, it is
 * the stacks that end at `node`, followed outwards as far as `at`.
 * @typedef {{node: number, at: number}} Member
 */

class Frame {
  /**
   * @param {Graph} graph
   * @param {?Frame} parent
   * @param {number} name
   * @param {Member[]} members
   */
  constructor(graph, parent, name, members) {
    this.graph = graph;
    this.parent = parent;
    /** @type {number} */
    this.depth = parent ? parent.depth + 1 : 0;
    this.name = name;
    this.members = members;
    this.total = this.sum(graph.total);
    /** @type {?Frame[]} */
    this.found = null;
  }

  /** @param {Float64Array} values By node. */
  sum(values) {
    return this.members.reduce((sum, { node }) => sum + values[node], 0);
  }

  /** In the order of their names. */
  get children() {
    if (this.found) return this.found;
    const { graph } = this;
    /** @type {Map<number, Member[]>} */
    const byName = new Map();
    for (const member of this.members.flatMap((each) => graph.follow(each, !this.parent))) {
      const name = graph.profile.name[member.at];
      const members = byName.get(name);
      if (members) members.push(member);
      else byName.set(name, [member]);
    }
    const { names } = graph.profile.data;
    this.found = [...byName].map(([name, members]) => new Frame(graph, this, name, members))
      .sort((a, b) => (names[a.name][0] < names[b.name][0] ? -1 : 1));
    return this.found;
  }

  /** @returns {number[]} The names that lead to it from the root. */
  get path() {
    return this.parent ? [...this.parent.path, this.name] : [];
  }

  /**
   * @param {Float64Array} values By the node where stacks end.
   * @returns {Float64Array} The same, with 0 for the stacks that do not pass through this frame.
   */
  only(values) {
    const { profile, isBottomUp } = this.graph;
    const kept = new Float64Array(values.length);
    for (const { node } of this.members) {
      if (isBottomUp) kept[node] = values[node];
      else kept.set(values.subarray(node, profile.end[node]), node);
    }
    return kept;
  }
}

class Graph {
  /**
   * @param {Profile} profile
   * @param {Weights} weights
   * @param {{mergesThreads: boolean, isBottomUp: boolean}} shape
   */
  constructor(profile, weights, { mergesThreads, isBottomUp }) {
    const ofMembers = (/** @type {Float64Array} */ own) => (
      isBottomUp ? own : profile.withDescendants(own));
    this.profile = profile;
    this.mergesThreads = mergesThreads;
    this.isBottomUp = isBottomUp;
    this.total = ofMembers(weights.self);
    this.samples = ofMembers(weights.samples);
    this.before = ofMembers(weights.before);
    const nodes = isBottomUp ? [...this.total.keys()].filter((node) => this.total[node]) : [0];
    this.root = new Frame(this, null, 0, nodes.map((node) => ({ node, at: node })));
  }

  /** @param {number} node */
  isHidden(node) {
    const { names } = this.profile.data;
    return !node || (this.mergesThreads && names[this.profile.name[node]][1] === "thread");
  }

  /**
   * The members that this one gives to the next row.
   * @param {Member} member
   * @param {boolean} isOfRoot
   * @returns {Member[]}
   */
  follow({ node, at }, isOfRoot) {
    const { profile } = this;
    if (this.isBottomUp) {
      const next = isOfRoot ? at : profile.parent[at];
      return this.isHidden(next) ? [] : [{ node, at: next }];
    }
    return profile.childrenOf(node).filter((child) => this.total[child]).flatMap((child) => {
      const member = { node: child, at: child };
      return this.isHidden(child) ? this.follow(member, false) : [member];
    });
  }

  /**
   * The frame at the end of a path, or the last on its way that has samples.
   * @param {number[]} path
   */
  find(path) {
    let frame = this.root;
    for (const name of path) {
      const child = frame.children.find((candidate) => candidate.name === name);
      if (!child) break;
      frame = child;
    }
    return frame;
  }
}
