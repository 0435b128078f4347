// The overview's notice of failing calls: how many, whose, and since when.

import { get } from "./api.js";
import { historyChart } from "./charts.js";
import { h } from "./dom.js";
import { failedSeries, failuresLink, ofCalls } from "./failures.js";
import { percent, timeText } from "./format.js";
import { keyText } from "./keytext.js";
import { groupFilters } from "./labels.js";
import { notice, statName } from "./parts.js";
import { axes, minutesAxis } from "./timeaxis.js";

// A share of one in twenty is an alarm, if it is more than a few calls. One in a hundred is worth a word.
const alarming = 0.05;
const notable = 0.01;
const fewCalls = 5;
const mostNamed = 3;

const isAlarming = ({ share, failed }) => share >= alarming && failed >= fewCalls;

// judge looks at a reply of api/failures, for the stat that source describes. If there is cause
// it gives a notice, and a chart of the worst group's last hour.
export async function judge(reply, source, list) {
  const { total } = reply;
  // Among many groups, some always fail their only call.
  const leads = (row) => total.share >= notable && row.share >= alarming && row.failed > total.failed / 2;
  const groups = reply.rows.filter((row) => isAlarming(row) || leads(row));
  if (total.failed <= 0 || (total.share < notable && groups.length === 0)) return {};
  const alarm = [total, ...groups].some(isAlarming);
  const filters = groups.length > 0 && !(reply.open_labels && groups[0].key === "") ? groupFilters(reply, groups[0]) : {};
  const failed = (figures) => (figures.share === undefined ? ofCalls(figures) : `${percent(figures.share)} failed (${ofCalls(figures)})`);
  const long = source.keep_minutes >= 15 ? { minutes: Math.min(source.keep_minutes, 60) } : { window: "trailing_hour" };
  const [coarse, fine] = await Promise.all([long, { window: "trailing_minute" }].map((window) =>
    get("failures", { stat: source.stat, ...filters, history: true, ...window })));
  const when = onset(coarse, fine, list);
  const named = groups.slice(0, mostNamed).map((row, i) =>
    [h("a", { href: failuresLink(reply, groupFilters(reply, row)) }, keyText(reply, row)), `: ${failed(row)}`, i === 0 && when, ". "]);
  const line = notice(alarm ? "bad" : "warn", alarm ? "Failing" : "Errors", `failing ${reply.stat}`,
    named, groups.length > mostNamed && "Others fail too. ",
    groups.length > 0 && "All of ", h("a", { href: failuresLink(reply) }, statName(reply.stat)), `: ${failed(total)}`, groups.length === 0 && when, ".");
  const axis = long.minutes ? minutesAxis(long.minutes) : axes.hour;
  const title = [Object.keys(filters).length > 0 ? keyText(reply, groups[0]) : "All", `, ${axis.by}`];
  return { notice: line, chart: coarse.history.length > 0 && historyChart(coarse.history, axis, failedSeries(reply), list, title) };
}

// onset says when the latest run of failures began, and ended if it has, whatever the reader's window.
function onset(coarse, fine, list) {
  const byMinute = coarse.window === "minutes";
  // A slot in which the failures began has a smaller share than those after it.
  const least = Math.max(0, ...[...coarse.history, ...fine.history].map((point) => point.share ?? 0)) / 10;
  const fails = (point) => point.failed > 0 && !(point.share < least);
  const succeeds = (point) => point.calls > 0 && !fails(point);

  const last = coarse.history.findLastIndex(fails);
  const run = coarse.history.slice(coarse.history.slice(0, last + 1).findLastIndex(succeeds) + 1, last + 1).filter(fails);
  const ended = coarse.history.slice(last + 1).some(succeeds);
  const lately = fine.history.filter(fails);
  const at = (stamp) => timeText(stamp, list);
  if (lately.length > 0) {
    const withinTheMinute = byMinute ? Date.parse(run[0]?.start) >= Date.parse(fine.start) : run.reduce((sum, point) => sum + point.failed, 0) <= fine.total.failed;
    if (run.length === 0 || ended || withinTheMinute) return `, since ${at(lately[0].start)}`;
  }
  if (run.length === 0) return "";
  const earliest = (...stamps) => stamps.filter(Boolean).sort((a, b) => Date.parse(a) - Date.parse(b))[0];
  const [first] = run;
  const older = first === coarse.history[0] && Date.parse(first.start) > Date.parse(list.started);
  const began = older ? `since before ${at(first.time)}`
    : byMinute ? `since ${at(first.start)}` : `beginning between ${at(first.start)} and ${at(earliest(first.time, lately[0]?.time))}`;
  const over = lately.length === 0 && (ended || fine.history.some(succeeds));
  return `, ${began}${over ? `, and over by ${at(earliest(run.at(-1).time, fine.start))}` : ""}`;
}
