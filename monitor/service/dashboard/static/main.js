// Chooses the page that the address asks for, and keeps it current.

import { address, followLinks, go, linkTo } from "./address.js";
import { samplesOf } from "./alerts.js";
import { get, streamPath } from "./api.js";
import { byId, fill, h } from "./dom.js";
import { showIncident } from "./incident.js";
import { headline, showOverview } from "./overview.js";
import { entitle, poll, refreshAll } from "./polling.js";
import { leaveStream, showStream } from "./stream.js";
import "./streams.js";
import { SEVERITIES, ZONE } from "./words.js";

let page = null;

function reveal(id) {
  for (const article of document.querySelectorAll("article")) article.hidden = article.id !== id;
}

/** A notification knows only a time `at` which its alert was open. */
async function goToAlert(id, at, signal) {
  const { alerts } = await get("v1/alerts", { stream: id, until: at + 0.001, limit: 1 }, signal);
  const range = alerts[0] && samplesOf(alerts[0]);
  go({ at: null, from: range?.start, to: range?.end }, true);
}

async function showPage(status, signal) {
  const { stream, incident, at } = address();
  try {
    if (stream && Math.abs(Number(at)) < 9e9) return await goToAlert(stream, Number(at), signal);
    if (!stream && !incident) return await showOverview(status, signal).then(() => reveal("overview"));
    const found = await get(
      stream ? streamPath(stream) : `v1/incidents/${encodeURIComponent(incident)}`,
      {},
      signal,
    );
    reveal(stream ? "stream" : "incident"); // first, since a plot takes its width from the page
    await (stream ? showStream(found, status, signal) : showIncident(found, signal));
  } catch (error) {
    if (error.status !== 404) throw error;
    leaveStream();
    fill(byId("unknown-title"), `No such ${stream ? "stream" : "incident"}`);
    fill(byId("unknown-name"), stream ?? incident);
    reveal("unknown");
  }
}

async function showHeader(status, signal) {
  const { problems } = status;
  fill(
    byId("problems"),
    problems.map(({ message }) => h("p.note.critical", {}, message)),
  );
  const { total, open } = await get("v1/incidents", { active: true, limit: 0 }, signal);
  const tone = SEVERITIES.findLast((severity) => open[severity]) ?? (problems.length ? "warning" : "idle");
  fill(byId("open-count"), headline(status, total));
  byId("open-count").className = `home badge ${tone}`;
  const { stream } = address();
  entitle(`${total || problems.length ? `(${total || "!"}) ` : ""}${stream ? `${stream} · ` : ""}`);
}

function arrive() {
  const wanted = JSON.stringify([address().stream, address().incident]);
  if (wanted !== page) {
    page = wanted;
    reveal(null); // so that no button acts on what was left
    leaveStream();
    fill(byId("causes"));
    for (const button of byId("actions").children) button.onclick = null;
  }
  for (const home of document.querySelectorAll("a.home")) home.href = linkTo({});
  refreshAll();
}

poll(async (signal) => {
  const status = await get("v1/status", {}, signal);
  await Promise.all([showHeader(status, signal), showPage(status, signal)]);
}, 2);

fill(byId("zone"), `Times in ${ZONE}`);
followLinks(arrive);
document.addEventListener("visibilitychange", () => document.hidden || refreshAll());
arrive();
