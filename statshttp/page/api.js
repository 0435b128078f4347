// Fetches the JSON.

import { Decimal } from "./format.js";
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
    response = await fetch(address(route, params), { headers: { "Statroll-Page": "1" }, signal: AbortSignal.timeout(timeoutMS) });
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

// unlessGone gives null for a key that has been removed since it was listed.
export const unlessGone = (request) => request.catch((error) => (error instanceof Refusal ? null : Promise.reject(error)));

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

// A label's value can be any JSON, so only a mark that no reply can foresee is safe.
const mark = `${Math.random()}:`;

// parseExactly gives a BigInt for a whole number that a double would round, and a Decimal for
// such a sum. It carries the digits through the parser as a marked string.
function parseExactly(text) {
  const marked = text.replace(/"(?:[^"\\]|\\.)*"|-?\d[\d.eE+-]*/g, (token) => {
    const rounds = /^-?\d+$/.test(token) ? !Number.isSafeInteger(Number(token)) : /^-?\d{7,}\.\d+$/.test(token) && token.length > 16;
    return rounds ? `"${mark}${token}"` : token;
  });
  return JSON.parse(marked, (name, value) => {
    if (typeof value !== "string" || !value.startsWith(mark)) return value;
    const digits = value.slice(mark.length);
    return !digits.includes(".") ? BigInt(digits) : name === "sum" ? new Decimal(digits) : Number(digits);
  });
}
