// Lays the slots of a history out in time, with the gaps between them.

import { clock, day, minuteOf, offsetOf, stampAt } from "./format.js";

const second = 1000;

export const axes = {
  minute: { title: "Minute, by 10 seconds", by: "by 10 seconds", slot: 10 * second, slots: 6, clock },
  hour: { title: "Hour, by 10 minutes", by: "by 10 minutes", slot: 600 * second, slots: 6, clock: minuteOf },
  day: { title: "Day, by the hour", by: "by the hour", slot: 3600 * second, slots: 24, clock: minuteOf },
};

export const minutesAxis = (slots) => ({ title: `${slots} minutes, by the minute`, by: "by the minute", slot: 60 * second, slots, clock: minuteOf });

// layOut cuts an axis into pieces {from, to, point}, in ms and in order. A piece without a point
// is a gap in the record, or is ahead: still to be sampled. The axis ends with the newest slot,
// which gets its full width before it has finished.
export function layOut(points, axis, run) {
  const started = Date.parse(run.started);
  const newest = points.at(-1);
  const offset = offsetOf(newest.time);
  const end = Math.ceil((Math.max(Date.parse(newest.time), started) + offset) / axis.slot) * axis.slot - offset;
  // The day on which clocks go back has a slot more.
  const begin = end - axis.slot * (axis === axes.day && points.length > axis.slots ? axis.slots + 1 : axis.slots);

  const pieces = [];
  let at = begin;
  const extend = (to, point) => {
    to = Math.min(to, end);
    if (to <= at) return;
    if (!point && pieces.length > 0 && !pieces.at(-1).point) pieces.at(-1).to = to;
    else pieces.push({ from: at, to, point });
    at = to;
  };
  for (const point of points.filter((point) => point.seconds > 0)) {
    const [from, to] = [Date.parse(point.start), Date.parse(point.time)];
    extend(from);
    extend(point === newest && to > started ? end : to, point);
  }
  extend(started);
  if (at < end) pieces.push({ from: at, to: end, ahead: true });
  return { pieces, begin, end, label: labeller(points, axis, [begin, end], run) };
}

// labeller names a time in the zone of the nearest slot, with its date unless the whole axis lies in today.
function labeller(points, axis, ends, run) {
  const stamp = (time) => stampAt(time, (points.find((point) => Date.parse(point.time) >= time) ?? points.at(-1)).time);
  const dated = ends.some((time) => day(stamp(time)) !== day(run.now));
  return (time) => {
    const at = stamp(time);
    const text = (clock(at).endsWith(":00") ? axis.clock : clock)(at);
    return dated ? `${day(at)} ${text}` : text;
  };
}
