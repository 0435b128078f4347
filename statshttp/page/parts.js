// Small pieces that several views share.

import { h } from "./dom.js";
import { count, number, windowText } from "./format.js";
import { linkTo } from "./state.js";

export const overflowKey = "(other)";

export const isOwn = (stat) => stat.stat.startsWith("STATROLL_");

export const hasLabels = (stat) => stat.label_names.length > 0 || stat.open_labels === true;

// spaced shows a key's spaces as spaces, unless one would not be seen.
export function spaced(key) {
  const words = key?.split("\\x20");
  return words?.includes("") ? key : words?.join(" ");
}

// labelText gives a label's value as filters take it. An open label's can be any JSON.
export const labelText = (value) =>
  typeof value === "object" ? JSON.stringify(value, (_, part) => (typeof part === "bigint" ? Number(part) : part)) : String(value);

// keyText sets a key apart, so that right-to-left text cannot reorder its neighbours.
export function keyText(stat, { key, labels }) {
  if (key === overflowKey) return h("em", { title: "Writes that did not fit, and the figures of evicted keys" }, key);
  if (key === "") return h("em", null, (stat.by ?? stat.label_names).length > 0 ? "empty key" : "no labels");
  if (stat.open_labels && !stat.by && labels) {
    return Object.entries(labels).map(([name, value], i) =>
      [i > 0 && " ", h("span", { class: "pair" }, h("bdi", { class: "note" }, name), "=", h("bdi", null, labelText(value)))]);
  }
  return h("bdi", null, wrapAfter(spaced(key), /(?<=@)/));
}

export const keyLink = (stat, row) => h("a", { class: "key", href: linkTo({ stat: stat.stat, key: row.key }) }, keyText(stat, row));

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

export function windowNote(state, reply, list) {
  if (reply.kind === "gauge") return note(windowText(reply, list), " (for Min and Max; values are the present ones)");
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
