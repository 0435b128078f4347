// One stat: a table of its keys, which the server searches, sorts and pages.

import { address, get } from "./api.js";
import { changesCard, figuresThatChange, getChanges } from "./changes.js";
import { seriesOf, tailSeries } from "./charts.js";
import { h } from "./dom.js";
import { failuresLink } from "./failures.js";
import { cell, figureList, figuresOf, isActive } from "./figures.js";
import { isVoid, missing, number, windowName } from "./format.js";
import { overflowKey } from "./keytext.js";
import { byButtons, byParam, filterButton, filterButtons, filterText, filtersOf, namesOf, rowLink } from "./labels.js";
import { legend, linesChart, mostLines } from "./lines.js";
import { card, foldedNote, heading, keyHeading, largestOf, note, searchBox, share, statFacts, statName, table, windowNote } from "./parts.js";
import { linkTo, linkWith } from "./state.js";
import { chartWindow, getInWindow, standsIn } from "./windows.js";

const pageSize = 50;

export async function statView(state, stat, list) {
  const filters = filtersOf(state);
  const chosen = { stat: stat.stat, ...filters, by: byParam(state.by) };
  const query = {
    ...chosen, hot: state.hot, search: state.search || null,
    sort: state.sort ?? figuresOf(stat)[0].field, order: state.order, offset: state.offset, limit: pageSize,
  };
  const compared = !stat.no_total && stat.keys > 0;
  const [reply, largest, changes] = await Promise.all([
    getInWindow("rows", query, state, stat),
    compared && largestChart(chosen, state, stat, list),
    compared && Promise.all(figuresThatChange(stat).map((figure) => getChanges(state, stat, { ...chosen, figure }))),
  ]);
  // The total has its minutes even where the keys do not.
  const ownWindow = standsIn(state, reply, list);
  const links = (filters) => [
    h("a", { href: linkTo({ stat: stat.stat, view: "total", ...filters }) }, "Charts"),
    stat.outcome_labels && [" ", h("a", { href: failuresLink(stat, filters) }, "Failures")]];
  const names = namesOf(stat);

  return [
    heading(statName(stat.stat), windowNote(state, reply, list), statFacts(reply)),
    !reply.no_total && card("total", ["All keys ", ownWindow && h("small", null, `${windowName(stat.minutes ? { ...list, ...stat } : list)} `), links({})],
      ownWindow ? figureList({ ...list, ...stat }, stat.total) : figureList(reply, reply.total)),
    !reply.no_total && reply.matched_total && card("matched", ["Keys with ", filterText(filters), " ", links(filters)], figureList(reply, reply.matched_total)),
    !reply.no_total && !state.hot && (names.length > 1 || state.by !== undefined) && byButtons(names, state.by, "Nothing"),
    compared && h("div", { class: "rankings", "data-id": "compared" }, largest, changesCard(changes, { view: filters })),
    card("keys", null,
      h("div", { class: "tools", "data-id": "tools" },
        searchBox(state, "Search keys"),
        filterButtons(state),
        state.hot && filterButton("hot", "Admitted as busy"),
        pager(reply)),
      reply.rows.length > 0 ? keyTable(reply, filters) : note(await whyEmpty(reply, query)),
      foldedNote(reply.rows)),
    h("p", { class: "note", "data-id": "json" }, h("a", { href: address("rows", { ...query, ...reply.asked }) }, "These rows as JSON")),
  ];
}

// largestChart draws the largest few keys or groups together, so that it shows when one took off.
async function largestChart(chosen, state, stat, list) {
  const { params, axis } = chartWindow("rows", chosen, state, stat);
  const reply = await get("rows", { ...chosen, ...params, top: mostLines, history: true });
  const chart = { ...reply, rows: reply.rows.filter((row) => isActive(stat, row)) };
  const series = stat.kind === "distribution" && params.minutes ? [tailSeries(stat), seriesOf(stat).at(-1)] : seriesOf(stat);
  return card("largest", `${stat.kind === "gauge" ? "Highest" : "Busiest"} ${chosen.by ? "groups" : "keys"}`,
    chart.rows.length === 0 ? note("Nothing in this window.") : [
      h("div", { class: "charts" }, series.map((one) => linesChart(chart, axis, one, list))),
      legend(chart, (row) => rowLink(chart, row, filtersOf(state)))]);
}

async function whyEmpty(reply, query) {
  const { stat, search } = query;
  if (reply.matched > 0) return "There are no keys this far down.";
  if (reply.keys === 0) return "This stat has no keys yet.";
  if (!search && Object.keys(filtersOf(query)).length === 0) return "Nothing in this window.";
  const folded = await get("rows", { stat, search: overflowKey, limit: 0 });
  if (folded.matched === 0) return "No key matches.";
  return ["No key matches. A key that came when this stat was full, or that was evicted, has no row of its own: it is counted in ",
    h("a", { href: linkTo({ stat, search: overflowKey }) }, "the rows with (other)"), "."];
}

function keyTable(reply, filters) {
  const figures = figuresOf(reply);
  const blank = reply.kind !== "gauge" && isVoid(reply);
  const largest = largestOf(reply.rows, reply.sort);
  return table(`Keys of ${reply.stat}`,
    [sorter(reply, "key", keyHeading(reply)), figures.map((figure) => sorter(reply, figure.field, figure.title))],
    reply.rows.map((row) => h("tr", { "data-id": row.key },
      h("th", { scope: "row", class: "share", style: reply.sort !== "key" && share(row[reply.sort], largest) }, rowLink(reply, row, filters)),
      figures.map((figure) => (blank ? h("td", { class: "num" }, missing) : cell(figure, row))))));
}

function sorter(reply, field, title) {
  const sorted = reply.sort === field;
  const order = sorted ? (reply.order === "asc" ? "desc" : "asc") : null;
  return h("th", { scope: "col", class: field !== "key" && "num", "aria-sort": sorted && (reply.order === "asc" ? "ascending" : "descending") },
    h("a", { href: linkWith({ sort: field, order, offset: 0 }), "data-sort": field }, title));
}

function pager({ offset, matched, rows }) {
  const lastPage = Math.max(0, Math.ceil(matched / pageSize) - 1) * pageSize;
  // A step that leads nowhere stays a link, so that it keeps the keyboard's focus.
  const step = (rel, text, to, possible) =>
    h("a", { class: "button", rel, href: linkWith({ offset: possible ? to : offset }), "aria-disabled": !possible && "true" }, text);
  return h("div", { class: "pager", "data-id": "pager" },
    h("span", { class: "note" }, rows.length > 0 && `${number(offset + 1)} to ${number(offset + rows.length)} of ${number(matched)}`),
    (matched > pageSize || offset > 0) && [
      step("prev", "Previous", Math.min(lastPage, Math.max(0, offset - pageSize)), offset > 0),
      step("next", "Next", offset + pageSize, offset + pageSize < matched),
    ]);
}
