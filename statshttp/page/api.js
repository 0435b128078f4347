// Fetches the JSON.

import { Decimal } from "./format.js";

const timeoutMS = 10000;

let spentMS = 0;

// takeCost returns how long the server has worked on the replies since it was last asked.
export function takeCost() {
  const cost = spentMS;
  spentMS = 0;
  return cost;
}

// Refusal is an answer of the handler's own, and Silence the lack of one.
export class Refusal extends Error {}
export class Silence extends Error {}

export const address = (route, params = {}) =>
  `api/${route}?${new URLSearchParams(Object.entries(params).filter(([, value]) => value != null))}`;

export async function get(route, params) {
  let response, text;
  try {
    // The header keeps these requests out of the middleware's count of those in flight.
    response = await fetch(address(route, params), { headers: { "Statroll-Page": "1" }, signal: AbortSignal.timeout(timeoutMS) });
    text = await response.text();
  } catch (error) {
    throw new Silence(error.name === "TimeoutError" ? "it timed out" : "the connection failed");
  }
  if (!response.headers.get("Content-Type")?.startsWith("application/json")) {
    throw new Silence(response.ok ? "the reply is not JSON; you may have to sign in again" : `HTTP ${response.status}`);
  }
  spentMS += Number(/\bread;dur=([\d.]+)/.exec(response.headers.get("Server-Timing"))?.[1] ?? 0);
  const reply = parseExactly(text);
  if (!response.ok) throw new Refusal(reply.error ?? `HTTP ${response.status}`);
  return reply;
}

// unlessGone gives null for a key that has been removed since it was listed.
export const unlessGone = (request) => request.catch((error) => (error instanceof Refusal ? null : Promise.reject(error)));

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
