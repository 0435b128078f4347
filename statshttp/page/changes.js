// What changed: the keys and groups that differ most from their own last hour.

import { get } from "./api.js";
import { h } from "./dom.js";
import { amount, isTiming, number, rate, windowName } from "./format.js";
import { rowLink } from "./labels.js";
import { card, column, note, statLink, table } from "./parts.js";
import { minutesOf } from "./state.js";

const mostChanges = 5;

// figuresThatChange lists what to compare for a stat.
export function figuresThatChange(stat) {
  if (stat.kind === "gauge") return ["value"];
  if (stat.kind === "distribution") return ["tps", "avg"];
  return [isTiming(stat) ? "avg" : "tps"];
}

// getChanges compares the reader's minutes if the keys keep them, and otherwise the rolling minute.
export function getChanges(state, stat, params) {
  const minutes = minutesOf(state.span);
  const kept = minutes < 60 && stat.keep_minutes >= 60 && stat.kind !== "gauge";
  return get("changes", { stat: stat.stat, ...params, limit: mostChanges, minutes: kept ? minutes : null });
}

function change({ figure }, { now, before }) {
  if (figure === "tps" && (before === 0 || now === 0)) return now === 0 ? "stopped" : "new";
  if (before <= 0 || now <= 0) return now > before ? "up" : "down";
  return now > before ? `up ${number(now / before)}×` : `down ${Math.min(99, Math.round(100 * (1 - now / before)))}%`;
}

const show = ({ figure, kind, unit }, value) => (figure === "tps" ? rate(value, kind === "distribution" ? "" : unit) : amount(value, unit));

const figureNames = { tps: "rate", avg: "mean", value: "level" };

// changesCard lists the rows of some replies. A key that says no more than its group is left out.
export function changesCard(replies, { named, view } = {}) {
  const told = new Set();
  const rows = replies.flatMap((reply) => reply.rows.map((row) => [reply, row])).filter(([reply, row]) => {
    const story = JSON.stringify([reply.stat, reply.figure, String(row.now), String(row.before)]);
    return reply.by ? told.add(story) : !told.has(story);
  });
  const [first] = replies;
  const empty = replies.every((reply) => reply.before_seconds === 0) ? "The server has not run long enough to compare." : "Nothing differs much from its last hour.";
  return card("changes", ["What changed ", h("small", null, `${windowName(first)}, against the rest of the hour`)],
    rows.length === 0 ? note(empty) : table("What changed",
      [column("Key or group"), column("Change", true), column("Now", true)],
      rows.map(([reply, row]) => h("tr", { "data-id": JSON.stringify([reply.stat, reply.figure, reply.by, row.key]) },
        h("th", { scope: "row" }, rowLink(reply, row, view), " ", h("small", { class: "what" }, figureNames[reply.figure], named && [" of ", statLink(reply)])),
        h("td", { class: row.now > row.before ? "num rose" : "num fell", "data-field": "change" }, change(reply, row)),
        h("td", { class: "num", "data-field": "now" }, show(reply, row.now), " ", h("small", { class: "what" }, `from ${show(reply, row.before)}`))))));
}
