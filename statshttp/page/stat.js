// One stat: a table of its keys, which the server searches, sorts and pages.

import { address, getInWindow } from "./api.js";
import { h } from "./dom.js";
import { cell, figureList, figuresOf } from "./figures.js";
import { isVoid, missing, number } from "./format.js";
import { card, keyHeading, keyLink, largestOf, note, searchBox, share, statFacts, statName, table, windowNote } from "./parts.js";
import { linkTo, linkWith } from "./state.js";

const pageSize = 50;

export async function statView(state, stat, list) {
  const figures = figuresOf(stat);
  const filters = Object.entries(state).filter(([name]) => name.startsWith("label."));
  const query = {
    stat: stat.stat, ...Object.fromEntries(filters), search: state.search || null,
    sort: state.sort ?? figures[0].field, order: state.order, offset: state.offset, limit: pageSize,
  };
  const reply = await getInWindow("rows", query, state, stat.kind);

  return [
    h("div", { class: "heading", "data-id": "heading" }, h("h1", null, statName(stat.stat)), windowNote(state, reply, list), statFacts(reply)),
    card("total", ["All keys ", h("a", { href: linkTo({ stat: stat.stat, view: "total" }) }, "Charts")],
      figureList(reply, reply.total)),
    card("keys", null,
      h("div", { class: "tools", "data-id": "tools" },
        searchBox(state, "Search keys"),
        filters.map(([name, value]) =>
          h("a", { class: "button", href: linkWith({ [name]: null, offset: 0 }), title: "Remove this filter" }, `${name.slice("label.".length)} = ${value} ×`)),
        pager(reply)),
      reply.rows.length > 0 ? keyTable(reply, figures) : note(whyEmpty(reply))),
    h("p", { class: "note", "data-id": "json" }, h("a", { href: address("rows", { ...query, window: reply.window }) }, "These rows as JSON")),
  ];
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
      h("th", { scope: "row", class: "share", style: reply.sort !== "key" && share(row[reply.sort], largest) }, keyLink(reply, row.key)),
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
