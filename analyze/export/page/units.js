// Numbers as people read them.
/* exported SECOND, DAY, OFF_CPU, formatInteger, formatPlural, formatCount, formatDuration,
   formatWeight, formatShare, formatChange, formatSeconds, formatWallTime, formatTick, roundStep,
   clamp */

const SECOND = 1e9;
const DAY = 86400 * SECOND;
const OFF_CPU = "offcpu-time";

/**
 * @param {number} value
 * @param {number} least
 * @param {number} most
 */
function clamp(value, least, most) {
  return Math.max(least, Math.min(value, most));
}

/** @param {number} value */
function formatInteger(value) {
  return Math.round(value).toLocaleString("en-US");
}

/**
 * @param {number} count
 * @param {string} noun
 */
function formatPlural(count, noun) {
  return `${formatInteger(count)} ${noun}${Math.round(count) === 1 ? "" : "s"}`;
}

/**
 * Three digits, in the largest unit that leaves one before the point.
 * @param {number} value
 * @param {string[]} units Each a thousand times the one before.
 */
function formatScaled(value, units) {
  let unit = 0;
  for (; value >= 999.5 && unit + 1 < units.length; unit++) value /= 1000;
  if (value >= 999.5) return formatInteger(value) + units[unit];
  return (unit ? value.toPrecision(3) : Number(value.toPrecision(3))) + units[unit];
}

/** @param {number} count */
function formatCount(count) {
  return formatScaled(count, ["", " k", " M", " G", " T"]);
}

/** @param {number} ns */
function formatDuration(ns) {
  return ns ? formatScaled(ns, [" ns", " µs", " ms", " s"]) : "0";
}

/**
 * @param {number} weight
 * @param {string} unit An event's.
 */
function formatWeight(weight, unit) {
  return unit === "ns" ? formatDuration(weight) : formatCount(weight);
}

/**
 * @param {number} part
 * @param {number} whole
 */
function formatShare(part, whole) {
  const percent = whole ? 100 * part / whole : 0;
  return percent > 0 && percent < 0.05 ? "<0.1%" : `${percent.toFixed(1)}%`;
}

/**
 * @param {number} before
 * @param {number} after
 */
function formatChange(before, after) {
  if (!before) return after ? "new" : "0%";
  const percent = Math.round(100 * (after / before - 1));
  return `${percent > 0 ? "+" : ""}${formatInteger(percent || 0)}%`;
}

/**
 * A time on the axis, as --from and --to take it.
 * @param {number} ns
 */
function formatSeconds(ns) {
  return String(Number((ns / SECOND).toFixed(6)));
}

/** @param {number} unixMs */
function formatWallTime(unixMs) {
  return `${new Date(unixMs).toISOString().slice(0, 19).replace("T", " ")} UTC`;
}

/**
 * @param {number} unixMs
 * @param {number} step Between ticks, in nanoseconds.
 * @returns {[day: string, time: string]} As exact as the step needs.
 */
function formatTick(unixMs, step) {
  const text = new Date(Math.round(unixMs)).toISOString();
  return [text.slice(5, 10), text.slice(11, step < SECOND ? 23 : step < 60 * SECOND ? 19 : 16)];
}

/**
 * The least of ... 0.5, 1, 2, 5, 10 ... that is no less than `value`.
 * @param {number} value
 */
function roundStep(value) {
  const power = 10 ** Math.floor(Math.log10(value));
  return power * ([1, 2, 5].find((factor) => factor * power >= value) || 10);
}
