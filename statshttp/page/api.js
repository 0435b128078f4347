// Fetches the JSON.

import { windowOf } from "./state.js";

const timeoutMS = 5000;

// Refusal is an answer of the handler's own, and Silence the lack of one.
export class Refusal extends Error {}
export class Silence extends Error {}

export const address = (route, params = {}) =>
  `api/${route}?${new URLSearchParams(Object.entries(params).filter(([, value]) => value != null))}`;

export async function get(route, params) {
  let response, text;
  try {
    response = await fetch(address(route, params), { signal: AbortSignal.timeout(timeoutMS) });
    text = await response.text();
  } catch (error) {
    throw new Silence(error.name === "TimeoutError" ? "it timed out" : "the connection failed");
  }
  if (!response.headers.get("Content-Type")?.startsWith("application/json")) {
    throw new Silence(response.ok ? "the reply is not JSON; you may have to sign in again" : `HTTP ${response.status}`);
  }
  const reply = parseExactly(text);
  if (!response.ok) throw new Refusal(reply.error ?? `HTTP ${response.status}`);
  return reply;
}

// getInWindow asks for the reader's window. Just after the start a rolling one is
// still empty, and the window in progress stands in for it.
export async function getInWindow(route, params, state, kind) {
  const reply = await get(route, { ...params, window: windowOf(state, kind) });
  if (reply.seconds > 0 || state.mode !== "trailing" || state.span === "start" || kind === "gauge") return reply;
  return get(route, { ...params, window: `this_${state.span}` });
}

// parseExactly gives a BigInt for a whole number that a double would round. It
// carries the digits through the parser as [["123"]], a shape that no reply has.
function parseExactly(text) {
  const marked = text.replace(/"(?:[^"\\]|\\.)*"|-?\d[\d.eE+-]*/g, (token) =>
    /^-?\d+$/.test(token) && !Number.isSafeInteger(Number(token)) ? `[["${token}"]]` : token,
  );
  return JSON.parse(marked, (_, value) => (Array.isArray(value) && Array.isArray(value[0]) ? BigInt(value[0][0]) : value));
}
