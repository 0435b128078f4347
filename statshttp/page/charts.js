// Draws charts. Bars are plain elements, so their text stays sharp at any width.

import { h } from "./dom.js";
import { amount, duration, isTiming, number, range, rate } from "./format.js";
import { column, note, table } from "./parts.js";
import { layOut } from "./timeaxis.js";

// seriesOf lists what is worth charting for a stat. The last is the figure by which its keys are ranked.
export function seriesOf(stat) {
  const { kind, unit } = stat;
  const measure = (title, field) => ({ title, field, show: (value) => amount(value, unit) });
  if (kind === "gauge") return [measure("Level", "value")];
  if (kind === "distribution") return [measure("Mean", "avg"), { title: "Rate", field: "tps", show: (value) => rate(value, "") }];
  return isTiming(stat) ? [measure("Mean", "avg")] : [{ title: "Rate", field: "tps", show: (value) => rate(value, unit) }];
}

export const tailSeries = ({ unit }) => ({ title: "p99", field: "p99", show: (value) => amount(value, unit) });

// Late ticks move a few seconds from one slot to the next, which is no stop.
const lateSeconds = 5;

// timeBars gives each piece of an axis its bar, or its gap. A gap is a lack of records and no
// more, since a process that was killed ran on after it last saved. A slot knows for how long
// it was recorded but not when, so one with a stop in it is only marked.
export function timeBars(points, axis, run, describe) {
  const { pieces, begin, end, label } = layOut(points, axis, run);
  const bars = pieces.map(({ from, to, point, ahead }, i) => {
    const until = point ? Math.min(to, Date.parse(point.time)) : to;
    const bar = { name: `${label(from)} to ${label(until)}`, width: to - from, value: 0 };
    if (ahead) return { ...bar, ahead, text: "not sampled yet" };
    if (!point) return { ...bar, gap: true, text: i === 0 ? "no record" : `no record for ${duration(Math.round((to - from) / 1000))}` };
    const partial = (until - from) / 1000 - point.seconds > lateSeconds;
    const described = describe(point);
    return { ...bar, ...described, partial, text: described.text && described.text + (partial ? `, in the ${duration(Math.round(point.seconds))} on record` : "") };
  });
  return { bars, ticks: [label(begin), label(end)] };
}

export const describeBy = (series) => (point) => {
  // The rate of a few milliseconds would dwarf every true one.
  if (series.field === "tps" && point.seconds < 1) return { value: 0, none: true, text: "too short for a rate" };
  if (point[series.field] === undefined || (series.field !== "tps" && point.times === 0)) return { value: 0, none: true, text: "nothing" };
  return { value: Number(point[series.field]), text: series.show(point[series.field]) + (series.describe?.(point) || "") };
};

export const slot = (bar, content) =>
  h("div", { class: bar.gap ? "slot gap" : bar.partial ? "slot partial" : "slot", style: `flex-grow: ${bar.width ?? 1}`, "data-tip": `${bar.name}: ${bar.text}` }, content);

// plot draws bars from a baseline of zero.
function plot(bars, tone = "") {
  const top = Math.max(0, ...bars.map((bar) => bar.value));
  const bottom = Math.min(0, ...bars.map((bar) => bar.value));
  const percent = (value) => `${((100 * value) / (top - bottom || 1)).toFixed(2)}%`;
  const element = h("div", { class: `plot ${tone}`, "aria-hidden": "true" }, bars.map((bar) =>
    slot(bar, bar.value !== 0 && h("i", { style: `height: ${percent(Math.abs(bar.value))}; bottom: ${percent(Math.min(bar.value, 0) - bottom)}` }))));
  return { element, top };
}

export const spark = (drawing, ticks) =>
  h("div", { class: "spark" }, drawing, h("div", { class: "axis", "aria-hidden": "true" }, ticks.map((tick) => h("span", null, tick))));

export function sparkline(points, axis, series, run) {
  if (points.length === 0) return spark(plot([]).element, [`${series.title} ${axis.by}: none yet`]);
  const { bars, ticks } = timeBars(points, axis, run, describeBy(series));
  const { element, top } = plot(bars, series.tone);
  return spark(element, [ticks[0], h("span", { class: "peak" }, `peak ${series.show(top)}`), ticks[1]]);
}

// figure frames a chart, and gives its figures as a table for keyboards and screen readers.
export function figure(title, peak, drawing, ticks, head, rows) {
  const caption = h("span", null, title);
  return h("figure", { class: "chart" },
    h("figcaption", null, caption, h("span", { class: "peak" }, peak)),
    drawing,
    h("div", { class: "axis", "aria-hidden": "true" }, ticks.map((tick) => h("span", null, tick))),
    h("details", null,
      h("summary", null, "Figures"),
      table(caption.textContent, head.map((name, i) => column(name, i > 0)), rows.map(([name, ...texts]) =>
        h("tr", null, h("th", { scope: "row" }, name), texts.map((text) => h("td", { class: "num" }, text)))))));
}

export const barRows = (bars) => bars.map((bar) => [bar.name, bar.text]);

export const waiting = (axis) => h("figure", { class: "chart" }, h("figcaption", null, axis.title), note("No slot has ended yet."));

export function historyChart(points, axis, series, run, title = axis.title) {
  if (points.length === 0) return waiting(axis);
  const { bars, ticks } = timeBars(points, axis, run, describeBy(series));
  const { element, top } = plot(bars, series.tone);
  return figure(title, `peak ${series.show(top)}`, element, ticks, ["Time", series.title], barRows(bars));
}

// histogramChart groups the sketch's fine bins into bars. The scale is logarithmic
// if the values span more than a factor of 20, as latencies do.
export function histogramChart({ histogram, row, unit }) {
  const [min, max] = [Number(row.min ?? histogram[0].value), Number(row.max ?? histogram.at(-1).value)];
  const least = min === 0 ? Number(histogram.find((bin) => bin.value > 0)?.value ?? 0) : min;
  const logarithmic = least > 0 && max / least > 20;
  const [scale, unscale] = logarithmic ? [Math.log, Math.exp] : [(value) => value / 2, (value) => value * 2];
  const low = scale(logarithmic ? least : min);
  const width = scale(max) - low;
  // Bars narrower than the sketch's bins would show gaps that the data does not have.
  const size = Math.max(1, Math.min(32, Math.floor(logarithmic ? 32 : (max - min) / (0.04 * Math.max(Math.abs(min), Math.abs(max))) || 0)));
  const edge = (part) => (part === 0 ? min : unscale(low + width * part));

  const counts = Array(size).fill(0);
  for (const bin of histogram) {
    const at = Math.floor(((scale(Number(bin.value)) - low) / width) * size) || 0;
    counts[Math.max(0, Math.min(size - 1, at))] += Number(bin.times);
  }
  const bars = counts.map((value, i) => ({ name: range(edge(i / size), edge((i + 1) / size), unit), value, text: number(value) }));
  const { element, top } = plot(bars);
  return figure(logarithmic ? "Logarithmic scale" : "Linear scale", `peak ${number(top)}`, element,
    (size > 1 ? [0, 0.25, 0.5, 0.75, 1] : [0, 1]).map((part) => amount(edge(part), unit)), ["Range", "Count"], barRows(bars.filter((bar) => bar.value > 0)));
}
