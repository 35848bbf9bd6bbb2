// The flame graph, with the root on top. Frames too narrow to see are never visited, and only the
// rows in view are painted.
/* exported FlameView */

const ROW_HEIGHT = 19;
const MIN_FRAME_WIDTH = 0.4;
const MIN_TEXT_WIDTH = 26;
const FRAME_KINDS = ["native", "kernel", "python", "java", "jit", "unnamed", "thread", "match",
  "more", "less"];

/** @typedef {{frame: Frame, x: number, width: number}} Box */

class FlameView {
  /** @param {Page} page */
  constructor(page) {
    this.page = page;
    this.canvas = byId("flame", HTMLCanvasElement);
    this.scroller = byId("flame-scroller", HTMLElement);
    /** @type {Box[][]} By depth, from left to right. */
    this.rows = [];
    /** The frame that has the keyboard. */
    this.cursor = page.top;

    this.canvas.addEventListener("pointermove", (pointer) => this.explain(pointer));
    this.canvas.addEventListener("pointerleave", hideTooltip);
    this.canvas.addEventListener("click", (pointer) => {
      const box = this.boxAt(pointer);
      if (box) this.zoomTo(box.frame);
    });
    this.canvas.addEventListener("focus", () => this.draw());
    this.canvas.addEventListener("blur", () => this.draw());
    this.scroller.addEventListener("scroll", () => this.draw());
    byId("reset-zoom", HTMLElement).addEventListener("click", () => this.zoomTo(page.graph.root));
    onKeys(this.canvas, {
      ArrowUp: () => this.moveTo(this.cursor.parent || this.cursor),
      ArrowDown: () => this.descend(),
      ArrowLeft: () => this.sidestep(-1),
      ArrowRight: () => this.sidestep(1),
      Enter: () => this.zoomTo(this.cursor),
      Escape: () => this.zoomTo(page.graph.root),
    });
    new ResizeObserver(() => this.render()).observe(this.scroller);
  }

  render() {
    const { profile, weights, top, marked, searchError } = this.page;
    const matched = byId("matched", HTMLOutputElement);
    byId("selection", HTMLOutputElement).value = this.describeSelection().join(" · ");
    matched.title = searchError;
    matched.value = searchError ? "invalid expression" : "";
    if (marked) {
      const weight = profile.weightMarked(top.only(weights.self), marked);
      matched.value = `${formatShare(weight, top.parent ? top.total : this.page.base)} match`;
    }
    byId("reset-zoom", HTMLButtonElement).disabled = !top.parent;

    this.layOut();
    byId("flame-extent", HTMLElement).style.height = `${this.rows.length * ROW_HEIGHT}px`;
    this.canvas.style.height = `${this.scroller.clientHeight}px`;
    if (!this.boxOf(this.cursor)) this.cursor = top;
    this.draw();
  }

  describeSelection() {
    const { profile, weights, graph, choice } = this.page;
    const isCut = profile.data.names.map(([, kind]) => kind === "pruned");
    const pruned = profile.weightMarked(weights.self, isCut);
    return [
      choice.group.label,
      this.formatTotal(graph.root),
      formatPlural(graph.root.sum(graph.samples), "sample"),
      ...pruned ? [`${formatShare(pruned, graph.root.total)} cut short by pruning`] : [],
      ...weights.isProrated ? ["stacks prorated from a longer time"] : [],
    ];
  }

  /** @param {Frame} frame */
  formatTotal(frame) {
    const { page } = this;
    if (!page.profile.data.comparison) return page.format(frame.total);
    const before = frame.sum(page.graph.before);
    const after = frame.total - before;
    return `${page.format(before)} → ${page.format(after)} (${formatChange(before, after)})`;
  }

  layOut() {
    const { top } = this.page;
    const width = this.canvas.clientWidth;
    this.rows = [];
    if (!top.total) return;
    for (let frame = top.parent; frame; frame = frame.parent) {
      this.rows[frame.depth] = [{ frame, x: 0, width }];
    }
    const scale = width / top.total;
    for (let row = [{ frame: top, x: 0, width }]; row.length;) {
      this.rows[row[0].frame.depth] = row;
      row = row.flatMap((parent) => {
        let x = parent.x;
        return parent.frame.children.flatMap((frame) => {
          const box = { frame, x, width: frame.total * scale };
          x += box.width;
          return box.width >= MIN_FRAME_WIDTH ? [box] : [];
        });
      });
    }
  }

  /**
   * @param {Frame} frame
   * @param {Record<string, number[]>} palette
   */
  colourOf(frame, palette) {
    const { profile: { data }, graph, marked } = this.page;
    const [text, kind] = data.names[frame.name];
    if (marked && marked[frame.name]) return shade(palette.match, variationOf(text));
    if (data.comparison) {
      const growth = 1 - 2 * frame.sum(graph.before) / frame.total;
      return blend(palette.thread, growth > 0 ? palette.more : palette.less, Math.abs(growth));
    }
    const hasNoName = kind !== "kernel" && kind !== "thread" && /^\[.*\]$|\+0x\w+$/.test(text);
    const colour = hasNoName ? "unnamed" : kind === "root" ? "thread" : kind;
    return shade(palette[colour || "native"] || palette.native, variationOf(text));
  }

