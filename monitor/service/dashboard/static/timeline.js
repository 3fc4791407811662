// The plot's place in a stream's history, as the address gives it: `span` samples from `start`, or the
// newest `span`; or, with neither, the samples around those `from` one index `to` another.

import { go, numberIn } from "./address.js";
import { spotlight } from "./alerts.js";
import { get, streamPath } from "./api.js";
import { chooseChannels, showPicker } from "./channels.js";
import { byId, fill, h } from "./dom.js";
import { draw } from "./figure.js";
import { offerSelection, select, selection } from "./selection.js";
import { period } from "./words.js";

const REDRAW = 10_000; // milliseconds; nothing in a stream's description tells of late samples
const SPAN = 2000; // samples at first
const NARROWEST = 20;
const CONTEXT = 300; // samples at least on each side of an alert
const PAGE_VALUES = 1_000_000; // the most that the service reads for one reply

let drawn = null; // all that the picture depends on
let seen = null;
let blamed = [];

/** The indices to show, within what the stream has and one reply can hold. */
function stretch({ scored, channels }) {
  let [start, span, from, to] = ["start", "span", "from", "to"].map(numberIn);
  const widest = Math.floor(PAGE_VALUES / Math.max(channels, 1));
  if (span == null && from != null && from <= to) {
    span = Math.min(to + 1 - from + 2 * Math.max(to - from, CONTEXT), widest);
    start = Math.floor((from + to + 1 - span) / 2);
  }
  span = Math.min(Math.max(span ?? SPAN, NARROWEST), widest);
  const stop = Math.min(Math.max(start ?? Infinity, 0) + span, scored);
  return { start: Math.max(stop - span, 0), stop, span, widest, live: start == null };
}

function showControls({ scored }, { start, stop, span, widest, live }) {
  const goTo = (first) => ({ span, start: first + span >= scored ? null : Math.max(first, 0) });
  const scale = (size) => ({
    span: size,
    start: live ? null : Math.max(Math.round((start + stop - size) / 2), 0),
  });
  const moves = {
    earlier: start > 0 && goTo(start - Math.ceil(span / 2)),
    later: stop < scored && goTo(start + Math.ceil(span / 2)),
    wider: span < Math.min(widest, scored) && scale(2 * span),
    narrower: stop - start > NARROWEST && scale(Math.floor((stop - start) / 2)),
    live:
      scored > 0 &&
      (live && span === SPAN ? { span, start } : { span: null, start: null, from: null, to: null }),
  };
  for (const [id, change] of Object.entries(moves)) {
    Object.assign(byId(id), { disabled: !change, onclick: () => go(change) });
  }
  byId("live").setAttribute("aria-pressed", live);

  const slider = byId("position");
  slider.disabled = stop - start >= scored;
  slider.onchange = () => go(goTo(slider.value === slider.max ? scored : slider.valueAsNumber));
  if (!slider.matches(":active")) Object.assign(slider, { max: Math.max(scored - span, 1), value: start });
}

/** The stretch's rows and alerts. It shows the channels behind the linked alert, or the newest in sight. */
async function load(stream, { start, stop }, signal) {
  const rows = (channels) =>
    get(streamPath(stream.id, "/plot"), { start, limit: stop - start, channels }, signal);
  const guessed = chooseChannels(
    stream,
    blamed.filter((channel) => channel < stream.channels),
  );
  let plot = await rows(guessed);
  const [since, until] = plot.period ?? [0, 0];
  const { alerts } = await get(
    "v1/alerts",
    { stream: stream.id, since: since - 1, ...(stop < stream.scored && { until: until + 1 }) },
    signal,
  );
  const blaming = alerts.filter((alert) => alert.blame.length && alert.start < stop);
  const linked = alerts.findLast((alert) => alert.start === numberIn("from"));
  blamed = (linked ?? blaming[0])?.blame.map(({ channel }) => channel) ?? [];
  const channels = chooseChannels(stream, blamed);
  if (String(channels) !== String(guessed)) plot = await rows(channels);
  return { stream, plot, alerts, linked, blamed, channels };
}

function dragged({ start, end }) {
  drawn = null;
  if (selection()) select({ start, end });
  else go({ start, span: end + 1 - start });
}

export async function showTimeline(stream, signal) {
  if (selection() && seen?.id === stream.id) stream = { ...stream, ...seen }; // the plot holds still
  seen = { id: stream.id, scored: stream.scored, last_received: stream.last_received, alert: stream.alert };
  const place = stretch(stream);
  const { threshold, alerts, alert, silent, marks, last_received } = stream;
  const looks = [location.search, selection(), matchMedia("(prefers-color-scheme: dark)").matches];
  const age = Math.floor(Date.now() / REDRAW);
  const key = JSON.stringify([place, looks, age, threshold, alerts, alert, silent, marks, last_received]);
  if (key !== drawn || byId("timeline").matches(".waiting")) {
    const scene = await load(stream, place, signal);
    drawn = null;
    await draw(byId("plot"), { ...scene, selected: selection() }, dragged);
    signal.throwIfAborted();
    drawn = key;
    const { timed, period: times } = scene.plot;
    fill(
      byId("period"),
      times ? [period(...times), !timed && h("span.labels", {}, " by sample index")] : "No samples",
    );
    fill(byId("spotlight"), scene.linked && spotlight(scene.linked));
    showPicker(stream, scene.channels);
    byId("timeline").classList.remove("waiting");
  }
  offerSelection(stream);
  showControls(stream, place);
}
