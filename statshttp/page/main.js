// Keeps the view that the URL names up to date.

import { Refusal, takeCost } from "./api.js";
import { byID, h, relink, update } from "./dom.js";
import { failuresView } from "./failures.js";
import { duration } from "./format.js";
import { drawFrame, drawLinks } from "./frame.js";
import { hostViews } from "./host.js";
import { keyView } from "./key.js";
import { overview } from "./overview.js";
import { card, hasLabels, note } from "./parts.js";
import { currentPlace, keepingFocus, returnAfterReload, returnTo } from "./place.js";
import { markWideTables } from "./sideways.js";
import { statView } from "./stat.js";
import { linkTo, linkWith, readState } from "./state.js";
import { showAge, showStatus } from "./status.js";
import { getInWindow } from "./windows.js";

const refreshMS = 2000;
const slowestRefreshMS = 15000;
const restPerWork = 40; // so that the page, with the garbage that it makes, costs its host under a twentieth of a core
const typingMS = 150;

let latest = 0; // the refresh whose result is wanted
let timer;
let paused = false;
let shown; // {list, id, at}: the last refresh that worked
const places = new Map(); // by view, for the way back

const viewID = (state) => JSON.stringify([state.stat, state.key, state.view]);

async function content(state, list) {
  try {
    if (state.stat === undefined) return await (hostViews.get(state.view)?.show ?? overview)(state, list);
    const stat = list.stats.find((stat) => stat.stat === state.stat);
    if (!stat) throw new Refusal(`this server has no stat "${state.stat}"`);
    if (state.view === "failures") return await failuresView(state, stat, list);
    const single = state.key !== undefined || state.view === "total" || !hasLabels(stat);
    return await (single ? keyView : statView)(state, stat, list);
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    return card("refusal", "Nothing to show", note(`The server says: ${error.message}.`), h("a", { href: linkTo({}) }, "Go to the overview"));
  }
}

async function refresh() {
  clearTimeout(timer);
  const mine = ++latest;
  const began = performance.now();
  const state = readState();
  const { hash } = location;
  takeCost();
  try {
    const list = await getInWindow("stats", {}, state);
    const view = await content(state, list);
    if (mine !== latest) return;
    draw(state, list, view);
    showStatus(shown, paused);
  } catch (error) {
    if (mine !== latest) return;
    showStatus(shown, paused, error);
  }
  document.body.dataset.hash = hash; // says when the page has caught up with its URL
  // A server that answers slowly or has much to read is asked less often, and a hidden tab asks nothing.
  const wait = Math.max(refreshMS, Math.min(3 * (performance.now() - began), slowestRefreshMS), restPerWork * takeCost());
  update(byID("pace"), wait > 2 * refreshMS && `every ${duration(Math.round(wait / 1000))}`);
  if (!paused && !document.hidden) timer = setTimeout(refresh, wait);
}

function draw(state, list, view) {
  const id = viewID(state);
  const change = () => {
    drawFrame(state, list);
    update(byID("view"), h("div", { class: "view", "data-id": id }, view));
    markWideTables();
  };
  if (shown?.id === id) {
    keepingFocus(change);
  } else if (shown) {
    const left = currentPlace();
    places.set(shown.id, byID("view").contains(document.activeElement) ? left : { ...left, focus: [] });
    change();
    byID("view").focus({ preventScroll: true });
    returnTo(places.get(id) ?? { y: 0, focus: [] });
  } else {
    change();
    returnAfterReload();
  }
  shown = { list, id, at: Date.now() };
}

// followURL runs as soon as the URL changes. The links of a view that is being left stay its own.
function followURL() {
  clearTimeout(timer);
  latest++;
  relink(document.querySelector("header"));
  relink(byID("nav"));
  if (shown?.id === viewID(readState())) relink(byID("view"));
}

function openMenu(open) {
  document.body.classList.toggle("menu", open);
  byID("menu").setAttribute("aria-expanded", open);
}

byID("view").addEventListener("input", ({ target }) => {
  history.replaceState(null, "", linkWith({ search: target.value, offset: 0 })());
  followURL();
  timer = setTimeout(refresh, typingMS);
});

addEventListener("hashchange", () => {
  followURL();
  const search = byID("search");
  if (search) search.value = readState().search;
  refresh();
});

addEventListener("keydown", (event) => {
  if (event.key === "Escape") openMenu(false);
  if (event.key !== "/" || event.target.nodeName === "INPUT" || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  if (!byID("search")) openMenu(true);
  (byID("search") ?? byID("find")).focus();
});

document.addEventListener("visibilitychange", () => !document.hidden && !paused && refresh());
byID("skip").addEventListener("click", () => byID("view").focus());
byID("menu").addEventListener("click", () => openMenu(!document.body.classList.contains("menu")));
byID("links").addEventListener("click", ({ target }) => target.closest("a") && openMenu(false));
byID("find").addEventListener("input", () => shown && drawLinks(readState(), shown.list));
byID("find").addEventListener("keydown", ({ key }) => key === "Enter" && byID("links").querySelector("a")?.click());
byID("pause").addEventListener("click", () => {
  paused = !paused;
  update(byID("pause"), paused ? "Resume" : "Pause");
  if (!paused || document.body.dataset.status === "lost") {
    refresh();
    return;
  }
  latest++;
  clearTimeout(timer);
  showStatus(shown, paused);
});

setInterval(() => showAge(shown), 1000);
refresh();
