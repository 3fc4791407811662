// How to send samples. The page never learns the token, so where the service has one, they show where it goes.

import { BASE } from "./api.js";
import { byId, fill, h } from "./dom.js";

let wasIdle = null;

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

/** They are unfolded until a stream is watched. */
export function showRecipes({ token, watched }) {
  const parts = Object.entries(recipes(token)).map(([title, text]) => [
    h("h2", {}, title),
    h("pre", {}, text),
  ]);
  fill(byId("recipes"), ...parts);
  if (wasIdle !== !watched) byId("sending").open = wasIdle = !watched;
}
