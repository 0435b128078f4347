// The first view: is something wrong, since when, and who is behind it.

import { get } from "./api.js";
import { changesCard, figuresThatChange, getChanges } from "./changes.js";
import { seriesOf } from "./charts.js";
import { h } from "./dom.js";
import { judge } from "./failing.js";
import { failureTable, failuresLink, sourceOf } from "./failures.js";
import { cell, figuresOf, headline, isActive } from "./figures.js";
import { isVoid, noValue, number, windowName, windowText } from "./format.js";
import { health } from "./health.js";
import { byButtons, byParam, namesOf, rowLink, whoLabel } from "./labels.js";
import { linesChart, mostLines, swatch } from "./lines.js";
import { card, column, heading, isOwn, keyHeading, largestOf, note, share, statLink, statName, table } from "./parts.js";
import { rolesOf } from "./roles.js";
import { minutesOf } from "./state.js";
import { failureTile, lagTile, latencyTile, rateTile } from "./tiles.js";
import { counted, getCharted, getInWindow, standsIn } from "./windows.js";

const mostFailing = 4;

export async function overview(state, list) {
  // Keys may keep no minutes, but the rolling hour has nearly all that those would.
  const { stats: failures } = await (minutesOf(state.span) ? get("failures", { window: "trailing_hour" }) : get("failures", list.asked));
  const { used, traffic, failure, latency, slowest, rates, lag } = rolesOf(list, failures);
  const who = (stat) => whoLabel(stat, state.by);
  const keyed = (stat) => stat !== undefined && namesOf(stat).length > 0;
  const main = failure && sourceOf(failure.stat, failure.calls_stat, list);
  const failing = Promise.all(failingSources(failures, failure, list).map(async (source) => {
    const reply = await getInWindow("failures", { stat: source.stat, by: byParam(who(source)), limit: 100 }, state, source);
    return { reply, ...(await judge(reply, source, list)) };
  }));

  const [notices, tiles, rankings, changes] = await Promise.all([
    failing.then((found) => health(state, list, found.map(({ notice }) => notice), main !== undefined)),
    Promise.all([
      traffic && rateTile("Traffic", traffic, who(traffic), state, list),
      ...rates.map((stat) => rateTile("", stat, who(stat), state, list)),
      main && failureTile(main, state.by, state, list),
      latency && latencyTile(latency, who(latency), state, list),
      lag && lagTile(lag, state, list),
    ]),
    Promise.all([
      ...[traffic, rates[0]].filter(keyed).map((stat) => busiest(stat, [who(stat)], state, list)),
      failing.then((found) => found.map(({ reply, chart }) => mostFailed(reply, chart, state, list))),
      keyed(slowest) && slowestOf(slowest, who(slowest), state, list),
      keyed(lag) && busiest(lag, namesOf(lag).includes(state.by) ? [state.by] : readers(lag), state, list),
    ]),
    Promise.all(comparisons(traffic, slowest, lag, who).filter(([stat]) => keyed(stat)).map(([stat, params]) => getChanges(state, stat, params))),
  ]);
  const labels = [...new Set([traffic, main, slowest].filter(keyed).flatMap(namesOf))];
  return [
    heading("Overview", note(windowText(list, list))),
    notices,
    used.length === 0 && note("Nothing has been recorded yet."),
    h("div", { class: "tiles", "data-id": "tiles" }, tiles),
    labels.length > 1 && byButtons(labels, labels.includes(state.by) ? state.by : traffic && who(traffic)),
    h("div", { class: "rankings", "data-id": "rankings" }, rankings, changes.length > 0 && changesCard(changes, { named: true })),
    allStats(list),
  ];
}

// failingSources describes the stats with most failures, the main one first. A counter of
// calls and the distribution of their times may tell the same story, which is told once.
function failingSources(failures, main, list) {
  const stories = new Map();
  for (const source of [...failures].sort((a, b) => (b === main) - (a === main) || b.total.failed - a.total.failed)) {
    const story = `${source.total.failed} ${source.total.calls}`;
    if (source.total.failed > 0 && !stories.has(story)) stories.set(story, sourceOf(source.stat, source.calls_stat, list));
  }
  return [...stories.values()].filter(Boolean).slice(0, mostFailing);
}

// readers gives a lag's labels but for its queue, so that one reader with many queues does not hide the next.
function readers(lag) {
  const names = namesOf(lag).filter((name) => !/(^|[_.])(queue|partition|shard)([_.]?id)?$/i.test(name));
  return names.length > 0 ? names : namesOf(lag);
}

