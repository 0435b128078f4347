// What surrounds every view: the server's name, the choice of window and the list of stats.

import { byID, h, update } from "./dom.js";
import { dateAndClock, duration, number, zone } from "./format.js";
import { hostViews } from "./host.js";
import { plain } from "./keytext.js";
import { contains, isOwn, statName } from "./parts.js";
import { linkTo, linkWith, minutesOf, modes, spans } from "./state.js";

export function drawFrame(state, list) {
  const uptime = Math.max(0, Math.floor((Date.parse(list.now) - Date.parse(list.started)) / 1000));
  const facts = [...Object.entries(list.source).map(([name, value]) => `${name} ${value}`), `up ${duration(uptime)}`];
  update(byID("identity"),
    h("a", { href: linkTo({}) }, list.title),
    h("span", { class: "note", title: `Started ${dateAndClock(list.started)} ${zone(list.started)}` }, facts.join(" · ")));
  update(byID("windows"),
    choice("Window", "span", spans, state.span),
    choice("Which one", "mode", modes, state.span === "start" || minutesOf(state.span) ? null : state.mode));
  drawLinks(state, list);
  document.title = [state.key && plain(state.key), state.stat, list.title].filter(Boolean).join(" · ");
}

const hints = {
  trailing: "Up to the latest tick",
  this: "The one in progress, up to this instant",
  last: "The last that has ended, as the log printed it",
};

// With nothing chosen the choice does not apply, and is dimmed.
const choice = (label, name, options, chosen) =>
  h("div", { class: chosen ? "choice" : "choice idle", role: "group", "aria-label": label }, Object.entries(options).map(([value, text]) =>
    h("a", { href: linkWith({ [name]: value }), title: hints[value], [`data-${name}`]: value, "aria-current": value === chosen && "true" }, text)));

export function drawLinks(state, list) {
  const find = byID("find").value;
  const link = (target, current, ...text) => h("a", { href: linkTo(target), "aria-current": current && "page" }, text);
  const view = (name, title) => h("li", null, link({ view: name }, state.stat === undefined && state.view === name, title));
  const group = (title, stats) =>
    stats.length > 0 && h("section", { "data-id": title }, h("h2", null, title), h("ul", null, stats.map((stat) =>
      h("li", { "data-id": stat.stat }, link({ stat: stat.stat }, state.stat === stat.stat,
        h("span", null, statName(stat.stat)), stat.keys > 1 && h("small", { title: "keys" }, number(stat.keys)))))));

  const hasWords = (text) => find.split(/\s+/).every((word) => contains(text, word));
  const found = [...new Set([...list.stats.filter((stat) => hasWords(stat.stat)), ...list.stats.filter((stat) => hasWords(stat.help))])];
  const hosts = found.filter((stat) => !isOwn(stat));
  update(byID("links"),
    !find && h("ul", null,
      view(undefined, "Overview"),
      [...hostViews].map(([name, { title }]) => list.routes.includes(name) && view(name, title))),
    group("Stats", hosts.filter((stat) => stat.keys > 0)),
    group("No keys yet", hosts.filter((stat) => stat.keys === 0)),
    group("Engine", found.filter(isOwn)),
    found.length === 0 && h("p", { class: "note" }, "No stat matches."));
}
