// Numbers, times and states as the page writes them. Times are in the browser's time zone.

import { labelText } from "./names.js";

export const SEVERITIES = ["info", "warning", "critical"];
export const NOTHING = "–";

export const ZONE = Intl.DateTimeFormat().resolvedOptions().timeZone;

export const count = (number) => number.toLocaleString("en");
export const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

export function figure(value, digits = 6) {
  if (value == null) return NOTHING;
  const plain = value === 0 || (Math.abs(value) >= 1e-4 && Math.abs(value) < 1e12);
  return value.toLocaleString("en", {
    maximumSignificantDigits: digits,
    notation: plain ? "standard" : "scientific",
  });
}

export const score = (value) =>
  value != null && Math.abs(value) < 100 ? value.toFixed(2) : figure(value, 3);

/** The date and the time of day, to the millisecond, of Unix seconds. */
export function local(seconds) {
  const offset = 60 * new Date(1000 * seconds).getTimezoneOffset();
  const [date, time] = new Date(Math.round(1000 * (seconds - offset))).toISOString().split(/[TZ]/);
  return { date, time, offset };
}

export function moment(seconds) {
  const { date, time } = local(seconds);
  return `${date} ${time.slice(0, 8)}`;
}

export function period(from, to) {
  if (moment(from) === moment(to)) return moment(from);
  const sameDay = local(from).date === local(to).date;
  return `${moment(from)} to ${moment(to).slice(sameDay ? 11 : 0)}`;
}

export function duration(seconds) {
  const units = [
    ["days", 86_400],
    ["h", 3600],
    ["min", 60],
  ];
  const [unit, size] = units.find(([, size]) => seconds >= 2 * size) ?? ["s", 1];
  return `${count(Math.round(Math.max(seconds, 0) / size))} ${unit}`;
}

/** How long an incident lasted, and what its streams share. */
export function course({ start_time, end_time, streams, labels, muted }) {
  const length = duration((end_time ?? Date.now() / 1000) - start_time);
  const shared = streams.length > 1 && `${counted(streams.length, "stream")} ${labelText(labels)}`.trim();
  return [
    end_time == null
      ? `open for ${length}`
      : end_time > start_time
        ? `ended after ${length}`
        : "ended at once",
    shared,
    muted && "muted",
  ]
    .filter(Boolean)
    .join(" · ");
}

export const channelName = (channel, name) => name || `channel ${channel}`;

/** A warm-up is so many samples, or so long, or the shorter of both. */
export function warmupLength({ train, train_seconds: seconds }) {
  const samples = typeof train === "number" && counted(train, "sample");
  return [samples, seconds && duration(seconds)].filter(Boolean).join(" or ") || train;
}

/** How far a warm-up is, by the measure that will end it first. */
export function warmupProgress({ train, train_seconds: seconds, warmup }) {
  const byCount = typeof train === "number";
  if (seconds && (!byCount || warmup.seconds / seconds > warmup.samples / train))
    return `${duration(warmup.seconds ?? 0)} of ${duration(seconds)}`;
  return byCount
    ? `${count(warmup.samples)} of ${counted(train, "sample")}`
    : `${Math.floor(100 * warmup.progress)}%`;
}

/** A stream's condition in a word or two, and the tone to show it in. */
export function status(stream) {
  if (stream.silent) return [stream.silence, "silent"];
  if (stream.alert) return [stream.alert.severity, `${stream.alert.severity}: ${stream.alert.kind}`];
  if (stream.state === "failed") return ["warning", "failed"];
  if (stream.state === "expired") return ["idle", "expired"];
  if (stream.ended) return ["idle", "ended"];
  if (stream.state === "fitting") return ["idle", "fitting"];
  if (stream.state === "scoring") return ["normal", "normal"];
  return ["idle", `warming up: ${warmupProgress(stream)}`];
}
