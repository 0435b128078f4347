// A gauge's history: its line, its ranges and its trend.

import { barRows, figure, slot, spark, timeBars, waiting } from "./charts.js";
import { h, svg } from "./dom.js";
import { amount, range, rate } from "./format.js";

const mostWatched = 24;

// A gauge's history ends with its process, so the page keeps what it saw of earlier runs.
const watched = new Map(); // by chart, the least recently drawn first

// levelsOf returns the slots of one of a reply's histories, each with the start of its run.
export function levelsOf(reply, name, { started }) {
  const began = Date.parse(started);
  const current = reply.history[name].filter((point) => Date.parse(point.time) > began).map((point) => {
    // A slot outlasts a restart, but holds only this run's levels.
    const start = Date.parse(point.start) < began ? started : point.start;
    return { ...point, start, seconds: (Date.parse(point.time) - Date.parse(start)) / 1000, run: started };
  });
  const id = JSON.stringify([reply.stat, reply.row.key, reply.filters, name]);
  const earlier = (watched.get(id) ?? []).filter((point) => point.run !== started && Date.parse(point.time) <= began);
  const points = [...earlier, ...current].slice(-1440);
  watched.delete(id);
  watched.set(id, points);
  if (watched.size > mostWatched) watched.delete(watched.keys().next().value);
  return points;
}

// trend says how fast the level changed from the first slot of this run to the last.
export function trend(points, unit, { started }) {
  const current = points.filter((point) => point.run === started);
  if (current.length < 2) return null;
  const [first, last] = [current[0], current.at(-1)];
  const seconds = (Date.parse(last.time) - Date.parse(first.time)) / 1000;
  if (seconds <= 0) return null;
  const slope = (Number(last.value) - Number(first.value)) / seconds;
  return { seconds, growing: slope > 0, text: slope === 0 ? "steady" : `${slope > 0 ? "growing" : "falling"} ${rate(Math.abs(slope), unit)}` };
}

const describe = (unit) => ({ value, min = value, max = value, run }) => ({
  value: Number(value), min: Number(min), max: Number(max), run,
  text: amount(value, unit) + (min === max ? "" : ` (${range(min, max, unit)})`),
});

const hasLevel = (bar) => !bar.gap && !bar.ahead;

// plot draws each slot's range as a band, and a line through the levels at the slots' ends.
function plot(bars) {
  const known = bars.filter(hasLevel);
  const peak = Math.max(...known.map((bar) => bar.max));
  const bottom = Math.min(0, ...known.map((bar) => bar.min));
  const height = (value) => (100 * (value - bottom)) / (Math.max(0, peak) - bottom || 1);
  const length = bars.reduce((sum, bar) => sum + bar.width, 0);

  const lines = [];
  let x = 0;
  bars.forEach((bar, i) => {
    x += (100 * bar.width) / length;
    if (!hasLevel(bar)) return;
    const point = `${x.toFixed(2)},${(100 - height(bar.value)).toFixed(2)}`;
    if (bar.run !== bars[i - 1]?.run) lines.push([point]); // twice, so that a lone level is a dot
    lines.at(-1).push(point);
  });
  const band = (bar) => h("i", { style: `height: ${(height(bar.max) - height(bar.min)).toFixed(2)}%; bottom: ${height(bar.min).toFixed(2)}%` });
  const element = h("div", { class: "plot levels", "aria-hidden": "true" },
    bars.map((bar) => slot(bar, hasLevel(bar) && band(bar))),
    svg("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none" }, lines.map((line) => svg("polyline", { points: line.join(" ") }))));
  return { element, peak: known.length > 0 ? peak : undefined };
}

export function levelSparkline(points, axis, run) {
  if (points.length === 0) return null;
  const { bars, ticks } = timeBars(points, axis, run, describe(""));
  return spark(plot(bars).element, ticks);
}

export function levelChart(points, axis, unit, run) {
  if (points.length === 0) return waiting(axis);
  const { bars, ticks } = timeBars(points, axis, run, describe(unit));
  const { element, peak } = plot(bars);
  const going = h("span", { class: "trend" }, trend(points, unit, run)?.text);
  return figure(axis.title, `peak ${amount(peak, unit)}`, element, [ticks[0], going, ticks[1]], ["Time", "Level (range)"], barRows(bars));
}
