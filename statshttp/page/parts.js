// Small pieces that several views share.

import { h } from "./dom.js";
import { count, number, windowText } from "./format.js";
import { linkTo } from "./state.js";

export const overflowKey = "(other)";

export const isOwn = (stat) => stat.stat.startsWith("STATROLL_");

// spaced shows a key's spaces as spaces, unless one would not be seen.
export function spaced(key) {
  const words = key?.split("\\x20");
  return words?.includes("") ? key : words?.join(" ");
}

// keyText sets a key apart, so that right-to-left text cannot reorder its neighbours.
export function keyText(stat, key) {
  if (key === overflowKey) return h("em", { title: "Writes that did not fit, and the figures of evicted keys" }, key);
  if (key === "") return h("em", null, stat.label_names.length > 0 ? "empty key" : "no labels");
  return h("bdi", null, wrapAfter(spaced(key), /(?<=@)/));
}

export const keyLink = (stat, key) => h("a", { class: "key", href: linkTo({ stat: stat.stat, key }) }, keyText(stat, key));

// Long names wrap between their parts before they break anywhere else.
const wrapAfter = (text, places) => text.split(places).map((part, i) => [i > 0 && h("wbr"), part]);

export const statName = (name) => wrapAfter(name, /(?<=[^_][_.])/);

export const keyHeading = (stat) => wrapAfter(stat.label_names.join("@"), /(?<=@)/);

export const statLink = (stat, view) => h("a", { href: linkTo({ stat: stat.stat, ...view }), title: stat.help || null }, statName(stat.stat));

export function statFacts(stat) {
  const keys = stat.max_keys > 0 ? `${number(stat.keys)} of at most ${count(stat.max_keys, "key")}` : count(stat.keys, "key");
  return [
    stat.help && h("p", { class: "help" }, stat.help),
    h("ul", { class: "chips" },
      h("li", null, stat.kind),
      stat.unit && h("li", null, `unit: ${stat.unit}`),
      stat.label_names.length > 0 && h("li", null, keys)),
  ];
}

export const card = (id, title, ...body) => h("section", { class: "card", "data-id": id }, title && h("h2", null, title), body);

export const note = (...text) => h("p", { class: "note" }, text);

export function windowNote(state, reply, list) {
  if (reply.kind === "gauge") return note("Present levels, whichever window is chosen");
  const standsIn = reply.kind === "distribution" && state.mode === "trailing" && state.span !== "start";
  return note(windowText(reply, list), standsIn && " (rolling windows keep no quantiles)");
}

// table scrolls sideways by itself, by keyboard too, when the screen is narrow.
export const table = (name, head, rows) =>
  h("div", { class: "scroll", role: "region", "aria-label": name, tabindex: 0, "data-id": "table" },
    h("table", null, head && h("thead", null, h("tr", null, head)), h("tbody", null, rows)));

export const column = (title, numeric) => h("th", { scope: "col", class: numeric && "num" }, title);

export const searchBox = (state, label) =>
  h("input", { id: "search", "data-id": "search", type: "search", value: state.search, placeholder: label, "aria-label": label, autocomplete: "off", spellcheck: "false" });

export const contains = (text, search) => text.toLowerCase().includes(search.toLowerCase());

// share draws a figure's part of the largest behind its cell.
export const share = (value, largest) => `--share: ${largest > 0 ? Math.max(0, (100 * Number(value ?? 0)) / largest).toFixed(1) : 0}%`;

export const largestOf = (rows, field) => Math.max(0, ...rows.map((row) => Number(row[field] ?? 0)));
