// Small pieces that several views share.

import { h } from "./dom.js";
import { count, number, windowText } from "./format.js";
import { isFolded } from "./keytext.js";
import { linkTo } from "./state.js";
import { standsIn } from "./windows.js";

export const isOwn = (stat) => stat.stat.startsWith("STATROLL_");

export const hasLabels = (stat) => stat.label_names.length > 0 || stat.open_labels === true;

// Long names wrap between their parts before they break anywhere else.
const wrapAfter = (text, places) => text.split(places).map((part, i) => [i > 0 && h("wbr"), part]);

export const statName = (name) => wrapAfter(name, /(?<=[^_][_.])/);

export const keyHeading = (stat) => wrapAfter((stat.by ?? stat.label_names).join("@") || "labels", /(?<=@)/);

export const statLink = (stat, view) => h("a", { href: linkTo({ stat: stat.stat, ...view }), title: stat.help || null }, statName(stat.stat));

export function statFacts(stat) {
  const hot = stat.hot_keys ?? 0;
  const keys = stat.max_keys > 0 ? `${number(stat.keys - hot)} of at most ${count(stat.max_keys, "key")}` : count(stat.keys, "key");
  return [
    stat.help && h("p", { class: "help" }, stat.help),
    h("ul", { class: "chips" },
      h("li", null, stat.kind),
      stat.unit && h("li", null, `unit: ${stat.unit}`),
      hasLabels(stat) && h("li", null, keys),
      hot > 0 && h("li", null, `${count(hot, "busy key")} beyond the cap`)),
  ];
}

export const card = (id, title, ...body) => h("section", { class: "card", "data-id": id }, title && h("h2", null, title), body);

export const note = (...text) => h("p", { class: "note" }, text);

export const heading = (title, ...rest) => h("div", { class: "heading", "data-id": "heading" }, h("h1", null, title), rest);

// notice is a line of the overview's list of what is wrong. Its level is good, info, warn or bad.
export const notice = (level, word, id, ...text) => h("li", { class: level, "data-id": id }, h("strong", null, word), h("span", null, text));

export function windowNote(state, reply, list) {
  const kept = reply.keep_minutes > 1 ? `only ${reply.keep_minutes}` : "no";
  if (standsIn(state, reply, list)) return note(windowText(reply, list), ` (the nearest window, since these keys keep ${kept} minutes)`);
  const lacksQuantiles = reply.kind === "distribution" && list.window.startsWith("trailing_") && reply.window !== list.window;
  return note(windowText(reply, list), lacksQuantiles && " (rolling windows keep no quantiles)");
}

export const foldedNote = (rows) =>
  rows.some(isFolded) && h("p", { class: "note", "data-id": "folded" }, h("em", null, "(other)"),
    " stands for values that have no key of their own: they came when the stat was full, or their keys were evicted. Their figures are exact, and in every total.");

// table scrolls sideways by itself, by keyboard too, when the screen is narrow.
export const table = (name, head, rows) =>
  h("div", { class: "scroll", role: "region", "aria-label": name, tabindex: 0, "data-id": "table" },
    h("table", null, head && h("thead", null, h("tr", null, head)), h("tbody", null, rows)));

export const column = (title, numeric) => h("th", { scope: "col", class: numeric && "num" }, title);

export const searchBox = (state, label) =>
  h("input", { id: "search", "data-id": "search", type: "search", value: state.search, placeholder: label, "aria-label": label, autocomplete: "off", spellcheck: "false" });

export const contains = (text, search) => text.toLowerCase().includes(search.trim().toLowerCase());

// share draws a figure's part of the largest behind its cell.
export const share = (value, largest) => `--share: ${largest > 0 ? Math.max(0, (100 * Number(value ?? 0)) / largest).toFixed(1) : 0}%`;

export const largestOf = (rows, field) => Math.max(0, ...rows.map((row) => Number(row[field] ?? 0)));
