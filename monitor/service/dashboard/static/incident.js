// One incident's page: its streams, the likeliest cause first, each in a small plot.

import { link } from "./address.js";
import { samplesOf } from "./alerts.js";
import { get, send, streamPath } from "./api.js";
import { badge, byId, fill, h } from "./dom.js";
import { draw } from "./figure.js";
import { List } from "./lists.js";
import { markAlert, markButtons } from "./marks.js";
import { askMute } from "./mutes.js";
import { namer } from "./names.js";
import { act } from "./polling.js";
import { counted, course, moment } from "./words.js";

const CONTEXT = 150; // samples at least before an alert
const AT_ONCE = 6; // requests, as many as a browser has connections

const list = new List(byId("causes"), "causes", 6);
const drawn = new WeakMap(); // all that each plot depends on

/** Null for a stream that has been deleted since. */
const describe = (id, signal) =>
  get(streamPath(id), {}, signal).catch((error) => (error.status === 404 ? null : Promise.reject(error)));

async function forEachStream(alerts, change) {
  for (let first = 0; first < alerts.length; first += AT_ONCE) {
    const some = alerts.slice(first, first + AT_ONCE);
    await Promise.all(
      some.map((alert) => describe(alert.stream).then((stream) => stream && change(stream, alert))),
    );
  }
}

async function drawSmall(element, stream, alert, signal) {
  const { start, end } = samplesOf(alert);
  const margin = Math.max(end - start, CONTEXT);
  const rows = { start: Math.max(start - 2 * margin, 0) };
  rows.limit = Math.min(alert.end == null ? Infinity : end + margin, stream.scored) - rows.start;
  const key = JSON.stringify([alert, rows, stream.marks]);
  if (drawn.get(element) === key) return;
  const query = { stream: stream.id, until: alert.fired_time + 0.001, limit: 1 };
  const blame = stream.channels > 1 && (await get("v1/alerts", query, signal)).alerts[0]?.blame[0];
  const plot = await get(streamPath(stream.id, "/plot"), { ...rows, channels: blame?.channel ?? 0 }, signal);
  await draw(element, { stream, plot, alerts: [alert], blamed: [] });
  drawn.set(element, key);
}

function offerActions({ alerts, streams, labels, start_time, end_time }) {
  const question =
    `Accept the present state of ${counted(streams.length, "stream")} as the new normal?` +
    " Those that still alert begin a new warm-up, and silent ones count as ended.";
  const accept = (stream) => send("POST", streamPath(stream.id, "/accept"));
  const markAll = (label) => () =>
    act(forEachStream(alerts, (stream, alert) => markAlert(stream, alert, label)));
  byId("accept").disabled = end_time != null;
  byId("accept").onclick = () => confirm(question) && act(forEachStream(alerts, accept));
  byId("mute").onclick = () => askMute({ streams, labels, start_time });
  byId("all-real").onclick = markAll("real");
  byId("all-false").onclick = markAll("false");
}

export async function showIncident(incident, signal) {
  const { id, severity, summary, start_time, alerts } = incident;
  const shown = list.steady(alerts.slice(0, list.limit), id);
  const streams = await Promise.all(shown.map((alert) => describe(alert.stream, signal)));
  fill(byId("incident-summary"), summary);
  fill(
    byId("incident-facts"),
    badge(severity, severity),
    `Began ${moment(start_time)} · ${course(incident)}`,
  );
  offerActions(incident);
  const named = namer(incident.streams);
  const card = (alert, rank) => {
    const href = link(alert.stream, samplesOf(alert));
    const name = h("a.name", { href, title: alert.stream }, `${rank + 1}. `, named(alert.stream));
    return h(
      "li",
      {},
      h(
        "div.bar",
        {},
        name,
        badge(alert.severity, alert.severity),
        streams[rank] && markButtons(streams[rank], alert),
      ),
      h("div.name.summary", {}, alert.summary),
      streams[rank] ? h("figure") : h("p.muted", {}, "This stream has been deleted."),
    );
  };
  fill(list.element, shown.map(card));
  fill(byId("more-causes"), list.more(alerts.length));
  const plot = (stream, rank) =>
    stream && drawSmall(list.element.children[rank].lastChild, stream, shown[rank], signal);
  await Promise.all(streams.map(plot));
}
