// Finds, among any host's stats, those that tell of its traffic, its latency and its lag.

import { isTime, isTiming } from "./format.js";
import { namesOf } from "./labels.js";
import { isOwn } from "./parts.js";

// The broker kit's stats come first where they exist.
const favourites = [
  "TOPIC_PUT_NUMS", "GROUP_GET_NUMS", "TOPIC_PUT_SIZE", "STORE_PUT_LATENCY", "TOPIC_PUT_LATENCY", "GROUP_GET_FALL_SIZE", "GROUP_GET_FALL_TIME",
];

// These describe the process, or the calls that it makes, and not the work that it is given.
const aside = /^(go|process|promhttp|scrape|runtime)[_.]|[_.]client[_.]/i;
const served = /(^|[_.])(requests?|server|handled)([_.]|$)/i;

const isRate = (stat) => stat.kind === "counter" && !isTime(stat.unit);
const isLag = (stat) => stat.kind === "gauge" && /(^|[^a-z])(lag|fall|behind|backlog|pending)/i.test(stat.stat);

const callsOf = (stat) => Number(isRate(stat) && (stat.unit !== "bytes" || stat.total.times === 0) ? stat.total.sum : stat.total.times);

// best orders stats by each test in turn, then by their calls, and then by how many labels can tell whose those are.
function best(stats, ...tests) {
  const favour = (stat) => (favourites.includes(stat.stat) ? favourites.length - favourites.indexOf(stat.stat) : 0);
  const order = [favour, (stat) => !aside.test(stat.stat), (stat) => callsOf(stat) > 0, ...tests, callsOf, (stat) => namesOf(stat).length];
  return [...stats].sort((a, b) => order.map((score) => score(b) - score(a)).find(Boolean) ?? 0);
}

function sharedStart(a, b) {
  const [first, second] = [a, b].map((name) => name.toLowerCase().split(/[_.]/));
  const differs = first.findIndex((word, i) => word !== second[i]);
  return differs < 0 ? first.length : differs;
}

// rolesOf takes the list of stats, and that of those which tell of failures.
export function rolesOf(list, failures) {
  const used = list.stats.filter((stat) => !isOwn(stat) && !stat.no_total && (stat.keys > 0 || stat.total.times > 0));
  const countsErrors = (stat) => failures.some((source) => source.stat === stat.stat && source.calls_stat !== stat.stat);
  const sourceFor = (stat) => failures.find((source) => source.calls_stat === stat?.stat);
  const rates = used.filter((stat) => isRate(stat) && !countsErrors(stat));

  const [traffic] = best([...rates, ...used.filter((stat) => stat.kind === "distribution")],
    (stat) => stat.unit !== "bytes", (stat) => sourceFor(stat) !== undefined, (stat) => served.test(stat.stat), isRate);
  const related = (stat) => (stat === traffic ? 100 : sharedStart(stat.stat, traffic?.stat ?? ""));
  const byRelation = (stats) => best(stats, isTiming, related);
  const [latency] = byRelation(used.filter((stat) => stat.kind === "distribution" && (isTiming(stat) || /latenc|duration|time/i.test(stat.stat))));
  const [slowest] = byRelation(used.filter((stat) => (isTiming(stat) || stat === latency) && namesOf(stat).length > 0));
  const [judged] = best(used.filter((stat) => sourceFor(stat) && !aside.test(stat.stat)));
  const failure = (traffic && sourceFor(traffic)) ?? (judged && sourceFor(judged));
  // A host whose calls have no outcome gets more of its rates instead, by name so that cards do not swap places.
  const others = best(rates.filter((stat) => stat !== traffic && !aside.test(stat.stat)));
  const chosen = favourites.includes(traffic?.stat) ? others.slice(0, 2) : failure ? [] : rates.filter((stat) => others.slice(0, 2).includes(stat));
  return { used, traffic, failure, latency, slowest, rates: chosen, lag: best(used.filter(isLag))[0] };
}
