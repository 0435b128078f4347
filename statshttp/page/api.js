// Fetches the JSON.

import { windowsOf } from "./state.js";

const timeoutMS = 5000;
const leastSeconds = 9; // a default tick, less its jitter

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

// getInWindow asks for the reader's window. Just after the start a rolling one holds only the
// time up to the first tick, which may be a few milliseconds and says nothing of the rates.
export async function getInWindow(route, params, state, kind) {
  let reply;
  for (const window of windowsOf(state, kind)) {
    reply = await get(route, { ...params, window });
    if (reply.seconds >= leastSeconds) break;
  }
  return reply;
}

// parseExactly gives a BigInt for a whole number that a double would round. It
// carries the digits through the parser as [["123"]], a shape that no reply has.
function parseExactly(text) {
  const marked = text.replace(/"(?:[^"\\]|\\.)*"|-?\d[\d.eE+-]*/g, (token) =>
    /^-?\d+$/.test(token) && !Number.isSafeInteger(Number(token)) ? `[["${token}"]]` : token,
  );
  return JSON.parse(marked, (_, value) => (Array.isArray(value) && Array.isArray(value[0]) ? BigInt(value[0][0]) : value));
}
