// The first view: health, rates, latency, lag and the busiest keys.

import { get, getInWindow, unlessGone } from "./api.js";
import { sparkline } from "./charts.js";
import { h } from "./dom.js";
import { cell, figuresOf, headline, lacksValue } from "./figures.js";
import { age, amount, duration, isTime, isVoid, noValue, number, rate, windowName, windowText } from "./format.js";
import { health } from "./health.js";
import { levelSparkline, levelsOf, trend } from "./levels.js";
import { card, column, hasLabels, isOwn, keyHeading, keyLink, keyText, largestOf, note, share, statLink, statName, table } from "./parts.js";
import { linkTo } from "./state.js";
import { axes } from "./timeaxis.js";

const topKeys = 5;

// The broker kit's stats come first where they exist. Any other host gets its busiest.
const favourites = [
  "TOPIC_PUT_NUMS", "GROUP_GET_NUMS", "TOPIC_PUT_SIZE", "STORE_PUT_LATENCY", "TOPIC_PUT_LATENCY", "GROUP_GET_FALL_SIZE", "GROUP_GET_FALL_TIME",
];

const isRate = (stat) => stat.kind === "counter" && !isTime(stat.unit);
const isLag = (stat) => stat.kind === "gauge" && /(^|[^a-z])(lag|fall|behind|backlog|pending)/i.test(stat.stat);

// pick chooses by what has been recorded but orders by name, so that cards do not swap places.
function pick(stats, most) {
  const favour = (stat) => favourites.indexOf(stat.stat) + 1 || favourites.length + 1;
  const byFavour = (a, b) => favour(a) - favour(b);
  const chosen = [...stats].sort((a, b) => byFavour(a, b) || Number(b.total.times) - Number(a.total.times)).slice(0, most);
  return stats.filter((stat) => chosen.includes(stat)).sort(byFavour);
}

export async function overview(state, list) {
  const used = list.stats.filter((stat) => !isOwn(stat) && !stat.no_total && (stat.keys > 0 || stat.total.times > 0));
  const latencies = pick(used.filter((stat) => stat.kind === "distribution"), 1);
  const lags = pick(used.filter(isLag), 1);
  const rates = pick(used.filter(isRate), 5 - latencies.length - lags.length);
  const busiest = pick(used.filter((stat) => isRate(stat) && hasLabels(stat)), 2);
  const slowest = pick(used.filter((stat) => stat.kind !== "gauge" && isTime(stat.unit) && hasLabels(stat)), 1);
  // Each is a title, a stat and the figures to show, sorted by the first.
  const rankings = [
    ...busiest.map((stat) => ["Busiest", stat, ["sum", "tps"]]),
    ...slowest.map((stat) => ["Slowest", stat, [stat.kind === "counter" ? "avg" : "p99", "times"]]),
    ...lags.map((stat) => ["Furthest behind", stat, ["value", "age_seconds"]]),
  ];

  const history = (stat) => getInWindow("history", { stat: stat.stat }, state, stat.kind);
  const [healthList, histories, tops] = await Promise.all([
    health(state, list),
    Promise.all([...rates, ...latencies].map(history)),
    Promise.all(rankings.map(([, stat, [sort]]) => getInWindow("rows", { stat: stat.stat, sort, limit: topKeys }, state, stat.kind))),
  ]);
  const span = state.span === "start" ? "day" : state.span;
  const lagTiles = await Promise.all(tops.filter((reply) => reply.kind === "gauge" && reply.rows.length > 0).map((reply) => lagTile(reply, span, list)));
  return [
    h("div", { class: "heading", "data-id": "heading" }, h("h1", null, "Overview"), note(windowText(list, list))),
    healthList,
    used.length === 0 && note("Nothing has been recorded yet."),
    h("div", { class: "tiles", "data-id": "tiles" },
      histories.map((reply) => historyTile(reply, sparkline(reply, span, list))),
      lagTiles),
    h("div", { class: "rankings", "data-id": "rankings" },
      tops.map((reply, i) => hasLabels(reply) && ranking(rankings[i][0], reply, rankings[i][2], list))),
    allStats(list),
  ];
}

const tile = (stat, figure, detail, foot) =>
  h("a", { class: "card tile", "data-id": stat.stat, href: linkTo({ stat: stat.stat }), title: stat.help || null },
    h("span", { class: "name" }, statName(stat.stat)), h("strong", null, figure), h("span", { class: "note" }, detail), foot);

function historyTile(reply, spark) {
  const { row, unit } = reply;
  if (lacksValue(reply, row)) return tile(reply, noValue, windowName(reply), spark);
  if (reply.kind === "distribution") return tile(reply, [amount(row.p99, unit), h("small", null, " p99")], windowName(reply), spark);
  return tile(reply, rate(row.tps, unit), `${amount(row.sum, unit)} ${unit === "" || unit === "bytes" ? "in all" : unit}`, spark);
}

// lagTile shows the key that is furthest behind, and which way it is going.
async function lagTile(reply, span, list) {
  const [worst] = reply.rows;
  const history = await unlessGone(get("history", { stat: reply.stat, key: worst.key }));
  const levels = (span) => (history ? levelsOf(history, `trailing_${span}`, list) : []);
  // A young server has too few of the longer slots for a trend.
  const spans = Object.keys(axes);
  const shown = spans.slice(0, spans.indexOf(span) + 1).findLast((span) => trend(levels(span), reply.unit, list)) ?? span;
  const going = trend(levels(shown), reply.unit, list);
  const stale = worst.age_seconds >= 60 || !going;
  return tile(reply, [amount(worst.value, reply.unit), reply.keys > 1 && h("small", null, " max")],
    [going && h("span", { class: going.growing ? "trend warn" : "trend" }, going.text), going && ` over ${duration(Math.round(going.seconds))}`,
      going && stale && ", ", stale && `set ${age(worst.age_seconds)}`],
    [hasLabels(reply) && h("span", { class: "note whose" }, keyText(reply, worst)), levelSparkline(levels(shown), axes[shown], list)]);
}

function ranking(title, reply, fields, list) {
  const figures = fields.map((field) => figuresOf(reply).find((figure) => figure.field === field));
  const rows = reply.rows.filter((row) => reply.kind === "gauge" || row.times !== 0 || row.sum !== 0);
  const largest = largestOf(rows, reply.sort);
  const otherWindow = reply.kind === "distribution" && reply.window !== list.window;
  return card(reply.stat, [title, " ", statLink(reply, { sort: reply.sort }), otherWindow && h("small", null, ` ${windowName(reply)}`)],
    rows.length === 0 ? note(isVoid(reply) ? noValue : "Nothing in this window.") : table(`${title} keys of ${reply.stat}`,
      [column(keyHeading(reply)), figures.map((figure) => column(figure.title, true))],
      rows.map((row) => h("tr", { "data-id": row.key },
        h("th", { scope: "row", class: "share", style: share(row[reply.sort], largest) }, keyLink(reply, row)),
        figures.map((figure) => cell(figure, row))))));
}

const allStats = (list) =>
  card("all", "All stats", table("All stats",
    [column("Stat"), column("All keys", true), column("Keys", true), h("th", { scope: "col", class: "wide" }, "Help")],
    [...list.stats].sort((a, b) => isOwn(a) - isOwn(b) || (a.keys === 0) - (b.keys === 0)).map((stat) => h("tr", { "data-id": stat.stat },
      h("th", { scope: "row" }, statLink(stat)),
      h("td", { class: "num" }, headline(stat, stat.total, list)),
      h("td", { class: "num" }, number(stat.keys)),
      h("td", { class: "wide note" }, stat.help)))));
