// One key, one group, or all keys of a stat together: its figures, history and histogram.

import { address, get } from "./api.js";
import { histogramChart, historyChart, seriesOf, tailSeries } from "./charts.js";
import { h } from "./dom.js";
import { byBuckets, figureList, groupedLevel, lacksValue } from "./figures.js";
import { amount, exact, number, range, windowText } from "./format.js";
import { keyText, labelText } from "./keytext.js";
import { filterText, filtersOf } from "./labels.js";
import { levelChart, levelsOf } from "./levels.js";
import { card, column, foldedNote, hasLabels, heading, largestOf, note, share, statFacts, statLink, statName, table, windowNote } from "./parts.js";
import { linkTo, minutesOf } from "./state.js";
import { axes, minutesAxis } from "./timeaxis.js";
import { getInWindow } from "./windows.js";

// A heading shows at most three lines, which a longer key may overrun on a phone.
const longKey = 60;

export async function keyView(state, stat, list) {
  if (stat.no_total && hasLabels(stat) && state.key === undefined) {
    return card("refusal", statLink(stat), note("Its keys are unlike things, so they have no sum."));
  }
  const filters = state.key === undefined ? filtersOf(state) : {};
  const chosen = { stat: stat.stat, key: state.key, ...filters };
  // A gauge's total has no range over time, so one without labels is read by its only key.
  const query = stat.kind === "gauge" && !hasLabels(stat) && stat.keys > 0 ? { ...chosen, key: "" } : chosen;
  const whole = state.key === undefined && Object.keys(filters).length === 0;
  const kept = Math.max(stat.keep_minutes ?? 0, whole ? 60 : 0);
  const minutes = Math.min(kept, minutesOf(state.span) ?? (["minute", "hour"].includes(state.span) ? 60 : Infinity));
  const [reply, byMinute] = (await Promise.all([
    getInWindow("history", query, state, stat),
    minutes > 1 && get("history", { ...(stat.keep_minutes >= minutes ? query : chosen), minutes }),
  ])).map((reply) => reply && { ...reply, filters });
  const { row } = reply;
  const amountOf = row.value ?? row.sum;
  const rounded = (reply.kind === "counter" || row.value !== undefined) && !lacksValue(reply, row) && !reply.decimals && amount(amountOf, reply.unit) !== exact(amountOf, "");
  const minutesCard = byMinute && byMinutes(byMinute, minutes, reply.window !== "minutes", list);
  return [
    heading(title(reply), windowNote(state, reply, list), statFacts(reply)),
    card("figures", null,
      figureList(reply, row),
      rounded && note(`Exactly ${exact(amountOf, reply.unit)}`),
      row.key?.length > longKey && h("details", { class: "note", "data-id": "whole key" }, h("summary", null, "The whole key"), keyText(reply, row)),
      foldedNote([row]),
      labelLinks(reply)),
    minutesOf(state.span) && minutesCard,
    reply.histogram && row.value === undefined && spread(reply),
    reply.kind === "gauge" ? levels(reply, list) : seriesOf(reply).map((series) =>
      chartsCard(series.field, series.title, Object.entries(axes).map(([span, axis]) => historyChart(reply.history[`trailing_${span}`], axis, series, list)))),
    !minutesOf(state.span) && minutesCard,
    h("p", { class: "note", "data-id": "json" }, h("a", { href: address("history", { ...query, ...reply.asked }) }, "These figures as JSON")),
  ];
}

function title(reply) {
  const { row, filters } = reply;
  if (!row.key && !hasLabels(reply)) return statName(reply.stat);
  const group = Object.keys(filters).length > 0 ? filterText(filters) : "All keys";
  return [statLink(reply, filters), h("span", { class: "slash" }, " / "), row.key === undefined ? group : keyText(reply, row)];
}

function labelLinks({ stat, row, label_names: declared, open_labels: open }) {
  const names = open ? Object.keys(row.labels ?? {}) : declared;
  if (names.length < (open ? 1 : 2) || !row.labels) return null;
  return h("p", { class: "tools" }, h("span", { class: "note" }, "Other keys with"), names.map((name) => {
    const filter = { [`label.${name}`]: labelText(row.labels[name]) };
    return h("a", { class: "button", href: linkTo({ stat, ...filter }) }, filterText(filter));
  }));
}

function spread(reply) {
  const quantiles = reply.quantiles.map(({ quantile, value }) =>
    h("tr", null, h("th", { scope: "row" }, `p${number(100 * quantile)}`), h("td", { class: "num" }, amount(value, reply.unit))));
  return h("div", { class: "spread", "data-id": "spread" },
    card("histogram", reply.kind === "gauge" ? "Levels across the keys" : "Histogram", histogramChart(reply)),
    card("quantiles", ["Quantiles ", h("small", null, byBuckets(reply) ? "by buckets" : "within 2%")], table("Quantiles", null, quantiles)),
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

const levelTitle = (reply) => (reply.row.key === undefined && hasLabels(reply) ? groupedLevel[reply.group_rule] : "Level");

const levels = (reply, list) =>
  chartsCard("levels", levelTitle(reply), Object.entries(axes).map(([span, axis]) =>
    levelChart(levelsOf(reply, `trailing_${span}`, list), axis, reply.unit, list)));

// byMinutes shows the minutes that are kept, one by one and maybe together. Unlike slots they have quantiles.
function byMinutes(reply, minutes, together, list) {
  const axis = (title) => ({ ...minutesAxis(minutes), title: `${title}, by the minute` });
  const series = reply.kind === "distribution" ? [tailSeries(reply), seriesOf(reply).at(-1)] : seriesOf(reply);
  return card("minutes", ["Minutes ", h("small", null, windowText(reply, list))],
    together && reply.kind !== "gauge" && figureList(reply, reply.row),
    h("div", { class: "charts" }, reply.kind === "gauge"
      ? levelChart(levelsOf(reply, "minutes", list), axis(levelTitle(reply)), reply.unit, list)
      : series.map((one) => historyChart(reply.history.minutes, axis(one.title), one, list))));
}