// comparisons lists each stat whose changes are shown, with the parameters to ask by.
function comparisons(traffic, slowest, lag, who) {
  const grouped = (stat, figure) => [stat, { by: groupBy(stat, [who(stat)]), figure }];
  return [
    ...(traffic ? [grouped(traffic, figuresThatChange(traffic)[0])] : []),
    ...(traffic && who(traffic) && namesOf(traffic).length > 1 ? [[traffic, { figure: figuresThatChange(traffic)[0] }]] : []),
    ...(slowest ? [grouped(slowest, "avg")] : []),
    ...(lag ? [[lag, { by: groupBy(lag, readers(lag)) }]] : []),
  ];
}

// A stat with one label has no groups but its keys, which lead straight to their charts.
const groupBy = (stat, names) => (stat.open_labels || stat.label_names.length > names.length ? byParam(...names) : null);

function ranking(id, title, link, reply, state, list, ...body) {
  const window = reply.window !== list.window || standsIn(state, reply, list) ? ` ${windowName(reply)}` : "";
  return card(id, [title, " ", link, window && h("small", null, window, standsIn(state, reply, list) && ", the nearest that its keys keep")], body);
}

function rankedTable(title, reply, fields, chart) {
  const figures = fields.map((field) => figuresOf(reply).find((figure) => figure.field === field)).filter(Boolean);
  const rows = reply.rows.filter((row) => isActive(reply, row));
  const largest = largestOf(rows, reply.sort);
  if (rows.length === 0) return note(isVoid(reply) ? noValue : "Nothing in this window.");
  return table(`${title} of ${reply.stat}`,
    [column(keyHeading(reply)), figures.map((figure) => column(figure.title, true))],
    rows.map((row) => h("tr", { "data-id": row.key },
      h("th", { scope: "row", class: "share", style: share(row[reply.sort], largest) }, chart && swatch(chart, row.key), rowLink(reply, row)),
      figures.map((figure) => cell(figure, row)))));
}

// busiest ranks the largest groups of a stat, over the chart that they share.
async function busiest(stat, names, state, list) {
  const by = groupBy(stat, names);
  const { reply, chart, axis } = await getCharted("rows", { stat: stat.stat, by, top: mostLines }, state, counted(stat));
  const [title, fields] = { gauge: ["Furthest behind", ["value", "age_seconds"]], counter: ["Busiest", ["sum", "tps"]], distribution: ["Busiest", ["times", "tps"]] }[stat.kind];
  const drawn = { ...chart, rows: chart.rows.filter((row) => isActive(stat, row)) };
  return ranking(stat.stat, title, statLink(stat, { by: by && names.length === 1 ? names[0] : null }), reply, state, list,
    rankedTable(title, reply, fields, drawn), drawn.rows.length > 0 && linesChart(drawn, axis, seriesOf(stat).at(-1), list));
}

async function slowestOf(stat, name, state, list) {
  const [by, sort] = [groupBy(stat, [name]), stat.kind === "counter" ? "avg" : "p99"];
  const reply = await getInWindow("rows", { stat: stat.stat, by, sort, limit: mostLines }, state, stat);
  return ranking(`${stat.stat} slowest`, "Slowest", statLink(stat, { sort, by: by && name }), reply, state, list, rankedTable("Slowest", reply, [sort, "times"]));
}

function mostFailed(reply, chart, state, list) {
  const rows = reply.rows.filter((row) => row.failed > 0).slice(0, mostLines);
  return rows.length > 0 && ranking(`${reply.stat} failed`, "Most failures", h("a", { href: failuresLink(reply, { by: state.by }) }, statName(reply.stat)),
    reply, state, list, failureTable(reply, rows), chart);
}

const allStats = (list) =>
  card("all", "All stats", table("All stats",
    [column("Stat"), column("All keys", true), column("Keys", true), h("th", { scope: "col", class: "wide" }, "Help")],
    [...list.stats].sort((a, b) => isOwn(a) - isOwn(b) || (a.keys === 0) - (b.keys === 0)).map((stat) => h("tr", { "data-id": stat.stat },
      h("th", { scope: "row" }, statLink(stat)),
      h("td", { class: "num" }, headline(stat, stat.total, list)),
      h("td", { class: "num" }, number(stat.keys)),
      h("td", { class: "wide note" }, stat.help)))));
