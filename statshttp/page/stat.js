// One stat: a table of its keys, which the server searches, sorts and pages.

import { address, getInWindow } from "./api.js";
import { h } from "./dom.js";
import { cell, figureList, figuresOf } from "./figures.js";
import { isVoid, missing, number } from "./format.js";
import { card, keyHeading, keyLink, keyText, largestOf, note, overflowKey, searchBox, share, statFacts, statName, table, windowNote } from "./parts.js";
import { linkTo, linkWith } from "./state.js";

const pageSize = 50;

export async function statView(state, stat, list) {
  const figures = figuresOf(stat);
  const filters = Object.entries(state).filter(([name]) => name.startsWith("label."));
  const query = {
    stat: stat.stat, ...Object.fromEntries(filters), by: state.by?.replaceAll(",", "\\x2c"), hot: state.hot, search: state.search || null,
    sort: state.sort ?? figures[0].field, order: state.order, offset: state.offset, limit: pageSize,
  };
  const reply = await getInWindow("rows", query, state, stat.kind);

  return [
    h("div", { class: "heading", "data-id": "heading" }, h("h1", null, statName(stat.stat)), windowNote(state, reply, list), statFacts(reply)),
    !reply.no_total && card("total", ["All keys ", h("a", { href: linkTo({ stat: stat.stat, view: "total" }) }, "Charts")],
      figureList(reply, reply.total)),
    !reply.no_total && reply.matched_total && card("matched", "Keys with these labels", figureList(reply, reply.matched_total)),
    card("keys", null,
      h("div", { class: "tools", "data-id": "tools" },
        searchBox(state, "Search keys"),
        filters.map(([name, value]) => filterButton(name, `${name.slice("label.".length)} = ${value}`)),
        state.hot && filterButton("hot", "Admitted as busy"),
        pager(reply)),
      !reply.no_total && !state.hot && grouping(reply, state),
      reply.rows.length > 0 ? keyTable(reply, figures) : note(whyEmpty(reply))),
    h("p", { class: "note", "data-id": "json" }, h("a", { href: address("rows", { ...query, window: reply.window }) }, "These rows as JSON")),
  ];
}

const filterButton = (name, text) =>
  h("a", { class: "button", href: linkWith({ [name]: null, offset: 0 }), title: "Remove this filter" }, `${text} ×`);

// A set with open labels declares none, so its names are those of the keys that the page has shown.
let seen = { stat: null, names: new Set() };

function grouping(reply, state) {
  if (seen.stat !== reply.stat) seen = { stat: reply.stat, names: new Set() };
  if (reply.open_labels) for (const row of reply.rows) for (const name of Object.keys(row.labels ?? {})) seen.names.add(name);
  const names = reply.open_labels ? [...seen.names].sort() : reply.label_names;
  if (names.length < 2 && state.by === undefined) return null;
  const button = (by, text) => h("a", { class: "button", href: linkWith({ by, offset: 0 }), "aria-current": (state.by ?? null) === by && "true" }, text);
  return h("div", { class: "tools", role: "group", "aria-label": "Group by", "data-id": "grouping" },
    h("span", { class: "note" }, "Group by"), button(null, "Nothing"), names.map((name) => button(name, name)));
}

// A group has no history of its own, and leads to its keys.
function rowLink(reply, row) {
  if (!reply.by || row.key === overflowKey) return keyLink(reply, row);
  // This group has the keys that lack the open label, and no filter picks those.
  if (reply.open_labels && row.key === "") return h("em", null, "none");
  const filters = Object.entries(row.labels).map(([name, value]) => [`label.${name}`, value]);
  return h("a", { class: "key", href: linkWith({ ...Object.fromEntries(filters), by: null, search: "", offset: 0 }) }, keyText(reply, row));
}

function whyEmpty(reply) {
  if (reply.matched > 0) return "There are no keys this far down.";
  return reply.keys > 0 ? "No key matches." : "This stat has no keys yet.";
}

function keyTable(reply, figures) {
  const blank = reply.kind !== "gauge" && isVoid(reply);
  const largest = largestOf(reply.rows, reply.sort);
  return table(`Keys of ${reply.stat}`,
    [sorter(reply, "key", keyHeading(reply)), figures.map((figure) => sorter(reply, figure.field, figure.title))],
    reply.rows.map((row) => h("tr", { "data-id": row.key },
      h("th", { scope: "row", class: "share", style: reply.sort !== "key" && share(row[reply.sort], largest) }, rowLink(reply, row)),
      figures.map((figure) => (blank ? h("td", { class: "num" }, missing) : cell(figure, row))))));
}

function sorter(reply, field, title) {
  const sorted = reply.sort === field;
  const order = sorted ? (reply.order === "asc" ? "desc" : "asc") : null;
  return h("th", { scope: "col", class: field !== "key" && "num", "aria-sort": sorted && (reply.order === "asc" ? "ascending" : "descending") },
    h("a", { href: linkWith({ sort: field, order, offset: 0 }), "data-sort": field }, title));
}

function pager({ offset, matched, rows }) {
  const lastPage = Math.max(0, Math.ceil(matched / pageSize) - 1) * pageSize;
  // A step that leads nowhere stays a link, so that it keeps the keyboard's focus.
  const step = (rel, text, to, possible) =>
    h("a", { class: "button", rel, href: linkWith({ offset: possible ? to : offset }), "aria-disabled": !possible && "true" }, text);
  return h("div", { class: "pager", "data-id": "pager" },
    h("span", { class: "note" }, rows.length > 0 && `${number(offset + 1)} to ${number(offset + rows.length)} of ${number(matched)}`),
    (matched > pageSize || offset > 0) && [
      step("prev", "Previous", Math.min(lastPage, Math.max(0, offset - pageSize)), offset > 0),
      step("next", "Next", offset + pageSize, offset + pageSize < matched),
    ]);
}
