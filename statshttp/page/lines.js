// The chart that several keys or groups share, with a line for each.

import { describeBy, figure, slot, timeBars, waiting } from "./charts.js";
import { h, svg } from "./dom.js";
import { missing } from "./format.js";
import { keyText } from "./keytext.js";

export const mostLines = 5;

// Lines take their colours in the order of their keys, so that none changes with its rank.
const colourOf = (chart, key) => chart.rows.map((row) => row.key).sort().indexOf(key);

export const swatch = (chart, key) => colourOf(chart, key) >= 0 && h("i", { class: `swatch line${colourOf(chart, key)}`, "aria-hidden": "true" });

export const legend = (chart, link) =>
  h("ul", { class: "legend" }, chart.rows.map((row) => h("li", { "data-id": row.key }, swatch(chart, row.key), link(row))));

// linesChart draws the histories of a reply's rows.
export function linesChart(chart, axis, series, run) {
  // A gauge has no point where it had no level, so the axis is that of all the rows together.
  const points = [...new Map(chart.rows.flatMap((row) => row.history ?? []).map((point) => [point.time, point])).values()]
    .map((point) => ({ ...point, seconds: point.seconds ?? (Date.parse(point.time) - Date.parse(point.start)) / 1000 }))
    .sort((a, b) => Date.parse(a.time) - Date.parse(b.time));
  if (points.length === 0) return waiting(axis);
  const describe = describeBy(series);
  const byTime = chart.rows.map((row) => new Map(row.history.map((point) => [point.time, describe(point)])));
  const { bars, ticks } = timeBars(points, axis, run, ({ time }) => ({ cells: byTime.map((cells) => cells.get(time) ?? { none: true, text: missing }) }));
  const values = bars.flatMap((bar) => bar.cells ?? []).filter((cell) => !cell.none).map((cell) => cell.value);
  const [bottom, top] = [Math.min(0, ...values), Math.max(0, ...values)];

  const length = bars.reduce((sum, bar) => sum + bar.width, 0);
  const lines = chart.rows.flatMap((row, r) => {
    const runs = [];
    let x = 0;
    let broken = true;
    for (const bar of bars) {
      x += (100 * bar.width) / length;
      const cell = bar.cells?.[r];
      if (cell && !cell.none) {
        const point = `${(x - (50 * bar.width) / length).toFixed(2)},${(100 - (100 * (cell.value - bottom)) / (top - bottom || 1)).toFixed(2)}`;
        if (broken) runs.push([point]); // twice, so that a lone value is a dot
        runs.at(-1).push(point);
      }
      broken = !cell || cell.none === true;
    }
    return runs.map((line) => svg("polyline", { class: `line${colourOf(chart, row.key)}${line.length === 2 ? " dot" : ""}`, points: line.join(" ") }));
  });
  const tip = (bar) => bar.text ?? chart.rows.map((_, r) => bar.cells[r].text).join(" · ");
  const drawing = h("div", { class: "plot lines", "aria-hidden": "true" },
    bars.map((bar) => slot({ ...bar, text: tip(bar) })), svg("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none" }, lines));
  return figure(`${series.title}, ${axis.by}`, `peak ${series.show(top)}`, drawing, ticks, ["Time", ...chart.rows.map((row) => keyText(chart, row))],
    bars.map((bar) => [bar.name, ...chart.rows.map((_, r) => bar.cells?.[r].text ?? (r === 0 ? bar.text : ""))]));
}
