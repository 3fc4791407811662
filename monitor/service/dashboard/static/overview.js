// The front page: all streams' alerts or, with no stream, how to send one.

import { address, go } from "./address.js";
import { AlertTable } from "./alerts.js";
import { BASE } from "./api.js";
import { byId, fill, h } from "./dom.js";
import { count, counted } from "./words.js";

const SEVERITIES = ["info", "warning", "critical"];

/** The page never learns the token itself, so where the service has one, the recipes show where it goes. */
function recipes(token) {
  const url = BASE.slice(0, -1);
  const withToken = (text) => (token ? text : "");
  return {
    "Any program":
      `curl ${url}/v1/streams/pump-1/samples \\\n` +
      withToken(`  -H "Authorization: Bearer $MONITOR_TOKEN" \\\n`) +
      `  -H 'Content-Type: application/json' -d '{"values": [20.1, 20.4, 19.9]}'`,
    "A file": `monitor replay readings.csv --url ${url}${withToken(' --token "$MONITOR_TOKEN"')}`,
    "Prometheus, in prometheus.yml":
      `remote_write:\n  - url: ${url}/api/v1/write` +
      withToken("\n    authorization: {credentials_file: sigmawatch.token}"),
    "Telegraf, in telegraf.conf":
      `[[outputs.influxdb_v2]]\n  urls = ["${url}"]` + withToken('\n  token = "${MONITOR_TOKEN}"'),
  };
}

const open = new AlertTable(byId("open-alerts"), "open", 10);
const all = new AlertTable(byId("all-alerts"), "alerts", 20);
const filters = byId("filters");
let wasIdle = null;

filters.onsubmit = () => false;
filters.onchange = ({ target }) => go({ [target.name]: target.value, alerts: null }, true);

/** What the address asks of the alert history. */
function filtered() {
  const { search = "", severity = "", before = "" } = address();
  for (const [name, value] of Object.entries({ severity, before })) {
    if (filters.elements[name] !== document.activeElement) filters.elements[name].value = value;
  }
  fill(byId("history-title"), search ? `Alert history for “${search}”` : "Alert history");
  const until = new Date(before) / 1000;
  return {
    search,
    ...(SEVERITIES.includes(severity) && { severity }),
    ...(Math.abs(until) < 9e9 && { until }),
  };
}

/** "3 of 10 streams are watched: 6 warming up, 1 failed." Expired streams are history, and do not count. */
function watching({ watched, streams: { warming, fitting, failed, scoring } }) {
  const others = { "warming up": warming + fitting, failed, "silent or ended": scoring - watched };
  const why = Object.entries(others).flatMap(([state, many]) => (many > 0 ? `${count(many)} ${state}` : []));
  const all = counted(warming + fitting + failed + scoring, "stream");
  return why.length ? `Watching ${count(watched)} of ${all}: ${why.join(", ")}.` : `Watching ${all}.`;
}

function headline({ problems, watched }, streams, alerts) {
  if (alerts) return counted(alerts, "open alert");
  if (problems.length) return "Needs attention";
  return watched ? "All quiet" : streams ? "Nothing is being watched" : "No streams yet";
}

export async function showOverview(status, signal) {
  const [alerts] = await Promise.all([open.show({ active: true }, signal), all.show(filtered(), signal)]);
  const streams = Object.values(status.streams).some(Boolean);
  byId("open-section").hidden = !open.shown.length;
  byId("history").hidden = !streams;
  fill(byId("headline"), headline(status, streams, alerts));
  const waiting =
    status.streams.warming > 0 &&
    !status.watched &&
    " Scores begin after a warm-up: the list says how far each is.";
  fill(byId("watching"), streams ? [watching(status), waiting] : "A stream appears with its first sample.");
  const sections = Object.entries(recipes(status.token)).map(([title, text]) => [
    h("h2", {}, title),
    h("pre", {}, text),
  ]);
  fill(byId("recipes"), ...sections);
  if (wasIdle !== !status.watched) byId("sending").open = wasIdle = !status.watched;
}
