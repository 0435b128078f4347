// Makes the values of RocketMQ's runtime map readable. One of any other shape stays as it is.

import { amount, dateAndClock, duration, number, rate, stampAt, zone } from "./format.js";

const figure = String.raw`-?\d+(?:\.\d+)?(?:E-?\d+)?`;
const one = new RegExp(`^(${figure})$`);
const exactly = (text) => (/^-?\d+$/.test(text) ? BigInt(text) : Number(text));

// Each is a pattern for the name, one for the value, and what to make of the value's groups.
const forms = [
  [/timestamp$/i, /^(\d{13})$/, ([ms], now) => `${dateAndClock(stampAt(Number(ms), now))} ${zone(now)}`],
  [/^runtime$/, /^\[ ([\d,]+) days, (\d+) hours, (\d+) minutes, (\d+) seconds \]$/,
    ([d, h, m, s]) => duration(86400 * d.replaceAll(",", "") + 3600 * h + 60 * m + Number(s))],
  [/Tps$/, new RegExp(`^(${figure}) (${figure}) (${figure})$`),
    (rates) => rates.map((value, i) => `${rate(Number(value), "")} over ${["10 s", "1 min", "10 min"][i]}`).join("\n")],
  [/DistributeTime$/, /^((?:\[[^\]]+\]:\d+ ?)+)$/, ([list]) => buckets(list)],
  [/^putMessage(SizeTotal|AverageSize)$/, one, ([value]) => amount(Number(value), "bytes")],
  [/EntireTimeMax$|^putLatency9+$/, one, ([value]) => amount(Number(value), "ms")],
  [/Times(Total)?$|^msg(Put|Get)Total|Offset$/, one, ([value]) => number(exactly(value))],
  // Nothing else writes so many decimals, whereas "1.10" may be a version.
  [/./, /^(-?\d+\.\d{6,}(?:E-?\d+)?)$/, ([value]) => number(Number(value))],
];

function buckets(list) {
  const used = [...list.matchAll(/\[([^\]]+)\]:(\d+)/g)].filter(([, , times]) => times !== "0");
  // RocketMQ's names are of whole milliseconds, so its "0~10ms" starts at 1.
  const range = (name) =>
    name.replace("<=0ms", "under 1ms").replace(/^0~/, "1~").replace(/^(.*)~$/, "$1 or more").replace("~", " to ").replace(/(\d)(m?s)/g, "$1 $2");
  return used.map(([, name, times]) => `${range(name)}: ${number(BigInt(times))}`).join("\n") || "none in the last minute";
}

export function readable(name, value, now) {
  for (const [names, shape, show] of forms) {
    const groups = names.test(name) && shape.exec(value);
    if (groups) return show(groups.slice(1), now);
  }
  return value;
}
