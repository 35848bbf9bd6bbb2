// Elements and canvases. Recorded names only ever become text nodes or painted text.
/* exported byId, element, colourDot, linkButton, themeValue, prepareCanvas, showTooltip,
   hideTooltip, onKeys */

/**
 * @template {HTMLElement} T
 * @param {string} id
 * @param {new () => T} type
 * @returns {T}
 */
function byId(id, type) {
  const found = document.getElementById(id);
  if (!(found instanceof type)) throw new Error(`the page has no #${id}`);
  return found;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {...(Node | string)} children
 */
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

/** @param {string} variable The CSS variable that holds the colour. */
function colourDot(variable) {
  const dot = element("span", "dot");
  dot.style.setProperty("--colour", `var(${variable})`);
  return dot;
}

/**
 * @param {string} title
 * @param {() => void} action
 * @param {...(Node | string)} children
 */
function linkButton(title, action, ...children) {
  const button = element("button", "link", ...children);
  button.title = title;
  button.addEventListener("click", action);
  return button;
}

/** @param {string} variable */
function themeValue(variable) {
  return getComputedStyle(document.documentElement).getPropertyValue(variable).trim();
}

/**
 * Clears a canvas for drawing in CSS pixels, as sharply as the screen allows.
 * @param {HTMLCanvasElement} canvas
 */
function prepareCanvas(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas;
  canvas.width = Math.round(width * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "12px system-ui, sans-serif";
  pen.textBaseline = "middle";
  return { pen, width, height };
}

/**
 * @param {MouseEvent} pointer
 * @param {HTMLElement[]} lines
 */
function showTooltip(pointer, lines) {
  const gap = 14;
  const tooltip = byId("tooltip", HTMLElement);
  tooltip.replaceChildren(...lines);
  tooltip.hidden = false;
  const x = Math.min(pointer.clientX + gap, innerWidth - tooltip.offsetWidth - gap);
  const fitsBelow = pointer.clientY + gap + tooltip.offsetHeight < innerHeight;
  const y = pointer.clientY + (fitsBelow ? gap : -gap - tooltip.offsetHeight);
  tooltip.style.translate = `${Math.max(x, 0)}px ${Math.max(y, 0)}px`;
}

function hideTooltip() {
  byId("tooltip", HTMLElement).hidden = true;
}

/**
 * @param {HTMLElement} target
 * @param {Record<string, (event: KeyboardEvent) => void>} actions By the key's name.
 */
function onKeys(target, actions) {
  target.addEventListener("keydown", (event) => {
    if (!(event.key in actions) || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    actions[event.key](event);
  });
}
