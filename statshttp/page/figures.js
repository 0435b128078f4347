// Says which figures each kind of stat has, and how each reads.

import { h } from "./dom.js";
import { age, amount, exact, fixed, isTiming, isVoid, lacksTimes, missing, noValue, number, rate } from "./format.js";

const staleSeconds = 300;

// A figure's field is its name in the JSON, and what the server sorts it by.
const measure = (field, title, unit) => ({
  field,
  title,
  text: (row) => amount(row[field], unit),
  exact: (row) => (row[field] === undefined ? null : exact(row[field], unit)),
});
const times = (title) => ({ field: "times", title, text: (row) => number(row.times) });
const perSecond = (unit) => ({ field: "tps", title: "Rate", text: (row) => rate(row.tps, unit) });

// The mean of nothing is not zero.
function mean(title, unit) {
  const figure = measure("avg", title, unit);
  return { ...figure, text: (row) => (row.times > 0 ? figure.text(row) : missing) };
}

const updated = {
  field: "age_seconds",
  title: "Updated",
  text: (row) => age(row.age_seconds),
  warn: (row) => row.age_seconds >= staleSeconds,
};

export function spreadFigures(unit) {
  return {
    count: times("Count"),
    mean: mean("Mean", unit),
    p50: measure("p50", "p50", unit),
    p99: measure("p99", "p99", unit),
    p999: measure("p999", "p99.9", unit),
    last: measure("last", "Last", unit),
    min: measure("min", "Min", unit),
    max: measure("max", "Max", unit),
    stddev: measure("stddev", "Deviation", unit),
  };
}

// The level of a group of a gauge's keys, by the stat's rule.
export const groupedLevel = { sum: "Sum of levels", max: "Worst level" };

// byBuckets says that a distribution was imported as counts in buckets, without the values themselves.
export const byBuckets = ({ row, total = row }) => total?.quantiles === "buckets";

// figuresOf lists a row's figures. The first is what a table is sorted by.
export function figuresOf(stat) {
  const { kind, unit, decimals, by, group_rule: rule } = stat;
  if (kind === "gauge") return [measure("value", by ? groupedLevel[rule] : "Value", unit), measure("min", "Min", unit), measure("max", "Max", unit), updated];
  if (kind === "distribution") {
    const f = spreadFigures(unit);
    return [f.count, perSecond(""), f.mean, f.p50, f.p99, f.p999, ...(byBuckets(stat) ? [] : [f.max, f.min, f.last, f.stddev])];
  }
  if (isTiming(stat)) return [times("Times"), mean("Mean", unit), measure("sum", "Sum", unit)];
  const sum = measure("sum", "Sum", unit);
  if (lacksTimes(stat)) return [sum, perSecond(unit)];
  if (decimals > 0 && unit !== "bytes") sum.text = (row) => fixed(row.sum, decimals);
  return [sum, perSecond(unit), times("Times"), mean("Per call", unit)];
}

// totalFiguresOf lists the figures of all keys together, which for a gauge are
// the spread of its levels.
function totalFiguresOf(stat, total) {
  if (stat.kind !== "gauge" || total.value !== undefined) return figuresOf(stat);
  const f = spreadFigures(stat.unit);
  const sum = stat.group_rule === "sum" ? [measure("sum", "Sum", stat.unit)] : [];
  return [...[...sum, { ...f.max, title: "Highest" }, f.mean, { ...f.min, title: "Lowest" }].map(rounded), times("Keys")];
}

// That spread is of floats, whose last digits mean nothing past 2^53.
const about = (value) => (typeof value === "bigint" ? "about " : "");
const rounded = (figure) => ({ ...figure, text: (row) => about(row[figure.field]) + figure.text(row), exact: null });

// lacksValue says that the zeros of a stat's row or total stand for nothing. A gauge's total counts its keys in times.
export const lacksValue = (stat, row, reply = stat) => (stat.kind === "gauge" ? row.value === undefined && row.times === 0 : isVoid(reply));

// headline sums up a total in a few characters.
export function headline(stat, total, list) {
  if (!total) return missing;
  if (lacksValue(stat, total, list)) return noValue;
  if (total.value !== undefined) return amount(total.value, stat.unit);
  if (stat.kind === "gauge") return prefixed(stat.group_rule, total[stat.group_rule]);
  if (stat.kind === "distribution" || isTiming(stat)) return prefixed("mean", total.times > 0 ? total.avg : undefined);
  return rate(total.tps, stat.unit);

  function prefixed(word, value) {
    return value === undefined ? missing : `${word} ${about(value)}${amount(value, stat.unit)}`;
  }
}

export const isActive = (stat, row) => stat.kind === "gauge" || row.times !== 0 || Number(row.sum) !== 0;

export const cell = (figure, row) =>
  h("td", { class: figure.warn?.(row) ? "num warn" : "num", "data-field": figure.field, title: figure.exact?.(row) }, figure.text(row));

// figureList shows a row's figures, or the total's, side by side.
export function figureList(reply, row) {
  if (lacksValue(reply, row)) return h("p", { class: "void" }, noValue);
  return [h("dl", { class: "figures", "data-id": "figures" }, (row.key === undefined ? totalFiguresOf(reply, row) : figuresOf(reply)).map((figure) =>
    h("div", null,
      h("dt", null, figure.title),
      h("dd", { class: figure.warn?.(row) && "warn", "data-field": figure.field, title: figure.exact?.(row) }, figure.text(row))))),
    byBuckets(reply) && h("p", { class: "note" }, "The quantiles are only as fine as the source's buckets.")];
}
