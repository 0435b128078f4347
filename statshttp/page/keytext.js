// Shows keys and labels as people wrote them. They are always text, never markup.

import { h } from "./dom.js";

export const overflowKey = "(other)";

// labelText gives a label's value as filters take it. An open label's can be any JSON.
export const labelText = (value) =>
  typeof value === "object" ? JSON.stringify(value, (_, part) => (typeof part === "bigint" ? Number(part) : part)) : String(value);

// plain undoes the escapes that only a log line needs. It leaves those of what would not be
// seen, such as a control character or a space at the end, and of what would read as an escape.
export function plain(text) {
  const shown = text.replace(/\\x(5b|5d|40)|\\x5c(?!x)/g, (escape) => String.fromCharCode(parseInt(escape.slice(2), 16)));
  const words = shown.split("\\x20");
  return words.includes("") ? shown : words.join(" ");
}

export const isFolded = ({ key, labels }) => key === overflowKey || Object.values(labels ?? {}).includes(overflowKey);

// valueText sets a value apart, so that right-to-left text cannot reorder its neighbours.
export const valueText = (text) => h(text === overflowKey ? "em" : "bdi", null, plain(text));

export function keyText(stat, { key, labels }) {
  if (key === "") return h("em", null, (stat.by ?? stat.label_names).length > 0 ? "empty key" : "no labels");
  if (stat.open_labels && !stat.by && labels) {
    return Object.entries(labels).map(([name, value], i) =>
      [i > 0 && " ", h("span", { class: "pair" }, h("bdi", { class: "note" }, name), "=", valueText(labelText(value)))]);
  }
  const parts = (stat.by ?? stat.label_names).length > 1 ? key.split("@") : [key];
  return parts.map((part, i) => [i > 0 && [h("span", { class: "between" }, "@"), h("wbr")], valueText(part)]);
}
