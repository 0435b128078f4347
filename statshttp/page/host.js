// The views that the host turns on: its subscribers, its runtime map and its properties.

import { Refusal, get } from "./api.js";
import { h } from "./dom.js";
import { cell, lacksValue, spreadFigures } from "./figures.js";
import { amount, noValue } from "./format.js";
import { card, column, contains, heading, note, searchBox, statLink, statName, table } from "./parts.js";
import { readable } from "./runtime.js";

export const hostViews = new Map([
  ["subscribers", { title: "Subscriber", show: subscribers }],
  ["runtime", { title: "Runtime", show: textView }],
  ["properties", { title: "Properties", show: textView }],
]);

async function textView(state, { now }) {
  const text = await textOf(state.view, state.search, state.view === "runtime" ? (name, value) => readable(name, value, now) : undefined);
  return [heading(hostViews.get(state.view).title), card("text", null, h("div", { class: "tools" }, searchBox(state, "Search names and values")), text)];
}

// textOf shows one of the host's maps, or why it cannot: a stuck callback spoils nothing else.
async function textOf(route, search, show = (_, value) => value) {
  try {
    const entries = Object.entries(await get(route)).map(([name, value]) => [name, show(name, value), value]);
    return textTable(hostViews.get(route).title, entries, search);
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    return h("p", { class: "note warn" }, `Not available: ${error.message}.`);
  }
}

function textTable(name, all, search) {
  const entries = all.filter((entry) => entry.some((part) => contains(part, search)));
  if (entries.length === 0) return note(search ? "Nothing matches." : "Nothing here yet.");
  return table(name, null, entries.map(([key, value, raw]) => textRow(key, statName(key), value, raw !== value && raw)));
}

const textRow = (id, name, value, title) => h("tr", { "data-id": id, class: "text" }, h("th", { scope: "row" }, name), h("td", { title }, value));

async function subscribers(_, { routes }) {
  const [{ timers, properties }, all, hostText] = await Promise.all([
    get("subscribers"),
    get("stats"),
    routes.includes("properties") && textOf("properties", ""),
  ]);
  const prefixes = Object.keys(properties).flatMap((name) => /^(.*)registration-id$/s.exec(name)?.[1] ?? []);
  const scalars = all.stats.filter((stat) =>
    stat.kind !== "distribution" && !Object.hasOwn(properties, stat.stat) && prefixes.some((prefix) => stat.stat.startsWith(prefix)));
  const f = spreadFigures("s");
  const figures = [f.count, f.last, f.min, f.max, f.mean, f.stddev];
  return [
    heading("Subscriber", note("Since start, whichever window is chosen")),
    card("timers", "Timers", table("Timers",
      [column("Name"), figures.map((figure) => column(figure.title, true))],
      Object.entries(timers).map(([name, timer]) => h("tr", { "data-id": name },
        h("th", { scope: "row" }, statName(name)),
        figures.map((figure) => cell(figure, { ...timer, times: timer.count, avg: timer.mean })))))),
    card("state", "Connection", table("Connection", null, [
      Object.entries(properties).map(([name, value]) => textRow(name, statName(name), value)),
      scalars.map((stat) => textRow(stat.stat, statLink(stat), lacksValue(stat, stat.total, all) ? noValue : amount(stat.total.value ?? stat.total.sum, stat.unit))),
    ])),
    hostText && card("properties", "Properties", hostText),
  ];
}
