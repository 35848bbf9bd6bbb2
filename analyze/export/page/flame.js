// The flame graph, with the root on top. Frames too narrow to see are never visited, and only the
// rows in view are painted.
/* exported FlameView */

const ROW_HEIGHT = 19;
const MIN_FRAME_WIDTH = 0.4;
const MIN_TEXT_WIDTH = 26;
const FRAME_KINDS = ["user", "kernel", "jit", "unnamed", "thread", "match"];

/** @typedef {{node: number, x: number, width: number}} Box */

class FlameView {
  /** @param {Page} page */
  constructor(page) {
    this.page = page;
    this.canvas = byId("flame", HTMLCanvasElement);
    this.scroller = byId("flame-scroller", HTMLElement);
    /** @type {Box[][]} By depth, from left to right. */
    this.rows = [];
    /** The node that has the keyboard. */
    this.cursor = 0;

    this.canvas.addEventListener("pointermove", (pointer) => this.explain(pointer));
    this.canvas.addEventListener("pointerleave", hideTooltip);
    this.canvas.addEventListener("click", (pointer) => {
      const box = this.boxAt(pointer);
      if (box) this.zoomTo(box.node);
    });
    this.canvas.addEventListener("focus", () => this.draw());
    this.canvas.addEventListener("blur", () => this.draw());
    this.scroller.addEventListener("scroll", () => this.draw());
    byId("reset-zoom", HTMLElement).addEventListener("click", () => this.zoomTo(0));
    onKeys(this.canvas, {
      ArrowUp: () => this.moveTo(page.profile.parent[this.cursor]),
      ArrowDown: () => this.descend(),
      ArrowLeft: () => this.sidestep(-1),
      ArrowRight: () => this.sidestep(1),
      Enter: () => this.zoomTo(this.cursor),
      Escape: () => this.zoomTo(0),
    });
    new ResizeObserver(() => this.render()).observe(this.scroller);
  }

  render() {
    const { profile, weights, top, marked, choice } = this.page;
    const whole = weights.total[0];
    const isCut = profile.data.names.map(([, kind]) => kind === "pruned");
    const pruned = profile.weightMarked(weights, 0, isCut);
    byId("selection", HTMLOutputElement).value = [
      choice.group.label, this.page.format(whole), formatPlural(weights.samples[0], "sample"),
      ...pruned ? [`${formatShare(pruned, whole)} cut short by pruning`] : [],
    ].join(" · ");
    byId("matched", HTMLOutputElement).value = marked
      ? `${formatShare(profile.weightMarked(weights, top, marked), weights.total[top])} match` : "";
    byId("reset-zoom", HTMLButtonElement).disabled = !top;

    this.layOut();
    byId("flame-extent", HTMLElement).style.height = `${this.rows.length * ROW_HEIGHT}px`;
    this.canvas.style.height = `${this.scroller.clientHeight}px`;
    if (!this.boxOf(this.cursor)) this.cursor = top;
    this.draw();
  }

  layOut() {
    const { profile, weights: { total }, top } = this.page;
    const width = this.canvas.clientWidth;
    this.rows = [];
    if (!total[top]) return;
    for (let node = top; node; node = profile.parent[node]) {
      this.rows[profile.depth[node] - 1] = [{ node: profile.parent[node], x: 0, width }];
    }
    const scale = width / total[top];
    for (let row = [{ node: top, x: 0, width }]; row.length;) {
      this.rows[profile.depth[row[0].node]] = row;
      row = row.flatMap((parent) => {
        let x = parent.x;
        return profile.childrenOf(parent.node).flatMap((node) => {
          const box = { node, x, width: total[node] * scale };
          x += box.width;
          return box.width >= MIN_FRAME_WIDTH ? [box] : [];
        });
      });
    }
  }

  /** @param {number} node */
  kindOf(node) {
    const { profile, marked } = this.page;
    const { text, kind } = profile.nameOf(node);
    if (marked && marked[profile.name[node]]) return "match";
    if (kind === "thread" || kind === "root") return "thread";
    if (kind === "kernel" || kind === "module" || kind === "bpf") return "kernel";
    if (/^\[.*\]$/.test(text)) return "unnamed";
    return kind === "jit" ? "jit" : "user";
  }

