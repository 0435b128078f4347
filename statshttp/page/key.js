// One key, or all keys of a stat together: its figures, history and histogram.

import { address, getInWindow } from "./api.js";
import { histogramChart, historyChart, levelChart, seriesOf } from "./charts.js";
import { h } from "./dom.js";
import { figureList, lacksValue } from "./figures.js";
import { amount, exact, number, range } from "./format.js";
import { card, column, keyText, largestOf, note, share, statFacts, statLink, statName, table, windowNote } from "./parts.js";
import { linkTo } from "./state.js";
import { axes } from "./timeaxis.js";

const mostReadings = 900;

// The engine keeps no history of a gauge, so the page keeps what it has seen.
let watched = { id: null, readings: [] };

export async function keyView(state, stat, list) {
  const query = { stat: stat.stat, key: state.key };
  // A gauge's reading needs the present time, which a finished window lacks.
  const reply = await getInWindow("history", query, stat.kind === "gauge" ? { span: "start" } : state, stat.kind);
  const { row } = reply;
  const whole = row.value ?? row.sum;
  const rounded = (reply.kind === "counter" || row.value !== undefined) && !lacksValue(reply, row) && amount(whole, reply.unit) !== exact(whole, "");
  return [
    h("div", { class: "heading", "data-id": "heading" }, title(reply), windowNote(state, reply, list), statFacts(reply)),
    card("figures", null,
      figureList(reply, row),
      rounded && note(`Exactly ${exact(whole, reply.unit)}`),
      labelLinks(reply)),
    reply.histogram && reply.row.value === undefined && spread(reply),
    reply.kind === "gauge" ? levels(reply) : seriesOf(reply).map((series) =>
      card(series.field, [series.title, " ", h("small", null, "hatched where there is no record")], h("div", { class: "charts" }, Object.entries(axes).map(([span, axis]) =>
        historyChart(reply.history[`trailing_${span}`], axis, series, list))))),
    h("p", { class: "note", "data-id": "json" }, h("a", { href: address("history", { ...query, window: reply.window }) }, "These figures as JSON")),
  ];
}

function title(reply) {
  const { key } = reply.row;
  if (key === undefined && reply.label_names.length === 0) return h("h1", null, statName(reply.stat));
  return h("h1", null, statLink(reply), h("span", { class: "slash" }, " / "), key === undefined ? "All keys" : keyText(reply, key));
}

function labelLinks({ stat, row, label_names: names }) {
  if (names.length < 2 || !row.labels) return null;
  return h("p", { class: "tools" }, h("span", { class: "note" }, "Other keys with"), names.map((name) =>
    h("a", { class: "button", href: linkTo({ stat, [`label.${name}`]: row.labels[name] }) }, `${name} = `, h("bdi", null, row.labels[name]))));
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

function levels({ stat, row, time, unit }) {
  const value = row.value ?? row.max;
  if (value === undefined) return null;
  const id = JSON.stringify([stat, row.key]);
  if (watched.id !== id) watched = { id, readings: [] };
  watched.readings = [...watched.readings.slice(1 - mostReadings), { time, value }];
  return card("levels", [row.value === undefined ? "Highest level " : "Level ", h("small", null, "while this view has been open")], levelChart(watched.readings, unit));
}
