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
 * @property {[key: number, state: string, reason: ?string, time: number, culprit: ?string,
 *   symbol: ?string, isIdle: number][]} why Over the whole export.
 * @property {[start: number, end: number][]} slices Of the timeline. There may be gaps between
 *   them. In a comparison, they are the time before and the time after.
 * @property {?[before: number, after: number]} comparison The time recorded on each side.
 * @property {number} slicesPerRun Stacks are kept for this many slices together.
 * @property {[name: string, unit: string, scale: number][]} events
 * @property {number} frames In the call tree before pruning.
 * @property {number} prunedFrames
 * @property {number} prunedStacks Those that lost even their kept frames.
 * @property {[text: string, kind: ?string, dso: ?string][]} names
 * @property {number[]} nodes The call tree in preorder: a depth and a name for each node.
 * @property {number[][]} series A cgroup's key and an event; then for each slice with samples:
 *   its number (-1 for no time), and period / scale.
 * @property {number[][]} runs A cgroup's key, an event and slice / slicesPerRun; then for each
 *   node where stacks end: its distance from the one before, samples, and period / scale.
 */

/** @typedef {[first: number, end: number]} Slices Half-open. */

/**
 * The stacks of a selection, by the node of the call tree where they end.
 * @typedef {object} Weights
 * @property {Float64Array} self
 * @property {Float64Array} samples
 * @property {Float64Array} before In a comparison, the part of `self` that is from before.
 * @property {boolean} isProrated The range cuts through stacks that were kept together.
 */

/** @typedef {{key: number, slice: number, period: number}} Point */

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

    /** @type {Point[][]} By event. */
    this.points = data.events.map(() => []);
    for (const [key, event, ...values] of data.series) {
      for (let at = 0; at < values.length; at += 2) {
        const slice = values[at];
        this.points[event].push({ key, slice, period: values[at + 1] * this.scale(event, slice) });
      }
    }
  }

  /**
   * From stored periods to weights. A comparison is of rates per second.
   * @param {number} event
   * @param {number} slice
   */
  scale(event, slice) {
    const { events, comparison } = this.data;
    return events[event][2] * (comparison ? SECOND / comparison[slice] : 1);
  }

  /**
   * @param {Slices} range
   * @returns {[from: number, to: number]}
   */
  timesOf([first, end]) {
    return [this.data.slices[first][0], this.data.slices[end - 1][1]];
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
  pointsIn(event, range) {
    const points = this.points[event];
    return range ? points.filter(({ slice }) => slice >= range[0] && slice < range[1]) : points;
  }

  /** @param {number} event */
  isTimed(event) {
    return !this.data.comparison && this.points[event].some(({ slice }) => slice !== NO_SLICE);
  }

  /**
   * How much of each run lies in the range, judged by its cgroup's timeline.
   * @param {number} event
   * @param {Slices} range
   * @returns {(key: number, run: number) => number}
   */
  partsIn(event, [first, end]) {
    const { slicesPerRun } = this.data;
    const isCut = (/** @type {number} */ run) => [first, end].some((edge) => (
      edge > run * slicesPerRun && edge < (run + 1) * slicesPerRun));
    /** @type {Map<string, {inside: number, all: number}>} */
    const cutRuns = new Map();
    for (const { key, slice, period } of this.points[event]) {
      const run = Math.floor(slice / slicesPerRun);
      if (!isCut(run)) continue;
      const sums = cutRuns.get(`${key} ${run}`) || { inside: 0, all: 0 };
      sums.all += period;
      if (slice >= first && slice < end) sums.inside += period;
      cutRuns.set(`${key} ${run}`, sums);
    }
    return (key, run) => {
      const sums = cutRuns.get(`${key} ${run}`);
      if (sums) return sums.inside / (sums.all || 1);
      return Number(run * slicesPerRun >= first && run * slicesPerRun < end);
    };
  }

  /**
   * @param {number} event
   * @param {?Slices} range
   * @param {Set<number>} keys Of cgroups.
   * @returns {Weights}
   */
  weigh(event, range, keys) {
    const [self, samples, before] = [0, 0, 0].map(() => new Float64Array(this.depth.length));
    const partOf = range ? this.partsIn(event, range) : () => 1;
    let isProrated = false;
    for (const cells of this.data.runs) {
      const [key, runEvent, run] = cells;
      const part = runEvent === event && keys.has(key) ? partOf(key, run) : 0;
      if (!part) continue;
      isProrated = isProrated || part < 1;
      const scale = part * this.scale(event, run);
      for (let at = FIRST_CELL, node = 0; at < cells.length; at += CELL_SIZE) {
        node += cells[at];
        samples[node] += cells[at + 1] * part;
        self[node] += cells[at + 2] * scale;
        if (this.data.comparison && !run) before[node] += cells[at + 2] * scale;
      }
    }
    return { self, samples, before, isProrated };
  }

  /**
   * Each node's value together with those of its descendants.
   * @param {Float64Array} own
   */
  withDescendants(own) {
    const total = own.slice();
    for (let node = total.length - 1; node > 0; node--) total[this.parent[node]] += total[node];
    return total;
  }

  /**
   * The weight of the stacks that have a marked name anywhere.
   * @param {Float64Array} self
   * @param {boolean[]} marked By name.
   */
  weightMarked(self, marked) {
    const total = this.withDescendants(self);
    let sum = 0;
    for (let node = 0; node < total.length;) {
      const isMarked = marked[this.name[node]];
      if (isMarked) sum += total[node];
      node = isMarked || !total[node] ? this.end[node] : node + 1;
    }
    return sum;
  }

  /**
   * The weight of each name: of the stacks that end in it, and of those that have it. A recursive
   * function counts once in a stack.
   * @param {Float64Array} weights By the node where stacks end.
   * @param {(node: number) => number} ownerOf The node that stands for such a stack.
   */
  weighNames(weights, ownerOf) {
    const below = this.withDescendants(weights);
    const self = new Float64Array(this.data.names.length);
    const total = new Float64Array(self.length);
    const countedUntil = new Int32Array(self.length);
    for (let node = 0; node < weights.length; node++) {
      const name = this.name[node];
      if (weights[node]) self[this.name[ownerOf(node)]] += weights[node];
      if (node >= countedUntil[name]) {
        total[name] += below[node];
        countedUntil[name] = this.end[node];
      }
    }
    return { self, total };
  }
}