  draw() {
    const { pen, height } = prepareCanvas(this.canvas);
    const { profile: { data }, top } = this.page;
    const palette = Object.fromEntries(FRAME_KINDS.map((kind) => (
      [kind, themeValue(`--${kind}`).split(" ").map(Number)])));
    const ink = themeValue("--text");
    for (const kind of FRAME_KINDS) {
      const key = document.querySelector(`.key.${kind}`);
      if (key instanceof HTMLElement) key.style.setProperty("--colour", shade(palette[kind], 0));
    }
    if (!this.rows.length) {
      pen.fillStyle = themeValue("--quiet");
      pen.fillText("No samples of this event in this cgroup and range.", 0, ROW_HEIGHT);
    }
    this.rows.forEach((row, depth) => {
      const y = depth * ROW_HEIGHT - this.scroller.scrollTop;
      if (y + ROW_HEIGHT < 0 || y > height) return;
      pen.globalAlpha = depth < top.depth ? 0.55 : 1;
      for (const { frame, x, width } of row) {
        pen.fillStyle = this.colourOf(frame, palette);
        pen.fillRect(x, y, width > 2 ? width - 1 : width, ROW_HEIGHT - 1);
        if (width < MIN_TEXT_WIDTH) continue;
        pen.fillStyle = ink;
        pen.fillText(shorten(pen, data.names[frame.name][0], width - 8), x + 4, y + ROW_HEIGHT / 2);
      }
    });
    this.drawCursor(pen);
  }

  /** @param {CanvasRenderingContext2D} pen */
  drawCursor(pen) {
    const box = this.boxOf(this.cursor);
    const hasKeyboard = this.canvas.matches(":focus-visible");
    byId("frame", HTMLOutputElement).value = box && (hasKeyboard || this.cursor.parent)
      ? this.describe(this.cursor).join(" · ") : "Click a frame to zoom in";
    if (!box || !hasKeyboard) return;
    const y = box.frame.depth * ROW_HEIGHT - this.scroller.scrollTop;
    pen.globalAlpha = 1;
    pen.lineWidth = 2;
    pen.strokeStyle = themeValue("--text");
    pen.strokeRect(box.x + 1, y + 1, Math.max(box.width - 3, 1), ROW_HEIGHT - 3);
  }

  /**
   * @param {Frame} frame
   * @returns {string[]} Its name, its figures, and where its code is.
   */
  describe(frame) {
    const { page } = this;
    const { profile: { data }, graph, weights } = page;
    const [text, kind, dso] = data.names[frame.name];
    const about = weights.isProrated ? "≈ " : "";
    const share = data.comparison ? "" : ` (${formatShare(frame.total, page.base)})`;
    const hasSelf = !data.comparison && !graph.isBottomUp;
    const figures = [
      about + this.formatTotal(frame) + share,
      ...hasSelf ? [`self ${page.format(frame.sum(weights.self))}`] : [],
      formatPlural(frame.sum(graph.samples), "sample"),
    ];
    const place = kind === "pruned" ? "frames too light to be kept in this page" : dso || kind;
    return [text, figures.join(" · "), ...place && frame.parent ? [place] : []];
  }

  /** @param {Frame} frame */
  boxOf(frame) {
    return (this.rows[frame.depth] || []).find((box) => box.frame === frame);
  }

  /** @param {MouseEvent} pointer */
  boxAt({ offsetX, offsetY }) {
    const row = this.rows[Math.floor((offsetY + this.scroller.scrollTop) / ROW_HEIGHT)] || [];
    return row.find(({ x, width }) => offsetX >= x && offsetX < x + width);
  }

  /** @param {PointerEvent} pointer */
  explain(pointer) {
    const box = this.boxAt(pointer);
    this.canvas.style.cursor = box ? "" : "default";
    if (!box) {
      hideTooltip();
      return;
    }
    const [name, figures, place = ""] = this.describe(box.frame);
    showTooltip(pointer,
      [element("div", "", name), element("div", "", figures), element("div", "quiet", place)]);
  }

  /** @param {Frame} frame */
  zoomTo(frame) {
    this.cursor = frame;
    hideTooltip();
    this.page.choose({ zoom: frame.path });
    this.moveTo(frame);
  }

  /** @param {Frame} frame */
  moveTo(frame) {
    const y = frame.depth * ROW_HEIGHT;
    const { scroller } = this;
    this.cursor = frame;
    scroller.scrollTop = clamp(scroller.scrollTop, y + 2 * ROW_HEIGHT - scroller.clientHeight, y);
    this.draw();
  }

  /** To the widest child. */
  descend() {
    const [widest] = (this.rows[this.cursor.depth + 1] || [])
      .filter((box) => box.frame.parent === this.cursor).sort((a, b) => b.width - a.width);
    if (widest) this.moveTo(widest.frame);
  }

  /** @param {number} direction */
  sidestep(direction) {
    const row = this.rows[this.cursor.depth] || [];
    const next = row[row.findIndex((box) => box.frame === this.cursor) + direction];
    if (next) this.moveTo(next.frame);
  }
}

/**
 * From -1 to 1, and always the same for a name, so that a function keeps its colour.
 * @param {string} text
 */
function variationOf(text) {
  let hash = 0;
  for (const letter of text.slice(0, 40)) hash = (hash * 31 + letter.charCodeAt(0)) % 1009;
  return hash / 504 - 1;
}

/**
 * @param {number[]} colour
 * @param {number} variation
 */
function shade([hue, saturation, lightness], variation) {
  return `hsl(${hue + 11 * variation} ${saturation}% ${lightness + 2 * variation}%)`;
}

/**
 * @param {number[]} neutral
 * @param {number[]} colour
 * @param {number} strength From 0 to 1.
 */
function blend([, , pale], [hue, saturation, lightness], strength) {
  return `hsl(${hue} ${saturation * strength}% ${pale + (lightness - pale) * strength}%)`;
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {string} text
 * @param {number} room
 */
function shorten(pen, text, room) {
  let length = text.length;
  let shown = text;
  for (let width; length && (width = pen.measureText(shown).width) > room;) {
    length = Math.min(length - 1, Math.floor(length * room / width));
    shown = `${text.slice(0, length)}…`;
  }
  return length ? shown : "";
}
