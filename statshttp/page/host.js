// The views that the host turns on: its subscribers, its runtime map and its properties.

import { Refusal, get } from "./api.js";
import { h } from "./dom.js";
import { cell, spreadFigures } from "./figures.js";
import { amount } from "./format.js";
import { card, column, contains, note, searchBox, statLink, statName, table } from "./parts.js";

export const hostViews = new Map([
  ["subscribers", { title: "Subscriber", show: subscribers }],
  ["runtime", { title: "Runtime", show: textView }],
  ["properties", { title: "Properties", show: textView }],
]);

const heading = (state, ...rest) => h("div", { class: "heading", "data-id": "heading" }, h("h1", null, hostViews.get(state.view).title), rest);

async function textView(state) {
  const text = await textOf(state.view, state.search);
  return [heading(state), card("text", null, h("div", { class: "tools" }, searchBox(state, "Search names and values")), text)];
}

// textOf shows one of the host's maps, or why it cannot: a stuck callback spoils nothing else.
async function textOf(route, search) {
  try {
    return textTable(hostViews.get(route).title, await get(route), search);
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    return h("p", { class: "note warn" }, `Not available: ${error.message}.`);
  }
}

function textTable(name, text, search) {
  const entries = Object.entries(text).filter((entry) => entry.some((part) => contains(part, search)));
  if (entries.length === 0) return note(search ? "Nothing matches." : "Nothing here yet.");
  return table(name, null, entries.map(([key, value]) => textRow(key, statName(key), value)));
}

const textRow = (id, name, value) => h("tr", { "data-id": id, class: "text" }, h("th", { scope: "row" }, name), h("td", null, value));

async function subscribers(state, { routes }) {
  const [{ timers, properties }, { stats }, hostText] = await Promise.all([
    get("subscribers"),
    get("stats"),
    routes.includes("properties") && textOf("properties", ""),
  ]);
  const prefixes = Object.keys(properties).flatMap((name) => /^(.*)registration-id$/s.exec(name)?.[1] ?? []);
  const scalars = stats.filter((stat) =>
    stat.kind !== "distribution" && !Object.hasOwn(properties, stat.stat) && prefixes.some((prefix) => stat.stat.startsWith(prefix)));
  const f = spreadFigures("s");
  const figures = [f.count, f.last, f.min, f.max, f.mean, f.stddev];
  return [
    heading(state, note("Since start, whichever window is chosen")),
    card("timers", "Timers", table("Timers",
      [column("Name"), figures.map((figure) => column(figure.title, true))],
      Object.entries(timers).map(([name, timer]) => h("tr", { "data-id": name },
        h("th", { scope: "row" }, statName(name)),
        figures.map((figure) => cell(figure, { ...timer, times: timer.count, avg: timer.mean })))))),
    card("state", "Connection", table("Connection", null, [
      Object.entries(properties).map(([name, value]) => textRow(name, statName(name), value)),
      scalars.map((stat) => textRow(stat.stat, statLink(stat), amount(stat.total.value ?? stat.total.sum, stat.unit))),
    ])),
    hostText && card("properties", "Properties", hostText),
  ];
}
