// Says whether the figures are live, and why not.

import { Refusal, Silence } from "./api.js";
import { byID, h, update } from "./dom.js";
import { clock, duration, earlierRun } from "./format.js";

const liveMS = 10000; // figures that are older say their age

// showStatus takes the last refresh that worked, and the error of this one if it did not.
export function showStatus(shown, paused, error) {
  if (!error && shown.list.down) {
    document.body.dataset.status = "lost";
    update(byID("alert"), h("strong", null, "The target is down"), ` (${shown.list.down}). These figures are from ${clock(shown.list.now)}.`);
    update(byID("status"), "Down");
    return;
  }
  const restarted = !error && earlierRun(shown.list, shown.list) === "all";
  document.body.dataset.status = error ? "lost" : paused ? "paused" : restarted ? "restarted" : "live";
  if (!error) {
    update(byID("status"), paused ? "Paused " : restarted ? "Restarted " : "Live ", h("time", null, clock(restarted && !paused ? shown.list.started : shown.list.now)));
    update(byID("alert"));
    return;
  }
  const expected = error instanceof Silence || error instanceof Refusal;
  if (!expected) console.error(error);
  const what = expected ? "The server is not answering" : "The page could not be drawn";
  const figures = shown ? ` These figures are from ${clock(shown.list.now)}.` : "";
  // The alert's text stays the same, so that a screen reader says it once.
  update(byID("alert"), h("strong", null, what), ` (${error.message}).${figures}${paused ? "" : " Still trying."}`);
  update(byID("status"), shown ? `Stale for ${duration(Math.round((Date.now() - shown.at) / 1000))}` : "No answer");
}

// showAge takes back the word "Live" while a page that refreshes seldom waits.
export function showAge(shown) {
  const ms = shown ? Date.now() - shown.at : 0;
  if (document.body.dataset.status === "live" && ms >= liveMS) update(byID("status"), `${duration(Math.round(ms / 1000))} old`);
}
