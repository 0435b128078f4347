// Turns figures into text. A figure is a number, or a BigInt if it needs all 64 bits.

const secondsIn = new Map([["ns", 1e-9], ["us", 1e-6], ["µs", 1e-6], ["ms", 1e-3], ["s", 1]]);
const whole = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });
const brief = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 3 });
const full = new Intl.NumberFormat("en-US", { maximumFractionDigits: 20 });

export const missing = "–";
export const noValue = "No value";

// A Decimal is a number that keeps the digits that a double would round.
export class Decimal extends Number {
  constructor(text) {
    super(text);
    this.text = text;
  }
}

const digits = (value) => value.text ?? value;

export const isTime = (unit) => secondsIn.has(unit);

// lacksTimes says that a counter was imported from a source that has only its sum. It takes a stat or a reply.
export const lacksTimes = ({ kind, row, total = row }) => kind === "counter" && total?.times === 0 && Number(total.sum ?? 0) !== 0;

// isTiming says that a stat's figure is a mean time. A rate of milliseconds means little.
export const isTiming = (stat) => stat.kind !== "gauge" && isTime(stat.unit) && !lacksTimes(stat);

// number keeps every digit of a whole number, and three of a small fraction.
export function number(value) {
  const size = Math.abs(Number(value));
  if (size >= 1e21 || (size > 0 && size < 1e-6)) return Number(value).toExponential(2);
  return size >= 100 ? whole.format(value) : brief.format(value);
}

export const count = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;

// percent never rounds a share that is not whole to none or to all.
export function percent(share) {
  if (share > 0.999 && share < 1) return "99.9%";
  return share > 0 && share < 1e-5 ? "under 0.001%" : `${number(100 * share)}%`;
}

export const exact = (value, unit) => `${full.format(digits(value))} ${unit}`.trim();

// fixed keeps every decimal of a sum that is exact to so many, as money is.
export const fixed = (value, decimals) => new Intl.NumberFormat("en-US", { minimumFractionDigits: decimals, maximumFractionDigits: decimals }).format(digits(value));

// amount gives a figure in its unit, such as "1.5 MiB" or "250 ms".
export function amount(value, unit) {
  if (value === undefined) return missing;
  if (unit === "bytes") return bytes(Number(value));
  if (isTime(unit)) return Number(value) === 0 ? `0 ${unit}` : duration(Number(value) * secondsIn.get(unit));
  return number(value);
}

// range names the unit once if both ends have the same, as in "1 to 10 ms".
export function range(from, to, unit) {
  const [low, high] = [amount(from, unit), amount(to, unit)];
  const suffix = /^\S+( \S+)$/.exec(high)?.[1];
  return `${suffix && /^\S+( \S+)$/.exec(low)?.[1] === suffix ? low.slice(0, -suffix.length) : low} to ${high}`;
}

export const rate = (value, unit) => `${amount(value, unit)}/s`;

function bytes(value) {
  const units = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
  let step = 0;
  for (; Math.abs(value) >= 1023.5 && step < units.length - 1; step++) value /= 1024;
  return `${number(value)} ${units[step]}`;
}

export function duration(seconds) {
  if (seconds < 0) return `-${duration(-seconds)}`;
  if (seconds === 0) return "0 s";
  for (const [unit, size] of [["ns", 1e-9], ["µs", 1e-6], ["ms", 1e-3]]) {
    if (seconds < 999.5 * size) return `${number(seconds / size)} ${unit}`;
  }
  if (seconds < 59.95) return `${number(seconds)} s`;
  const rounded = Math.round(seconds);
  const [big, bigSize, small, smallSize] =
    rounded < 3600 ? ["min", 60, "s", 1] : rounded < 86400 ? ["h", 3600, "min", 60] : ["d", 86400, "h", 3600];
  const rest = Math.floor((rounded % bigSize) / smallSize);
  return `${number(Math.floor(rounded / bigSize))} ${big}` + (rest > 0 ? ` ${rest} ${small}` : "");
}

// age claims no more than the engine knows: it dates a gauge to within a tick.
export const age = (seconds) => (seconds < 1 ? "just now" : `${duration(Math.round(seconds))} ago`);

// Stamps are cut, not converted, so that they read as in the server's log.
export const clock = (stamp) => stamp.slice(11, 19);
export const minuteOf = (stamp) => stamp.slice(11, 16);
export const dateAndClock = (stamp) => `${stamp.slice(0, 10)} ${clock(stamp)}`;
const offsetText = (stamp) => /[+-]\d\d:\d\d$/.exec(stamp)?.[0] ?? "";
export const zone = (stamp) => `UTC${offsetText(stamp)}`;
export const offsetOf = (stamp) => -Date.parse(`1970-01-01T00:00:00${offsetText(stamp) || "Z"}`);

const months = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];
export const day = (stamp) => `${Number(stamp.slice(8, 10))} ${months[stamp.slice(5, 7) - 1]}`;

// stampAt writes a time in ms as a stamp, in the zone of another.
export const stampAt = (time, like) => new Date(time + offsetOf(like)).toISOString().replace("Z", offsetText(like) || "Z");

// windowName says in words which window a reply covers.
export function windowName({ window, asked, minutes = asked?.minutes }) {
  if (window === "minutes") return minutes === 1 ? "last finished minute" : `last ${minutes || "few"} finished minutes`;
  if (window === "recent") return "last minute and this one";
  const [mode, span] = window.split("_");
  return { since: "since start", trailing: `rolling ${span}`, this: `this ${span} so far`, last: `last finished ${span}` }[mode];
}

// isVoid says that a finished window has not happened yet, or that the server ran in no part of it.
export const isVoid = (reply) => reply.seconds === 0 && /^(last_|minutes)/.test(reply.window);

// timeText gives a stamp's time of day, with its date unless that is today's.
export function timeText(stamp, { now }) {
  const time = clock(stamp).endsWith(":00") ? minuteOf(stamp) : clock(stamp);
  return stamp.slice(0, 10) === now.slice(0, 10) ? time : `${day(stamp)} ${time}`;
}

// earlierRun says whether "all" or "some" of a window's figures are of a process before this one.
export function earlierRun({ seconds, time }, { started }) {
  const own = Math.max(0, Date.parse(time) - Date.parse(started)) / 1000;
  return seconds > own + 1 && (own < 1 ? "all" : "some");
}

// windowText adds the window's bounds, with their dates unless both are today's, and whose figures it has.
export function windowText(reply, run) {
  const name = windowName(reply).replace(/^./, (first) => first.toUpperCase());
  if (isVoid(reply) && reply.start === reply.time) return `${name}: none has finished yet`;
  const show = [reply.start, reply.time].every((stamp) => stamp.slice(0, 10) === run.now.slice(0, 10)) ? clock : dateAndClock;
  const ran = isVoid(reply) ? ", of which there is no record" : `, of which the server ran ${duration(Math.round(reply.seconds) || reply.seconds)} on record`;
  const unrecorded = Date.parse(reply.time) - Date.parse(reply.start) - 1000 * reply.seconds;
  // Ticks that come late move a few seconds between windows.
  const stopped = reply.partial ? Math.abs(unrecorded) > 1000 : unrecorded > 5000;
  const whose = { all: ", all before", some: ", partly before" }[earlierRun(reply, run)];
  return `${name}: ${show(reply.start)} to ${show(reply.time)} ${zone(reply.time)}${stopped || (whose && unrecorded > 1000) ? ran : ""}${whose ? `${whose} the restart at ${show(run.started)}` : ""}`;
}
