// The chosen group's weight over time, stacked by its heaviest cgroups, and the choice of a range.
/* exported TimelineView */

const SERIES_COLOURS = 6;
const PLOT = { left: 62, right: 12, top: 7, bottom: 19 };
const TICK_SPACING = 90;

/** @typedef {{group: ?Group, label: string, colour: string, values: Float64Array}} Series */

class TimelineView {
  /** @param {Page} page */
  constructor(page) {
    this.page = page;
    this.axis = page.profile.data.axis;
    this.canvas = byId("timeline", HTMLCanvasElement);
    /** @type {Series[]} The last, without a group, may stand for all the others. */
    this.series = [];
    /** @type {?{slice: number, x: number, moved: boolean}} Where the pointer went down. */
    this.drag = null;

    this.canvas.addEventListener("pointerdown", (pointer) => this.press(pointer));
    this.canvas.addEventListener("pointermove", (pointer) => this.move(pointer));
    this.canvas.addEventListener("pointerup", () => this.release());
    this.canvas.addEventListener("pointercancel", () => this.release());
    this.canvas.addEventListener("pointerleave", hideTooltip);
    byId("reset-range", HTMLElement).addEventListener("click", () => page.choose({ range: null }));
    onKeys(this.canvas, {
      ArrowLeft: (key) => this.step(-1, key.shiftKey),
      ArrowRight: (key) => this.step(1, key.shiftKey),
      Escape: () => page.choose({ range: null }),
    });
    new ResizeObserver(() => this.draw()).observe(this.canvas);
  }

  get isTimed() {
    return this.page.profile.isTimed(this.page.choice.event);
  }

  /** After a change of event or group. Colours go by the whole recording, so a range keeps them. */
  sum() {
    const { profile, hierarchy, choice, keys } = this.page;
    const runs = profile.runsIn(choice.event, [0, this.axis.count])
      .filter((run) => keys.has(run.key));
    /** @type {Map<Group, number>} */
    const totals = new Map();
    for (const run of runs) {
      const leaf = hierarchy.leafOf(run);
      totals.set(leaf, (totals.get(leaf) || 0) + run.period);
    }
    const ranking = [...totals].sort((a, b) => b[1] - a[1]).map(([group]) => group);
    const zeros = () => new Float64Array(this.axis.count);
    this.series = ranking.slice(0, SERIES_COLOURS).map((group, index) => (
      { group, label: group.label, colour: `--series-${index}`, values: zeros() }));
    if (ranking.length > SERIES_COLOURS) {
      const label = formatPlural(ranking.length - SERIES_COLOURS, "other");
      this.series.push({ group: null, label, colour: "--other", values: zeros() });
    }
    const seriesOf = new Map(this.series.map((series) => [series.group, series]));
    for (const run of runs) {
      const series = seriesOf.get(hierarchy.leafOf(run)) || this.series[SERIES_COLOURS];
      series.values[run.slice] += run.period;
    }
    byId("legend", HTMLElement).replaceChildren(...this.series.map(({ group, label, colour }) => {
      const parts = [colourDot(colour), element("span", "name", element("bdi", "", label))];
      return group ? linkButton(group.id, () => this.page.choose({ group }), ...parts)
        : element("span", "quiet", ...parts);
    }));
  }

  /** @param {Group} group */
  colourOf(group) {
    const series = this.series.find((candidate) => candidate.group === group);
    return series && series.colour;
  }

  /**
   * What a slice's weight means on the vertical axis.
   * @returns {{caption: string, per: (slice: number) => number, format: (value: number) => string}}
   */
  scale() {
    const { profile, choice } = this.page;
    const [name, unit] = profile.data.events[choice.event];
    if (name === OFF_CPU) {
      const caption = "time asleep, counted where each sleep ends";
      return { caption, per: () => 1, format: formatDuration };
    }
    const [caption, period] = unit === "ns" ? ["CPUs", 1] : [`${name} per second`, SECOND];
    return {
      caption,
      per: (slice) => (profile.timeOf(slice + 1) - profile.timeOf(slice)) / period,
      format: formatCount,
    };
  }

  /** @param {number} ns */
  xOf(ns) {
    const width = this.canvas.clientWidth - PLOT.left - PLOT.right;
    return PLOT.left + width * (ns - this.axis.start) / (this.axis.end - this.axis.start);
  }

  /** @param {number} slice */
  edgeOf(slice) {
    return Math.round(this.xOf(this.page.profile.timeOf(slice)));
  }

  /** @param {MouseEvent} pointer */
  sliceAt(pointer) {
    const sliceWidth = this.xOf(this.axis.start + this.axis.width) - PLOT.left;
    return clamp(Math.floor((pointer.offsetX - PLOT.left) / sliceWidth), 0, this.axis.count - 1);
  }

  render() {
    const { range } = this.page.choice;
    const hint = this.isTimed ? "Drag to select a range" : "";
    const output = byId("range", HTMLOutputElement);
    byId("timeline-unit", HTMLElement).textContent = this.scale().caption;
    output.value = range ? this.describe(range) : hint;
    output.className = range ? "" : "hint";
    byId("reset-range", HTMLButtonElement).disabled = !range;
    this.draw();
  }

  /** @param {Slices} range */
  describe(range) {
    const [from, to] = range.map((slice) => this.page.profile.timeOf(slice));
    const unixMs = axisUnixMs(this.page.profile.data);
    const wall = unixMs === null ? "" : ` · ${formatWallTime(unixMs + from / 1e6).slice(-12)}`;
    return `${formatSeconds(from)} – ${formatSeconds(to)} s${wall}`;
  }

