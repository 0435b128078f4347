// The overview's notices: what is wrong with the host's calls, and with the engine.

import { get } from "./api.js";
import { h } from "./dom.js";
import { floodNotices, isFlood } from "./flood.js";
import { clock, count, duration, earlierRun, number, windowName } from "./format.js";
import { valueText } from "./keytext.js";
import { hasLabels, isOwn, notice, statLink } from "./parts.js";
import { linkTo } from "./state.js";
import { getInWindow } from "./windows.js";

const overflow = "STATROLL_OVERFLOW";

const faults = new Map([
  ["STATROLL_CONSUMER_FAULTS", "Reports that consumers lost"],
  ["STATROLL_POLL_FAULTS", "Polls that failed"],
  ["STATROLL_SCRAPE_FAULTS", "Scrapes that failed"],
  ["STATROLL_HISTORY_FAULTS", "Faults of the history file"],
]);

// What became of a write that a stat could not take as it was, by cause.
const mistakes = new Map([
  ["labels", "had the wrong number of labels, and went to (other)"],
  ["long_key", "had a key of over 1 KiB, and went to (other)"],
  ["not_finite", "were NaN or infinite, and were dropped"],
]);

// No tick is longer than a minute.
const lateSeconds = 90;

// health lists the notices, the gravest first. It is given those of failing calls, and whether any stat tells of those.
export async function health(state, list, failing, tellsFailures) {
  const met = (stat) => stat.keys > 0 || stat.total.sum > 0;
  const [lost, refused] = await Promise.all([
    Promise.all(list.stats.filter((stat) => faults.has(stat.stat) && met(stat)).map((stat) => fault(stat, list))),
    refusals(state, list),
  ]);
  const found = [lateSampler(list), restart(list), failing, lost, refused, filling(list)].flat(Infinity).filter(Boolean);
  const levels = ["bad", "warn", "good", "info"];
  if (!list.down && found.every((line) => line.className === "info")) {
    found.push(notice("good", "Healthy", "healthy", tellsFailures && "Under 1% of calls failed. ", "No writes, reports or polls were lost."));
  }
  return h("ul", { class: "health", "data-id": "health", "aria-label": "Notices" }, found.sort((a, b) => levels.indexOf(a.className) - levels.indexOf(b.className)));
}

async function fault(stat, list) {
  const { total, rows } = await get("rows", { stat: stat.stat, limit: 1 });
  const recent = stat.total.sum > 0;
  const inWindow = recent && list.window !== "since_start" ? `${number(stat.total.sum)} (${windowName(list)}), ` : "";
  return (recent || total.sum > 0) && notice(recent ? "bad" : "info", recent ? "Fault" : "Earlier", stat.stat,
    h("a", { href: linkTo({ stat: stat.stat, span: "start" }) }, faults.get(stat.stat)),
    `: ${inWindow}${number(total.sum)} since start`,
    rows.map((row) => [", most from ", valueText(Object.values(row.labels ?? [row.key]).join(": "))]), ".");
}

// refusals tells of the writes that did not reach their keys: those of floods, and the host's mistakes.
async function refusals(state, list) {
  const own = list.stats.find((stat) => stat.stat === overflow);
  const reply = own?.keys > 0 ? await getInWindow("rows", { stat: overflow, limit: 100 }, state, own) : { rows: [] };
  const writes = reply.rows.filter((row) => row.sum > 0 && row.labels).map(({ labels, sum }) => ({ ...labels, sum }));
  return [
    await floodNotices(state, list, writes.filter(isFlood), reply),
    writes.filter((row) => !isFlood(row)).map(({ stat, cause, sum }) => notice("warn", "Mistake", `${stat} ${cause}`,
      `${count(sum, "write")} to `, statLink({ stat }), ` ${mistakes.get(cause) ?? `met the fault "${cause}"`} (${windowName(reply)}).`)),
  ];
}

function lateSampler(list) {
  const late = (Date.parse(list.now) - Date.parse(list.time)) / 1000;
  return list.window.startsWith("trailing_") && late >= lateSeconds && !earlierRun(list, list) &&
    notice("bad", "Stopped", "stopped", `The engine has taken no sample for ${duration(Math.round(late))}.`);
}

function restart(list) {
  const whose = earlierRun(list, list);
  return whose && notice(whose === "all" ? "warn" : "info", "Restarted", "restarted",
    `This process started at ${clock(list.started)}. ${whose === "all" ? "All" : "Some"} of this window's figures are of the one before it, `,
    `and the window has ${duration(Math.round(list.seconds))} on record.`);
}

const filling = (list) =>
  list.stats
    .filter((stat) => !isOwn(stat) && hasLabels(stat) && stat.keys >= 0.9 * stat.max_keys && stat.keys < stat.max_keys && !stat.folded_labels)
    .map((stat) => notice("info", "Filling", `filling ${stat.stat}`, statLink(stat), ` holds ${number(stat.keys)} of its ${number(stat.max_keys)} keys.`));
