// One key, or all keys of a stat together: its figures, history and histogram.

import { address, get, getInWindow } from "./api.js";
import { histogramChart, historyChart, seriesOf } from "./charts.js";
import { h } from "./dom.js";
import { figureList, lacksValue } from "./figures.js";
import { amount, exact, number, range, windowText } from "./format.js";
import { levelChart, levelsOf } from "./levels.js";
import { card, column, hasLabels, keyText, labelText, largestOf, note, share, statFacts, statLink, statName, table, windowNote } from "./parts.js";
import { linkTo } from "./state.js";
import { axes, minutesAxis } from "./timeaxis.js";

export async function keyView(state, stat, list) {
  // A gauge's total has no range over time, so one without labels is read by its only key.
  const query = { stat: stat.stat, key: state.key ?? (stat.kind === "gauge" && !hasLabels(stat) && stat.keys > 0 ? "" : undefined) };
  if (stat.no_total && hasLabels(stat) && state.key === undefined) {
    return card("refusal", statLink(stat), note("Its keys are unlike things, so they have no sum."));
  }
  const minutes = Math.min(stat.keep_minutes ?? 0, ["minute", "hour"].includes(state.span) ? 60 : Infinity);
  const [reply, kept] = await Promise.all([getInWindow("history", query, state, stat.kind), minutes > 0 && get("history", { ...query, minutes })]);
  const { row } = reply;
  const whole = row.value ?? row.sum;
  const rounded = (reply.kind === "counter" || row.value !== undefined) && !lacksValue(reply, row) && !reply.decimals && amount(whole, reply.unit) !== exact(whole, "");
  return [
    h("div", { class: "heading", "data-id": "heading" }, title(reply), windowNote(state, reply, list), statFacts(reply)),
    card("figures", null,
      figureList(reply, row),
      rounded && note(`Exactly ${exact(whole, reply.unit)}`),
      labelLinks(reply)),
    reply.histogram && reply.row.value === undefined && spread(reply),
    kept && byMinutes(kept, minutes, list),
    reply.kind === "gauge" ? levels(reply, list) : seriesOf(reply).map((series) =>
      chartsCard(series.field, series.title, Object.entries(axes).map(([span, axis]) => historyChart(reply.history[`trailing_${span}`], axis, series, list)))),
    h("p", { class: "note", "data-id": "json" }, h("a", { href: address("history", { ...query, window: reply.window }) }, "These figures as JSON")),
  ];
}

function title(reply) {
  const { key } = reply.row;
  if (!key && !hasLabels(reply)) return h("h1", null, statName(reply.stat));
  return h("h1", null, statLink(reply), h("span", { class: "slash" }, " / "), key === undefined ? "All keys" : keyText(reply, reply.row));
}

function labelLinks({ stat, row, label_names: declared, open_labels: open }) {
  const names = open ? Object.keys(row.labels ?? {}) : declared;
  if (names.length < (open ? 1 : 2) || !row.labels) return null;
  return h("p", { class: "tools" }, h("span", { class: "note" }, "Other keys with"), names.map((name) =>
    h("a", { class: "button", href: linkTo({ stat, [`label.${name}`]: labelText(row.labels[name]) }) }, `${name} = `, h("bdi", null, labelText(row.labels[name])))));
}

function spread(reply) {
  const quantiles = reply.quantiles.map(({ quantile, value }) =>
    h("tr", null, h("th", { scope: "row" }, `p${number(100 * quantile)}`), h("td", { class: "num" }, amount(value, reply.unit))));
  return h("div", { class: "spread", "data-id": "spread" },
    card("histogram", reply.kind === "gauge" ? "Levels across the keys" : "Histogram", histogramChart(reply)),
    card("quantiles", ["Quantiles ", h("small", null, "within 2%")], table("Quantiles", null, quantiles)),
    reply.buckets && card("buckets", ["Exact buckets ", h("small", null, "each includes its upper edge")], buckets(reply)));
}

function buckets({ buckets, unit }) {
  const largest = largestOf(buckets, "times");
  const name = ({ up_to: edge }, i) => {
    if (i === 0) return `up to ${amount(edge, unit)}`;
    return edge === undefined ? `over ${amount(buckets[i - 1].up_to, unit)}` : range(buckets[i - 1].up_to, edge, unit);
  };
  return table("Exact buckets", [column("Value"), column("Count", true)], buckets.map((bucket, i) =>
    h("tr", null, h("th", { scope: "row", class: "share", style: share(bucket.times, largest) }, name(bucket, i)), h("td", { class: "num" }, number(bucket.times)))));
}

const chartsCard = (id, title, charts) =>
  card(id, [title, " ", h("small", null, "hatched where there is no record")], h("div", { class: "charts" }, charts));

const levelTitle = (reply) => (reply.row.key === undefined && hasLabels(reply) ? "Sum of the levels" : "Level");

const levels = (reply, list) =>
  chartsCard("levels", levelTitle(reply), Object.entries(axes).map(([span, axis]) =>
    levelChart(levelsOf(reply, `trailing_${span}`, list), axis, reply.unit, list)));

// byMinutes shows the minutes that a set keeps, together and one by one. Unlike slots they have quantiles.
function byMinutes(reply, minutes, list) {
  const axis = (title) => ({ ...minutesAxis(minutes), title: `${title}, by the minute` });
  const p99 = { title: "p99", field: "p99", show: (value) => amount(value, reply.unit) };
  const series = reply.kind === "distribution" ? [p99, seriesOf(reply).at(-1)] : seriesOf(reply);
  return card("minutes", ["Minutes ", h("small", null, windowText(reply, list))],
    reply.kind !== "gauge" && figureList(reply, reply.row),
    h("div", { class: "charts" }, reply.kind === "gauge"
      ? levelChart(levelsOf(reply, "minutes", list), axis(levelTitle(reply)), reply.unit, list)
      : series.map((one) => historyChart(reply.history.minutes, axis(one.title), one, list))));
}
