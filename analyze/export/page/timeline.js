// The chosen group's weight over time, stacked by its heaviest cgroups, and the choice of a range.
/* exported TimelineView */

const SERIES_COLOURS = 6;
const PLOT = { left: 62, right: 12, top: 7, bottom: 19 };
const TICK_SPACING = 90;
const GAP_WIDTH = 10;
const CLOCK_STEPS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 43200];

/** @typedef {{group: ?Group, label: string, colour: string, values: Float64Array}} Series */

class TimelineView {
  /** @param {Page} page */
  constructor(page) {
    this.page = page;
    this.slices = page.profile.data.slices;
    /** @type {[left: number, right: number][]} Where each slice is drawn. */
    this.places = [];
    this.canvas = byId("timeline", HTMLCanvasElement);
    /** @type {Series[]} The last, without a group, may stand for all the others. */
    this.series = [];
    /** @type {?{slice: number, x: number, moved: boolean, range: ?Slices}} How a drag began. */
    this.drag = null;

    this.canvas.addEventListener("pointerdown", (pointer) => this.press(pointer));
    this.canvas.addEventListener("pointermove", (pointer) => this.move(pointer));
    this.canvas.addEventListener("pointerup", () => this.release());
    this.canvas.addEventListener("pointercancel", () => this.cancel());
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
    const points = profile.pointsIn(choice.event, [0, this.slices.length])
      .filter((point) => keys.has(point.key));
    /** @type {Map<Group, number>} */
    const totals = new Map();
    for (const point of points) {
      const leaf = hierarchy.leafOf(point);
      totals.set(leaf, (totals.get(leaf) || 0) + point.period);
    }
    const ranking = [...totals].sort((a, b) => b[1] - a[1]).map(([group]) => group);
    const zeros = () => new Float64Array(this.slices.length);
    this.series = ranking.slice(0, SERIES_COLOURS).map((group, index) => (
      { group, label: group.label, colour: `--series-${index}`, values: zeros() }));
    if (ranking.length > SERIES_COLOURS) {
      const label = formatPlural(ranking.length - SERIES_COLOURS, "other");
      this.series.push({ group: null, label, colour: "--other", values: zeros() });
    }
    const seriesOf = new Map(this.series.map((series) => [series.group, series]));
    for (const point of points) {
      const series = seriesOf.get(hierarchy.leafOf(point)) || this.series[SERIES_COLOURS];
      series.values[point.slice] += point.period;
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
    const times = name === OFF_CPU ? "threads asleep" : "CPUs";
    const [caption, period] = unit === "ns" ? [times, 1] : [`${name} per second`, SECOND];
    return {
      caption,
      per: (slice) => (this.slices[slice][1] - this.slices[slice][0]) / period,
      format: formatCount,
    };
  }

  /** @param {number} slice */
  followsGap(slice) {
    return slice > 0 && this.slices[slice][0] > this.slices[slice - 1][1];
  }

  /**
   * Time that was not recorded takes a few pixels, however long it is.
   * @param {number} width Of the canvas.
   */
  layOut(width) {
    const room = width - PLOT.left - PLOT.right;
    const gaps = this.slices.filter((_, slice) => this.followsGap(slice)).length;
    const gapWidth = Math.min(GAP_WIDTH, room / 4 / gaps);
    const recorded = this.slices.reduce((sum, [start, end]) => sum + end - start, 0);
    let x = PLOT.left;
    this.places = this.slices.map(([start, end], slice) => {
      const left = x + (this.followsGap(slice) ? gapWidth : 0);
      x = left + (room - gaps * gapWidth) * (end - start) / recorded;
      return [left, x];
    });
  }

  /** @param {MouseEvent} pointer */
  sliceAt(pointer) {
    const slice = this.places.findIndex(([, right]) => pointer.offsetX < right);
    return slice < 0 ? this.slices.length - 1 : slice;
  }

  render() {
    const { range } = this.page.choice;
    const hint = this.isTimed ? "Drag to select a range" : "";
    const output = byId("range", HTMLOutputElement);
    const clock = axisUnixMs(this.page.profile.data) === null ? "" : " · times in UTC";
    byId("timeline-unit", HTMLElement).textContent = this.scale().caption + clock;
    output.value = range ? this.describe(range) : hint;
    output.className = range ? "" : "hint";
    byId("reset-range", HTMLButtonElement).disabled = !range;
    this.draw();
  }

  /** @param {Slices} range */
  describe(range) {
    const [from, to] = this.page.profile.timesOf(range);
    const unixMs = axisUnixMs(this.page.profile.data);
    const wall = unixMs === null ? "" : ` · ${formatWallTime(unixMs + from / 1e6).slice(-12)}`;
    return `${formatSeconds(from)} – ${formatSeconds(to)} s${wall}`;
  }

  draw() {
    const { pen, width, height } = prepareCanvas(this.canvas);
    const floor = height - PLOT.bottom;
    this.layOut(width);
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
    this.drawValues(pen, width, peak, yOf, format);
    this.drawTimes(pen, width, floor);

    const stacked = new Float64Array(this.slices.length);
    const edges = this.places.map((place) => place.map(Math.round));
    for (const { colour, values } of this.series) {
      pen.fillStyle = themeValue(colour);
      values.forEach((value, slice) => {
        const bottom = Math.round(yOf(stacked[slice]));
        stacked[slice] += value / per(slice);
        const top = Math.round(yOf(stacked[slice]));
        const room = edges[slice][1] - edges[slice][0];
        pen.fillRect(edges[slice][0], top, room > 6 ? room - 1 : room, bottom - top);
      });
    }

    const { range } = this.page.choice;
    if (!range) return;
    const [left, right] = [edges[range[0]][0], edges[range[1] - 1][1]];
    pen.fillStyle = themeValue("--veil");
    pen.fillRect(PLOT.left, 0, left - PLOT.left, floor);
    pen.fillRect(right, 0, width - right, floor);
    pen.strokeStyle = themeValue("--text");
    pen.strokeRect(left - 0.5, 0.5, right - left + 1, floor);
  }

  /**
   * @param {CanvasRenderingContext2D} pen
   * @param {number} width
   * @param {number} peak
   * @param {(value: number) => number} yOf
   * @param {(value: number) => string} format
   */
  drawValues(pen, width, peak, yOf, format) {
    const [line, quiet] = [themeValue("--line"), themeValue("--quiet")];
    const valueStep = roundStep(peak / 4);
    pen.textAlign = "right";
    for (let value = 0; value <= peak; value += valueStep) {
      pen.fillStyle = line;
      pen.fillRect(PLOT.left, Math.round(yOf(value)), width - PLOT.left - PLOT.right, 1);
      pen.fillStyle = quiet;
      pen.fillText(format(value), PLOT.left - 7, yOf(value));
    }
  }

  /**
   * Ticks at round times of the wall clock, or at round seconds where there is none.
   * @param {CanvasRenderingContext2D} pen
   * @param {number} width
   * @param {number} floor
   */
  drawTimes(pen, width, floor) {
    const { slices, places } = this;
    const unixMs = axisUnixMs(this.page.profile.data);
    const nsPerPixel = (slices[0][1] - slices[0][0]) / (places[0][1] - places[0][0]);
    const least = Math.max(nsPerPixel * TICK_SPACING, 1000);
    const onClock = least < SECOND ? 0 : CLOCK_STEPS.find((seconds) => seconds * SECOND >= least);
    const step = onClock ? onClock * SECOND : roundStep(least / DAY) * DAY;
    const tickStep = least < SECOND ? roundStep(least) : step;
    // Counted from midnight, since nanoseconds since 1970 do not fit a number exactly.
    const sinceMidnight = unixMs === null ? 0 : unixMs % (DAY / 1e6) * 1e6;
    const labels = [];
    let [free, lastDay] = [0, ""];
    pen.fillStyle = themeValue("--quiet");
    pen.textAlign = "left";
    for (const [slice, [start, end]] of slices.entries()) {
      const next = Math.ceil((start + sinceMidnight) / tickStep) * tickStep - sinceMidnight;
      const ns = this.followsGap(slice) ? start : next;
      if (this.followsGap(slice)) pen.fillText("⋯", places[slice - 1][1], floor / 2, GAP_WIDTH);
      if (ns >= end) continue;
      const x = Math.round(places[slice][0] + (ns - start) / nsPerPixel);
      const [day, time] = unixMs === null ? ["", `${formatSeconds(ns)} s`]
        : formatTick(unixMs + ns / 1e6, tickStep);
      const label = day === lastDay ? time : `${day} ${time}`;
      const right = x + 3 + pen.measureText(label).width;
      if (x < free || right > width) continue;
      pen.fillRect(x, floor, 1, 16);
      pen.fillText(label, x + 3, floor + 11);
      labels.push(label);
      [free, lastDay] = [right + 8, day];
    }
    // What a screen reader gets in place of the picture.
    this.canvas.textContent = labels.join(", ");
  }

  /** @param {PointerEvent} pointer */
  press(pointer) {
    if (pointer.button || !this.isTimed) return;
    this.canvas.setPointerCapture(pointer.pointerId);
    const { range } = this.page.choice;
    this.drag = { slice: this.sliceAt(pointer), x: pointer.offsetX, moved: false, range };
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

  /** The browser took the touch for scrolling. */
  cancel() {
    if (this.drag) this.page.preview({ range: this.drag.range });
    this.drag = null;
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
    const count = this.slices.length;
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