  draw() {
    const { pen, height } = prepareCanvas(this.canvas);
    const { profile, top } = this.page;
    const palette = new Map(FRAME_KINDS.map((kind) => (
      [kind, themeValue(`--${kind}`).split(" ").map(Number)])));
    const ink = themeValue("--text");
    for (const [kind, colour] of palette) {
      const key = document.querySelector(`.key.${kind}`);
      if (key instanceof HTMLElement) key.style.setProperty("--colour", shade(colour, 0));
    }
    if (!this.rows.length) {
      pen.fillStyle = themeValue("--quiet");
      pen.fillText("No samples of this event in this cgroup and range.", 0, ROW_HEIGHT);
    }
    this.rows.forEach((row, depth) => {
      const y = depth * ROW_HEIGHT - this.scroller.scrollTop;
      if (y + ROW_HEIGHT < 0 || y > height) return;
      pen.globalAlpha = depth < profile.depth[top] ? 0.55 : 1;
      for (const { node, x, width } of row) {
        const { text } = profile.nameOf(node);
        pen.fillStyle = shade(palette.get(this.kindOf(node)) || [], variationOf(text));
        pen.fillRect(x, y, width > 2 ? width - 1 : width, ROW_HEIGHT - 1);
        if (width < MIN_TEXT_WIDTH) continue;
        pen.fillStyle = ink;
        pen.fillText(shorten(pen, text, width - 8), x + 4, y + ROW_HEIGHT / 2);
      }
    });
    this.drawCursor(pen);
  }

  /** @param {CanvasRenderingContext2D} pen */
  drawCursor(pen) {
    const box = this.boxOf(this.cursor);
    const hasKeyboard = this.canvas.matches(":focus-visible");
    byId("frame", HTMLOutputElement).value = box && (hasKeyboard || this.cursor)
      ? this.describe(this.cursor).join(" · ") : "Click a frame to zoom in";
    if (!box || !hasKeyboard) return;
    const y = this.page.profile.depth[box.node] * ROW_HEIGHT - this.scroller.scrollTop;
    pen.globalAlpha = 1;
    pen.lineWidth = 2;
    pen.strokeStyle = themeValue("--text");
    pen.strokeRect(box.x + 1, y + 1, Math.max(box.width - 3, 1), ROW_HEIGHT - 3);
  }

  /** @param {number} node */
  describe(node) {
    const { profile, weights: { self, total, samples } } = this.page;
    const { text, kind, dso } = profile.nameOf(node);
    const place = kind === "pruned" ? "frames too light to be kept in this page" : dso || kind;
    return [
      text,
      `${this.page.format(total[node])} (${formatShare(total[node], total[0])})`,
      `self ${this.page.format(self[node])}`,
      formatPlural(samples[node], "sample"),
      ...place && node ? [place] : [],
    ];
  }

  /** @param {number} node */
  boxOf(node) {
    return (this.rows[this.page.profile.depth[node]] || []).find((box) => box.node === node);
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
    const [name, total, self, samples, place = ""] = this.describe(box.node);
    showTooltip(pointer, [element("div", "", name),
      element("div", "", `${total} · ${self} · ${samples}`), element("div", "quiet", place)]);
  }

  /** @param {number} node */
  zoomTo(node) {
    this.cursor = node;
    hideTooltip();
    this.page.choose({ zoom: node });
    this.moveTo(node);
  }

  /** @param {number} node */
  moveTo(node) {
    const y = this.page.profile.depth[node] * ROW_HEIGHT;
    const { scroller } = this;
    this.cursor = node;
    scroller.scrollTop = clamp(scroller.scrollTop, y + 2 * ROW_HEIGHT - scroller.clientHeight, y);
    this.draw();
  }

  /** To the widest child. */
  descend() {
    const { profile } = this.page;
    const [widest] = (this.rows[profile.depth[this.cursor] + 1] || [])
      .filter((box) => profile.parent[box.node] === this.cursor).sort((a, b) => b.width - a.width);
    if (widest) this.moveTo(widest.node);
  }

  /** @param {number} direction */
  sidestep(direction) {
    const row = this.rows[this.page.profile.depth[this.cursor]] || [];
    const next = row[row.findIndex((box) => box.node === this.cursor) + direction];
    if (next) this.moveTo(next.node);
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
