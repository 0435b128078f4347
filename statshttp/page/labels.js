// A stat's labels: grouping by one, and keeping the keys that have some values.

import { h } from "./dom.js";
import { keyText, labelText, overflowKey, valueText } from "./keytext.js";
import { linkTo, linkWith } from "./state.js";

const prefix = "label.";

export const namesOf = (stat) => (stat.open_labels ? (stat.seen_labels ?? []) : stat.label_names);

// The labels that best say who is behind a figure, best first.
const telling = [/route$/, /^(handler|endpoint|path|uri)$/, /(rpc.method|operation|operation.name|command)$/, /tenant/, /^group$|consumer.group/, /topic|destination/];

// whoLabel gives the label to group a stat by, if it has any but those of an outcome.
export function whoLabel(stat, chosen) {
  const names = namesOf(stat);
  if (names.includes(chosen)) return chosen;
  const others = names.filter((name) => !stat.outcome_labels?.includes(name));
  return telling.map((pattern) => others.find((name) => pattern.test(name))).find(Boolean) ?? others[0];
}

// byParam writes labels for the API, which parts them by commas.
export const byParam = (...names) => names.filter((name) => name != null).map((name) => name.replaceAll(",", "\\x2c")).join() || null;

export const filtersOf = (state) => Object.fromEntries(Object.entries(state).filter(([name]) => name.startsWith(prefix)));

// groupFilters gives the filters that pick a group's keys.
export const groupFilters = ({ by }, row) =>
  Object.fromEntries(by.map((name) => [prefix + name, row.labels ? labelText(row.labels[name]) : overflowKey]));

export const filterText = (filters) =>
  Object.entries(filters).map(([name, value], i) => [i > 0 && ", ", `${name.slice(prefix.length)} = `, valueText(value)]);

export const filterButton = (name, text) =>
  h("a", { class: "button", href: linkWith({ [name]: null, offset: 0 }), title: "Remove this filter" }, text, " ×");

export const filterButtons = (state) => Object.entries(filtersOf(state)).map(([name, value]) => filterButton(name, filterText({ [name]: value })));

// rowLink leads from a key to its charts, and from a group to its keys, among those that view has.
export function rowLink(reply, row, view) {
  if (!reply.by) return h("a", { class: "key", href: linkTo({ stat: reply.stat, key: row.key }) }, keyText(reply, row));
  // This group has the keys that lack the open label, and no filter picks those.
  if (reply.open_labels && row.key === "") return h("em", null, "none");
  return h("a", { class: "key", href: linkTo({ stat: reply.stat, ...view, ...groupFilters(reply, row) }) }, keyText(reply, row));
}

// byButtons offers each name to group by. With the text for none, it offers that too.
export function byButtons(names, chosen, none) {
  const button = (by, text) => h("a", { class: "button", href: linkWith({ by, offset: 0 }), "aria-current": (chosen ?? null) === by && "true" }, text);
  return h("div", { class: "tools", role: "group", "aria-label": "Group by", "data-id": "grouping" },
    h("span", { class: "note" }, "Group by"), none && button(null, none), names.map((name) => button(name, name)));
}
