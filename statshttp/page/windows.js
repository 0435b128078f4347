// Chooses the API's window for the reader's, by what a stat keeps.

import { get } from "./api.js";
import { minutesOf } from "./state.js";
import { axes, minutesAxis } from "./timeaxis.js";

const leastSeconds = 9; // a default tick, less its jitter

// keptMinutes says how many minutes a request can cover. Every total has an hour of them.
function keptMinutes(route, params, stat) {
  const ofKeys = route === "rows" || (route === "failures" && stat.outcome_labels) ||
    Object.entries(params).some(([name, value]) => value != null && /^(key|by|label\..*)$/s.test(name));
  return Math.max(stat?.keep_minutes ?? 0, ofKeys ? 0 : 60);
}

// nearest gives the reader's choice as {minutes} or {span, mode}, or else what is kept that is nearest in length.
function nearest({ span, mode }, kept) {
  const wanted = minutesOf(span);
  if (!wanted) return { span, mode };
  const off = (length) => Math.abs(Math.log(length / wanted));
  if (kept > 1 && off(Math.min(kept, wanted)) <= Math.min(off(1), off(60))) return { minutes: Math.min(kept, wanted) };
  return { span: off(1) < off(60) ? "minute" : "hour", mode: "trailing" };
}

// candidates lists the window to ask for, and then those that stand in while it is nearly empty.
// Rolling windows keep no quantiles, so those come from the nearest that do.
function candidates({ minutes, span, mode }, quantiles) {
  const named = (...names) => names.map((window) => ({ window }));
  if (minutes) return [{ minutes }, ...named("since_start")];
  if (span === "start") return named("since_start");
  if (mode !== "trailing") return named(`${mode}_${span}`);
  if (!quantiles) return named(`trailing_${span}`, "since_start");
  return span === "minute" ? named("recent", "since_start") : named(`this_${span}`, `last_${span}`, "since_start");
}

// counted makes getInWindow ask for a distribution's counts, which every window has.
export const counted = (stat) => ({ ...stat, counted: true });

// getInWindow asks for the reader's window. Just after the start a rolling one holds only the
// time up to the first tick, which may be a few milliseconds and says nothing of the rates.
export async function getInWindow(route, params, state, stat) {
  const quantiles = stat?.kind === "distribution" && !stat.counted && route !== "failures";
  let reply;
  for (const window of candidates(nearest(state, keptMinutes(route, params, stat)), quantiles)) {
    reply = { ...(await get(route, { ...params, ...window })), asked: window };
    // An hour or a day that has just begun may not have had its first value.
    const unfilled = state.mode === "trailing" && reply.window.startsWith("this_") && (reply.total ?? reply.row)?.times === 0;
    if (reply.seconds >= leastSeconds && !unfilled) break;
  }
  return reply;
}

// chartWindow gives the window whose slots or minutes go with the reader's, with its name and its axis.
export function chartWindow(route, params, state, stat) {
  const { minutes, span } = nearest(state, keptMinutes(route, params, stat));
  if (minutes) return { params: { minutes }, name: "minutes", axis: minutesAxis(minutes) };
  const charted = span === "start" ? "day" : span;
  return { params: { window: `trailing_${charted}` }, name: `trailing_${charted}`, axis: axes[charted] };
}

// getCharted is getInWindow with a chart: the same reply if that has slots, and otherwise one that does.
export async function getCharted(route, params, state, stat) {
  const { params: window, name, axis } = chartWindow(route, params, state, stat);
  const reply = await getInWindow(route, { ...params, history: true }, state, stat);
  return { reply, axis, chart: reply.window === name ? reply : await get(route, { ...params, history: true, ...window }) };
}

// standsIn says that a reply is not of the minutes that the reader chose, since its keys do not keep them.
export const standsIn = (state, reply, list) => list.window === "minutes" && reply.asked.minutes !== minutesOf(state.span);
