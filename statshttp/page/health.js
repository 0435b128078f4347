// The engine's health: what it has dropped, and what it is about to.

import { get, getInWindow } from "./api.js";
import { h } from "./dom.js";
import { count, duration, number, windowName } from "./format.js";
import { hasLabels, isOwn, keyLink, statLink } from "./parts.js";
import { linkTo } from "./state.js";

const faults = new Map([
  ["STATROLL_OVERFLOW", "Writes that overflowed or were dropped"],
  ["STATROLL_CONSUMER_FAULTS", "Reports that consumers lost"],
  ["STATROLL_POLL_FAULTS", "Polls that failed"],
  ["STATROLL_HISTORY_FAULTS", "Faults of the history file"],
]);

// No tick is longer than a minute.
const lateSeconds = 90;
const namedKeys = 3;

export async function health(state, list) {
  const met = list.stats.filter((stat) => faults.has(stat.stat) && (stat.keys > 0 || stat.total.sum > 0));
  const found = [...lateSampler(list), ...(await Promise.all(met.map((stat) => fault(stat, list))))];
  if (found.length === 0) found.push(line("good", "Healthy", "No overflow, no dropped reports and no failed polls."));
  return h("ul", { class: "health", "data-id": "health", "aria-label": "The engine's health" }, found, crowded(list), await admitted(state, list));
}

const line = (level, word, ...text) => h("li", { class: level }, h("strong", null, word), h("span", null, text));

async function fault(stat, list) {
  const { total, rows } = await get("rows", { stat: stat.stat, limit: 1 });
  const recent = stat.total.sum > 0;
  const inWindow = recent && list.window !== "since_start" ? `${number(stat.total.sum)} (${windowName(list)}), ` : "";
  return line(recent ? "bad" : "warn", recent ? "Fault" : "Earlier",
    h("a", { href: linkTo({ stat: stat.stat, span: "start" }) }, faults.get(stat.stat)),
    `: ${inWindow}${number(total.sum)} since start`,
    rows.map((row) => [", most from ", h("bdi", null, Object.values(row.labels ?? [row.key]).join(": "))]), ".");
}

function lateSampler(list) {
  const late = (Date.parse(list.now) - Date.parse(list.time)) / 1000;
  if (!list.window.startsWith("trailing_") || late < lateSeconds) return [];
  return [line("bad", "Stopped", `The engine has taken no sample for ${duration(Math.round(late))}.`)];
}

// admitted names the busiest of the keys that full sets took in beyond their caps.
const admitted = (state, list) =>
  Promise.all(list.stats.filter((stat) => stat.hot_keys > 0).map(async (stat) => {
    const { rows, matched } = await getInWindow("rows", { stat: stat.stat, hot: true, limit: namedKeys }, state, stat.kind);
    return matched > 0 && line("warn", "Busy", statLink(stat), " admitted ",
      h("a", { href: linkTo({ stat: stat.stat, hot: true }) }, count(matched, "busy key")), " beyond its cap: ",
      rows.map((row, i) => [i > 0 && ", ", keyLink(stat, row)]), matched > rows.length ? " and others." : ".");
  }));

const ordinaryKeys = (stat) => stat.keys - (stat.hot_keys ?? 0);

const crowded = (list) =>
  list.stats
    .filter((stat) => !isOwn(stat) && hasLabels(stat) && stat.max_keys > 0 && ordinaryKeys(stat) >= 0.9 * stat.max_keys)
    .map((stat) => line("warn", ordinaryKeys(stat) < stat.max_keys ? "Filling" : "Full", statLink(stat), ` holds ${number(ordinaryKeys(stat))} of its ${number(stat.max_keys)} keys.`));
