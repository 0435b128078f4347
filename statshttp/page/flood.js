// Explains a full stat: which label exploded, what (other) holds, who is named, and what to do.

import { h } from "./dom.js";
import { figuresOf, isActive } from "./figures.js";
import { count, windowName } from "./format.js";
import { isFolded, overflowKey } from "./keytext.js";
import { namesOf, rowLink } from "./labels.js";
import { hasLabels, isOwn, notice, statLink } from "./parts.js";
import { linkTo } from "./state.js";
import { counted, getInWindow } from "./windows.js";

const mostNamed = 3;
const rough = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 2 });

export const isFlood = ({ cause }) => cause === "full" || cause === "dropped";

const isFull = (stat) => !isOwn(stat) && hasLabels(stat) && stat.max_keys > 0 && stat.keys >= stat.max_keys;

const keptLabels = (stat) => namesOf(stat).filter((name) => stat.folded_labels?.every((folded) => folded.name !== name));

const listed = (items) => items.map((item, i) => [i > 0 && (i < items.length - 1 ? ", " : " and "), item]);

// floodNotices gives one notice for each label that exploded, however many stats have it.
// The writes are those that met a full stat within the window of a reply.
export function floodNotices(state, list, writes, window) {
  const met = (stat, cause) => Number(writes.find((row) => row.stat === stat.stat && row.cause === cause)?.sum ?? 0);
  const all = (stat) => met(stat, "full") + met(stat, "dropped");
  const byLabel = new Map();
  for (const stat of list.stats.filter((stat) => isFull(stat) || all(stat) > 0).sort((a, b) => all(b) - all(a))) {
    const label = stat.folded_labels?.[0].name ?? null;
    byLabel.set(label, [...(byLabel.get(label) ?? []), stat]);
  }
  return Promise.all([...byLabel].map(async ([label, stats]) => {
    // Only a stat that kept another label can tell who is behind the flood.
    const worst = stats.find((stat) => met(stat, "full") > 0 && keptLabels(stat).length > 0) ?? stats[0];
    const full = [listed(stats.map((stat) => statLink(stat))), stats.length > 1 ? " are full" : ` is full, at ${count(worst.max_keys, "key")}`];
    const cause = (worst.folded_labels ?? []).map(({ name, values }) => [h("b", null, name), ` has had about ${rough.format(values)} values`]);
    const what = [full, cause.length > 0 && [": the label ", listed(cause)], ". "];
    if (all(worst) === 0) return notice("info", "Full", `full ${label}`, what, "No write was turned away in this window.");

    const whose = stats.length > 1 ? ` to ${worst.stat}` : "";
    const kept = keptLabels(worst);
    const folded = met(worst, "full") > 0 && [
      `${count(met(worst, "full"), "write")}${whose} (${windowName(window)}) had no key of their own. They are counted under `,
      h("a", { href: linkTo({ stat: worst.stat, search: overflowKey }) }, overflowKey),
      `, so the total${kept.length > 0 ? ` and the sums by ${kept.join(" and ")} are` : " is"} exact. `];
    const dropped = stats.filter((stat) => met(stat, "dropped") > 0).map((stat) => `${stat.stat} dropped ${count(met(stat, "dropped"), "level")} of new keys. `);
    return notice(dropped.length > 0 ? "warn" : "info", "Flood", `full ${label}`, what, folded, dropped, await named(state, worst),
      label === null ? "If you need every key, raise MaxKeys." : ["Find what invents values of ", label, ", or raise MaxKeys if they are real."]);
  }));
}

// named lists who is behind a flood: the largest folded rows, and the keys that won places beyond the cap.
async function named(state, stat) {
  const largest = (params) => getInWindow("rows", { stat: stat.stat, limit: mostNamed, ...params }, state, counted(stat));
  const [folded, hot] = await Promise.all([largest({ search: overflowKey }), stat.hot_keys > 0 && largest({ hot: true })]);
  const sized = (reply, rows) => listed(rows.map((row) => [rowLink(reply, row), ` (${figuresOf(reply)[0].text(row)})`]));
  const rows = folded.rows.filter((row) => isFolded(row) && row.key !== overflowKey && isActive(stat, row));
  return [
    rows.length > 0 && ["Most went to ", sized(folded, rows), ". "],
    hot && hot.rows.length > 0 && [h("a", { href: linkTo({ stat: stat.stat, hot: true }) }, count(hot.matched, "busy key")),
      hot.matched === 1 ? " kept its name: " : hot.matched > hot.rows.length ? " kept their names, led by " : " kept their names: ", sized(hot, hot.rows), ". "],
  ];
}
