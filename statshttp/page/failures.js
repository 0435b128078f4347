// The share of calls that fail: its view, and its cards on the overview.

import { address } from "./api.js";
import { historyChart } from "./charts.js";
import { h } from "./dom.js";
import { count, isVoid, missing, noValue, number, percent, rate } from "./format.js";
import { byButtons, byParam, filterButtons, filtersOf, namesOf, rowLink, whoLabel } from "./labels.js";
import { card, column, foldedNote, heading, keyHeading, largestOf, note, share, statLink, table, windowNote } from "./parts.js";
import { linkTo } from "./state.js";
import { getCharted, getInWindow } from "./windows.js";

export const failedSeries = ({ calls_stat: calls }) => calls
  ? { title: "Failed", field: "share", tone: "bad", show: percent, describe: (point) => point.calls > 0 && ` (${ofCalls(point)})` }
  : { title: "Failed", field: "failed", tone: "bad", show: number };

export const ofCalls = ({ failed, calls }) => (calls === undefined ? count(failed, "failure") : `${number(failed)} of ${number(calls)}`);

// sourceOf describes a stat that tells of failures. Where its calls are in another stat, it has
// only the labels and the minutes that both have.
export function sourceOf(name, callsName, list) {
  const [stat, calls] = [name, callsName ?? name].map((wanted) => list.stats.find((stat) => stat.stat === wanted));
  if (!stat || !calls || stat === calls) return stat;
  const shared = namesOf(stat).filter((label) => namesOf(calls).includes(label));
  return { ...stat, open_labels: false, label_names: shared, outcome_labels: undefined, keep_minutes: Math.min(stat.keep_minutes ?? 0, calls.keep_minutes ?? 0) };
}

export const failuresLink = (stat, view) => linkTo({ view: "failures", stat: stat.stat, ...view });

export function failureTable(reply, rows, view) {
  const largest = largestOf(rows, "failed");
  const cell = (field, text) => h("td", { class: "num", "data-field": field }, text);
  const shares = reply.calls_stat !== undefined;
  return table(`Failures of ${reply.stat}`,
    [column(keyHeading(reply)), shares && column("Share", true), column("Failed", true), shares && column("Calls", true)],
    rows.map((row) => h("tr", { "data-id": row.key },
      h("th", { scope: "row", class: "share bad", style: share(row.failed, largest) }, rowLink(reply, row, { view: "failures", ...view })),
      shares && cell("share", row.share === undefined ? missing : percent(row.share)),
      cell("failed", number(row.failed)),
      shares && cell("calls", number(row.calls)))));
}

export async function failuresView(state, stat, list) {
  const { calls_stat: callsName } = await getInWindow("failures", { stat: stat.stat, limit: 0 }, { span: "minute", mode: "last" }, stat);
  const source = sourceOf(stat.stat, callsName, list);
  const filters = filtersOf(state);
  const names = namesOf(source).filter((name) => !Object.hasOwn(filters, `label.${name}`));
  const by = whoLabel({ ...source, open_labels: false, label_names: names }, state.by) ?? names[0];
  const query = { stat: stat.stat, ...filters, by: byParam(by), limit: 50 };
  const { reply, chart, axis } = await getCharted("failures", query, state, source);
  const { total } = reply;
  const figure = (field, title, text) => h("div", null, h("dt", null, title), h("dd", { "data-field": field }, text));
  return [
    heading([statLink(stat, filters), h("span", { class: "slash" }, " / "), "Failures"], windowNote(state, reply, list), h("p", { class: "help" }, rule(reply, list))),
    Object.keys(filters).length > 0 && h("div", { class: "tools", "data-id": "filters" }, filterButtons(state)),
    card("total", null,
      isVoid(reply) ? h("p", { class: "void" }, noValue) : h("dl", { class: "figures" },
        total.share !== undefined && figure("share", "Share", percent(total.share)),
        figure("failed", "Failed", number(total.failed)),
        total.calls !== undefined && figure("calls", "Calls", number(total.calls)),
        figure("tps", "Rate of failures", rate(total.failed / (reply.seconds || Infinity), ""))),
      total.unknown > 0 && note(`${count(total.unknown, "more call")} lost the label that tells how they ended, and count on neither side.`),
      historyChart(chart.history, axis, failedSeries(reply), list)),
    by !== undefined && card("keys", null,
      byButtons(names, by),
      reply.rows.length > 0 ? failureTable(reply, reply.rows, filters) : note("Nothing in this window."),
      reply.matched > reply.rows.length && note(`The ${reply.rows.length} with most failures, of ${number(reply.matched)}.`),
      foldedNote(reply.rows)),
    h("p", { class: "note", "data-id": "json" }, h("a", { href: address("failures", { ...query, ...reply.asked }) }, "These figures as JSON")),
  ];
}

function rule(reply, list) {
  if (reply.calls_stat === reply.stat) return `A call has failed if its ${reply.outcome_labels.join(" or ")} says so. A client's mistake, such as a 404, is no failure.`;
  const calls = list.stats.find((stat) => stat.stat === reply.calls_stat);
  return calls ? ["The failures that this stat counts, beside ", statLink(calls), "."] : "No stat counts the calls that these failures are among.";
}