  draw() {
    const { pen, width, height } = prepareCanvas(this.canvas);
    const floor = height - PLOT.bottom;
    if (!this.series.length) {
      pen.fillStyle = themeValue("--quiet");
      pen.fillText(this.isTimed ? "No samples here." : "No samples with a time.", 10, height / 2);
      return;
    }
    const { per, format } = this.scale();
    const sums = this.series[0].values.map((_, slice) => (
      this.series.reduce((sum, { values }) => sum + values[slice], 0) / per(slice)));
    const peak = Math.max(...sums) || 1;
    const yOf = (/** @type {number} */ value) => floor - (floor - PLOT.top) * value / peak;
    this.drawAxes(pen, width, floor, peak, yOf, format);

    const stacked = new Float64Array(this.axis.count);
    const edges = Array.from({ length: this.axis.count + 1 }, (_, slice) => this.edgeOf(slice));
    for (const { colour, values } of this.series) {
      pen.fillStyle = themeValue(colour);
      values.forEach((value, slice) => {
        const bottom = Math.round(yOf(stacked[slice]));
        stacked[slice] += value / per(slice);
        const top = Math.round(yOf(stacked[slice]));
        const room = edges[slice + 1] - edges[slice];
        pen.fillRect(edges[slice], top, room > 6 ? room - 1 : room, bottom - top);
      });
    }

    const { range } = this.page.choice;
    if (!range) return;
    const [left, right] = range.map((slice) => edges[slice]);
    pen.fillStyle = themeValue("--veil");
    pen.fillRect(PLOT.left, 0, left - PLOT.left, floor);
    pen.fillRect(right, 0, width - right, floor);
    pen.strokeStyle = themeValue("--text");
    pen.strokeRect(left - 0.5, 0.5, right - left + 1, floor);
  }

  /**
   * @param {CanvasRenderingContext2D} pen
   * @param {number} width
   * @param {number} floor
   * @param {number} peak
   * @param {(value: number) => number} yOf
   * @param {(value: number) => string} format
   */
  drawAxes(pen, width, floor, peak, yOf, format) {
    const [line, quiet] = [themeValue("--line"), themeValue("--quiet")];
    const { start, end } = this.axis;
    const valueStep = roundStep(peak / 4);
    pen.textAlign = "right";
    for (let value = 0; value <= peak; value += valueStep) {
      pen.fillStyle = line;
      pen.fillRect(PLOT.left, Math.round(yOf(value)), width - PLOT.left - PLOT.right, 1);
      pen.fillStyle = quiet;
      pen.fillText(format(value), PLOT.left - 7, yOf(value));
    }
    const timeStep = roundStep((end - start) * TICK_SPACING / Math.max(width, TICK_SPACING));
    for (let tick = Math.ceil(start / timeStep); tick * timeStep <= end; tick++) {
      const x = Math.round(this.xOf(tick * timeStep));
      pen.textAlign = x > width - TICK_SPACING / 3 ? "right" : "center";
      pen.fillRect(x, floor, 1, 4);
      pen.fillText(`${formatSeconds(tick * timeStep)} s`, x, floor + 12);
    }
  }

  /** @param {PointerEvent} pointer */
  press(pointer) {
    if (pointer.button || !this.isTimed) return;
    this.canvas.setPointerCapture(pointer.pointerId);
    this.drag = { slice: this.sliceAt(pointer), x: pointer.offsetX, moved: false };
    hideTooltip();
  }

  /** @param {PointerEvent} pointer */
  move(pointer) {
    const slice = this.sliceAt(pointer);
    const { drag } = this;
    if (!drag) {
      this.explain(pointer, slice);
    } else if (drag.moved || Math.abs(pointer.offsetX - drag.x) > 2) {
      drag.moved = true;
      this.page.preview({ range: [Math.min(drag.slice, slice), Math.max(drag.slice, slice) + 1] });
    }
  }

  /** A click without a drag clears the range or, if there is none, selects one slice. */
  release() {
    const { drag, page } = this;
    if (!drag) return;
    this.drag = null;
    if (drag.moved) page.choose({});
    else page.choose({ range: page.choice.range ? null : [drag.slice, drag.slice + 1] });
  }

  /**
   * @param {PointerEvent} pointer
   * @param {number} slice
   */
  explain(pointer, slice) {
    if (!this.series.length) return;
    const { per, format } = this.scale();
    const lines = this.series.filter(({ values }) => values[slice]).reverse().map((series) => (
      element("div", "", colourDot(series.colour), `${series.label}: `,
        element("b", "", format(series.values[slice] / per(slice))))));
    showTooltip(pointer, [element("div", "", this.describe([slice, slice + 1])), ...lines]);
  }

  /**
   * @param {number} direction
   * @param {boolean} resizes
   */
  step(direction, resizes) {
    const { count } = this.axis;
    const { range } = this.page.choice;
    if (!this.isTimed) return;
    const stride = Math.ceil(count / 50);
    const [first, end] = range || (direction > 0 ? [0, stride] : [count - stride, count]);
    const shift = range ? direction * stride : 0;
    const moved = clamp(shift, -first, count - end);
    this.page.choose({
      range: resizes ? [first, clamp(end + shift, first + 1, count)] : [first + moved, end + moved],
    });
  }
}
