// The front page: all streams' alerts or, with no stream, how to send one.

import { AlertTable } from "./alerts.js";
import { BASE } from "./api.js";
import { byId, fill, h } from "./dom.js";
import { count, counted } from "./words.js";

const RECIPES = {
  "Any program": `curl ${BASE}v1/streams/pump-1/samples \\\n  -H 'Content-Type: application/json' -d '{"values": [20.1, 20.4, 19.9]}'`,
  "A file": `monitor replay readings.csv --url ${BASE.slice(0, -1)}`,
  "Prometheus, in prometheus.yml": `remote_write:\n  - url: ${BASE}api/v1/write`,
  "Telegraf, in telegraf.conf": `[[outputs.influxdb_v2]]\n  urls = ["${BASE.slice(0, -1)}"]`,
};

const open = new AlertTable(byId("open-alerts"), "Open alerts", 10);
const all = new AlertTable(byId("all-alerts"), "Alert history", 20);

/** "3 of 10 streams are watched: 6 warming up, 1 failed." Expired streams are history, and do not count. */
function watching({ watched, streams: { warming, fitting, failed, scoring } }) {
  const others = { "warming up": warming + fitting, failed, "silent or ended": scoring - watched };
  const why = Object.entries(others).flatMap(([state, many]) => (many > 0 ? `${count(many)} ${state}` : []));
  const all = counted(warming + fitting + failed + scoring, "stream");
  return why.length ? `Watching ${count(watched)} of ${all}: ${why.join(", ")}.` : `Watching ${all}.`;
}

export async function showOverview(status, signal) {
  const [total] = await Promise.all([open.show({ active: true }, signal), all.show({}, signal)]);
  open.section.hidden = !total;
  const calm = status.watched ? "All quiet" : "Nothing is being watched";
  fill(
    byId("headline"),
    total ? counted(total, "open alert") : status.problems.length ? "Needs attention" : calm,
  );
  fill(byId("watching"), watching(status));
}

fill(
  byId("recipes"),
  Object.entries(RECIPES).map(([title, text]) => h("section", {}, h("h2", {}, title), h("pre", {}, text))),
);
