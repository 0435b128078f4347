// The view lives in the URL's fragment, so that it can be shared, reloaded and gone back to.

export const spans = { minute: "Minute", "5m": "5 min", "15m": "15 min", "60m": "60 min", hour: "Hour", day: "Day", start: "Since start" };
export const modes = { trailing: "Rolling", this: "So far", last: "Finished" };

// minutesOf gives the number of finished minutes that a span stands for, if it does.
export const minutesOf = (span) => parseInt(span) || undefined;

const defaults = { span: "minute", mode: "trailing", search: "", offset: "0" };

export function readState() {
  const state = { ...defaults, ...Object.fromEntries(new URLSearchParams(location.hash.slice(1))) };
  if (!Object.hasOwn(spans, state.span)) state.span = defaults.span;
  if (!Object.hasOwn(modes, state.mode)) state.mode = defaults.mode;
  return state;
}

// A link is a function that gives an address. The URL changes before the figures arrive, and
// a link that is followed meanwhile must build on that change.

// linkWith leads to the present view with some changes.
export const linkWith = (changes) => () => {
  const entries = Object.entries({ ...readState(), ...changes });
  return "#" + new URLSearchParams(entries.filter(([name, value]) => value != null && String(value) !== defaults[name]));
};

// linkTo leads to another view, in the same window.
export const linkTo = (view) => () => {
  const cleared = Object.keys(readState()).filter((name) => name !== "span" && name !== "mode");
  return linkWith({ ...Object.fromEntries(cleared.map((name) => [name, null])), ...view })();
};
