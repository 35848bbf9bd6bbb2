// What page_data.c writes, and the sums that are made of it. The scripts of this folder are joined
// in the order of their names and share one scope; main.js starts them.
"use strict";
/* exported Profile, CGROUP_NONE, CGROUP_IDLE */

/**
 * Times are nanoseconds on the axis that all recordings share.
 * @typedef {object} PageData
 * @property {[id: number, file: string, host: ?string, kernel: ?string, cpus: ?number,
 *   complete: number, axisUnixMs: ?number][]} recordings
 * @property {[option: string, value: string][]} filters Those that the export was made with.
 * @property {[name: string, count: number, detail: string][]} diagnostics
 * @property {[key: number, host: ?string, path: ?string, label: ?string][]} cgroups
 * @property {[key: number, cause: string, otherKey: ?number, start: number, end: number,
 *   wait: number][]} waits The longest.
 * @property {[[count: number, wait: number]]} allWaits
 * @property {{start: number, end: number, width: number, count: number}} axis Its slices.
 * @property {[name: string, unit: string, scale: number][]} events
 * @property {number} frames In the call tree before pruning.
 * @property {number} prunedFrames
 * @property {[text: string, kind: ?string, dso: ?string][]} names
 * @property {number[]} nodes The call tree in preorder: a depth and a name for each node.
 * @property {number[][]} runs A cgroup's key, an event and a slice (-1 for no time); then for each
 *   node where stacks end: its distance from the one before, samples, and period / scale.
 */

/** @typedef {[first: number, end: number]} Slices Half-open. */

/**
 * A selection's weight at each node of the call tree.
 * @typedef {{self: Float64Array, total: Float64Array, samples: Float64Array}} Weights
 */

/** @typedef {{key: number, slice: number, period: number, cells: number[]}} Run */

const CGROUP_NONE = 0;
const CGROUP_IDLE = -1;
const NO_SLICE = -1;
const FIRST_CELL = 3;
const CELL_SIZE = 3;

class Profile {
  /** @param {PageData} data */
  constructor(data) {
    const count = data.nodes.length / 2;
    this.data = data;
    this.depth = new Int32Array(count);
    this.name = new Int32Array(count);
    this.parent = new Int32Array(count);
    /** A node's descendants are the nodes after it, up to this one. */
    this.end = new Int32Array(count);
    const ancestors = [0];
    for (let node = 0; node < count; node++) {
      const depth = data.nodes[2 * node];
      this.depth[node] = depth;
      this.name[node] = data.nodes[2 * node + 1];
      this.parent[node] = depth ? ancestors[depth - 1] : 0;
      ancestors[depth] = node;
    }
    for (let node = count - 1; node >= 0; node--) {
      this.end[node] = Math.max(this.end[node], node + 1);
      this.end[this.parent[node]] = Math.max(this.end[this.parent[node]], this.end[node]);
    }

    /** @type {Run[][]} By event. */
    this.runs = data.events.map(() => []);
    for (const cells of data.runs) {
      const [key, event, slice] = cells;
      let period = 0;
      for (let at = FIRST_CELL; at < cells.length; at += CELL_SIZE) period += cells[at + 2];
      this.runs[event].push({ key, slice, period: period * data.events[event][2], cells });
    }
  }

  /** @param {number} slice The start of this one, or the end of all. */
  timeOf(slice) {
    const { start, end, width, count } = this.data.axis;
    return slice < count ? start + slice * width : end;
  }

  /** @param {number} node */
  nameOf(node) {
    const [text, kind, dso] = this.data.names[this.name[node]];
    return { text, kind, dso };
  }

  /** @param {number} node */
  childrenOf(node) {
    const children = [];
    for (let child = node + 1; child < this.end[node]; child = this.end[child]) {
      children.push(child);
    }
    return children;
  }

  /**
   * @param {number} event
   * @param {?Slices} range Samples without a time are in no range.
   */
  runsIn(event, range) {
    const runs = this.runs[event];
    return range ? runs.filter((run) => run.slice >= range[0] && run.slice < range[1]) : runs;
  }

  /** @param {number} event */
  isTimed(event) {
    return this.runs[event].some((run) => run.slice !== NO_SLICE);
  }

  /**
   * @param {number} event
   * @param {?Slices} range
   * @param {Set<number>} keys Of cgroups.
   * @returns {Weights}
   */
  weigh(event, range, keys) {
    const scale = this.data.events[event][2];
    const self = new Float64Array(this.depth.length);
    const samples = new Float64Array(self.length);
    for (const { key, cells } of this.runsIn(event, range)) {
      if (!keys.has(key)) continue;
      for (let at = FIRST_CELL, node = 0; at < cells.length; at += CELL_SIZE) {
        node += cells[at];
        samples[node] += cells[at + 1];
        self[node] += cells[at + 2] * scale;
      }
    }
    const total = self.slice();
    for (let node = total.length - 1; node > 0; node--) {
      total[this.parent[node]] += total[node];
      samples[this.parent[node]] += samples[node];
    }
    return { self, total, samples };
  }

  /**
   * The weight of the stacks through `top` that have a marked name at or below it.
   * @param {Weights} weights
   * @param {number} top
   * @param {boolean[]} marked By name.
   */
  weightMarked({ total }, top, marked) {
    let sum = 0;
    for (let node = top; node < this.end[top];) {
      const isMarked = marked[this.name[node]];
      if (isMarked) sum += total[node];
      node = isMarked || !total[node] ? this.end[node] : node + 1;
    }
    return sum;
  }

  /**
   * The weight of each name at or below `top`. A recursive function counts once in a stack.
   * @param {Weights} weights
   * @param {number} top
   */
  weighNames(weights, top) {
    const self = new Float64Array(this.data.names.length);
    const total = new Float64Array(self.length);
    const countedUntil = new Int32Array(self.length);
    for (let node = top; node < this.end[top]; node++) {
      const name = this.name[node];
      self[name] += weights.self[node];
      if (node >= countedUntil[name]) {
        total[name] += weights.total[node];
        countedUntil[name] = this.end[node];
      }
    }
    return { self, total };
  }
}
