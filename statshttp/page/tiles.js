// The overview's tiles: one figure each, over its chart.

import { get, unlessGone } from "./api.js";
import { seriesOf, sparkline, tailSeries } from "./charts.js";
import { h } from "./dom.js";
import { failedSeries, failuresLink, ofCalls } from "./failures.js";
import { byBuckets, lacksValue } from "./figures.js";
import { age, amount, count, duration, isVoid, missing, noValue, number, percent, rate, windowName } from "./format.js";
import { keyText } from "./keytext.js";
import { namesOf } from "./labels.js";
import { levelSparkline, levelsOf, trend } from "./levels.js";
import { hasLabels, statName } from "./parts.js";
import { linkTo, minutesOf } from "./state.js";
import { axes, minutesAxis } from "./timeaxis.js";
import { chartWindow, counted, getCharted, getInWindow, standsIn } from "./windows.js";

const tile = (role, stat, href, figure, detail, foot) =>
  h("a", { class: "card tile", "data-id": stat.stat + (role === "Failed" ? " failed" : stat.counted ? " calls" : ""), "data-role": role, href, title: stat.help || null },
    h("span", { class: "title" }, role && h("b", null, role, " "), h("span", { class: "name" }, statName(stat.stat))),
    h("strong", null, figure), h("span", { class: "note" }, detail), foot);

const byLink = (stat, by, view) => linkTo({ stat: stat.stat, by: namesOf(stat).length > 1 ? by : null, ...view });

export async function rateTile(role, stat, by, state, list) {
  const calls = stat.kind === "distribution";
  const asked = calls ? counted(stat) : stat;
  const reply = await getInWindow("history", { stat: stat.stat }, state, asked);
  const { name, axis } = chartWindow("history", {}, state, stat);
  const spark = sparkline(reply.history[name] ?? [], axis, seriesOf(stat).at(-1), list);
  const { row, unit } = reply;
  if (lacksValue(reply, row)) return tile(role, asked, byLink(stat, by), noValue, windowName(reply), spark);
  const inAll = calls ? count(row.times, "call") : `${amount(row.sum, unit)} ${unit === "" || unit === "bytes" ? "in all" : unit}`;
  return tile(role, asked, byLink(stat, by), rate(row.tps, calls ? "" : unit), inAll, spark);
}

export async function failureTile(source, by, state, list) {
  const { reply, chart, axis } = await getCharted("failures", { stat: source.stat }, state, source);
  const { total } = reply;
  const figure = isVoid(reply) ? noValue : total.share === undefined ? missing : percent(total.share);
  return tile("Failed", source, failuresLink(source, { by }), h("span", { class: total.share >= 0.01 && "bad" }, figure),
    [total.calls > 0 ? ofCalls(total) : "no calls", standsIn(state, reply, list) && `, ${windowName(reply)}`],
    sparkline(chart.history, axis, failedSeries(reply), list));
}

// Only finished minutes keep their quantiles, so those are charted whatever the window.
export async function latencyTile(stat, by, state, list) {
  const minutes = minutesOf(state.span) ?? (state.span === "minute" ? 15 : 60);
  const [reply, kept] = await Promise.all([getInWindow("history", { stat: stat.stat }, state, stat), get("history", { stat: stat.stat, minutes })]);
  const { row, unit } = reply;
  return tile("Latency", stat, byLink(stat, by, { sort: hasLabels(stat) ? "p99" : null }),
    lacksValue(reply, row) ? noValue : [amount(row.p99, unit), h("small", null, byBuckets(reply) ? " p99, by buckets" : " p99")],
    [row.p50 !== undefined && `p50 ${amount(row.p50, unit)}, `, reply.window === list.window && row.max !== undefined ? `max ${amount(row.max, unit)}` : windowName(reply)],
    sparkline(kept.history.minutes, minutesAxis(minutes), tailSeries(stat), list));
}

// lagTile shows the key that is furthest behind, and which way it is going.
export async function lagTile(stat, state, list) {
  const reply = await getInWindow("rows", { stat: stat.stat, top: 1 }, state, stat);
  const [worst] = reply.rows;
  if (!worst) return null;
  const history = await unlessGone(get("history", { stat: stat.stat, key: worst.key }));
  const levels = (span) => (history ? levelsOf(history, `trailing_${span}`, list) : []);
  // A young server has too few of the longer slots for a trend.
  const spans = Object.keys(axes);
  const span = minutesOf(state.span) ? "hour" : state.span === "start" ? "day" : state.span;
  const shown = spans.slice(0, spans.indexOf(span) + 1).findLast((span) => trend(levels(span), stat.unit, list)) ?? span;
  const going = trend(levels(shown), stat.unit, list);
  const stale = worst.age_seconds >= 60 || !going;
  return tile("Lag", stat, linkTo({ stat: stat.stat }), [amount(worst.value, stat.unit), stat.keys > 1 && h("small", null, ` worst of ${number(stat.keys)}`)],
    [going && h("span", { class: going.growing ? "trend warn" : "trend" }, going.text), going && ` over ${duration(Math.round(going.seconds))}`,
      going && stale && ", ", stale && `set ${age(worst.age_seconds)}`],
    [hasLabels(stat) && h("span", { class: "note whose" }, keyText(reply, worst)), levelSparkline(levels(shown), axes[shown], list)]);
}
