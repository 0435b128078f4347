// The view lives in the URL's fragment, so that it can be shared, reloaded and gone back to.

export const spans = { minute: "Minute", hour: "Hour", day: "Day", start: "Since start" };
export const modes = { trailing: "Rolling", this: "So far", last: "Finished" };

const defaults = { span: "minute", mode: "trailing", search: "", offset: "0" };

export function readState() {
  const state = { ...defaults, ...Object.fromEntries(new URLSearchParams(location.hash.slice(1))) };
  if (!Object.hasOwn(spans, state.span)) state.span = defaults.span;
  if (!Object.hasOwn(modes, state.mode)) state.mode = defaults.mode;
  return state;
}

// linkWith returns the address of the present view with some changes.
export function linkWith(changes) {
  const entries = Object.entries({ ...readState(), ...changes });
  return "#" + new URLSearchParams(entries.filter(([name, value]) => value != null && String(value) !== defaults[name]));
}

// linkTo returns the address of another view, in the same window.
export function linkTo(view) {
  const cleared = Object.keys(readState()).filter((name) => name !== "span" && name !== "mode");
  return linkWith({ ...Object.fromEntries(cleared.map((name) => [name, null])), ...view });
}

// windowOf names the API's window for a kind of stat. Rolling windows keep no
// quantiles, so a distribution gets the nearest window that does.
export function windowOf({ span, mode }, kind) {
  if (span === "start") return "since_start";
  if (mode === "trailing" && kind === "distribution") return span === "minute" ? "last_minute" : `this_${span}`;
  return `${mode}_${span}`;
}
