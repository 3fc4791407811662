// Chooses the page that the address asks for, and keeps it current.

import { address, followLinks, go, link } from "./address.js";
import { samplesOf } from "./alerts.js";
import { get, streamPath } from "./api.js";
import { byId, fill, h } from "./dom.js";
import { showOverview } from "./overview.js";
import { entitle, poll, refreshAll } from "./polling.js";
import { leaveStream, openStream, showStream } from "./stream.js";
import "./streams.js";
import { ZONE, counted } from "./words.js";

function reveal(id) {
  for (const article of document.querySelectorAll("article")) article.hidden = article.id !== id;
}

async function showFront(status, signal) {
  await showOverview(status, signal);
  reveal("overview");
}

/** A notification knows only a time `at` which its alert was open. */
async function goToAlert(id, at, signal) {
  const { alerts } = await get("v1/alerts", { stream: id, until: at + 0.001, limit: 1 }, signal);
  const range = alerts[0] && samplesOf(alerts[0]);
  go({ at: null, from: range?.start, to: range?.end }, true);
}

async function showNamed(id, status, signal) {
  try {
    const at = Number(address().at);
    if (Math.abs(at) < 9e9) return await goToAlert(id, at, signal);
    const stream = await get(streamPath(id), {}, signal);
    reveal("stream"); // first, since the plot takes its width from the page
    await showStream(stream, status, signal);
  } catch (error) {
    if (error.status !== 404) throw error;
    leaveStream();
    fill(byId("unknown-name"), id);
    reveal("unknown");
  }
}

async function showHeader({ problems, watched }, id, signal) {
  fill(
    byId("problems"),
    problems.map(({ message }) => h("p.note.critical", {}, message)),
  );
  const { total } = await get("v1/alerts", { active: true, limit: 0 }, signal);
  const calm = watched ? "No open alerts" : "Nothing watched";
  fill(byId("open-count"), total ? counted(total, "open alert") : problems.length ? "Needs attention" : calm);
  byId("open-count").className = `home badge ${total || problems.length ? "warning" : "idle"}`;
  entitle(`${total || problems.length ? `(${total || "!"}) ` : ""}${id ? `${id} · ` : ""}`);
}

function arrive() {
  if (openStream(address().stream)) reveal(null); // so that no button acts on the stream that was left
  for (const home of document.querySelectorAll("a.home")) home.href = link();
  refreshAll();
}

poll(async (signal) => {
  const { stream } = address();
  const status = await get("v1/status", {}, signal);
  await Promise.all([
    showHeader(status, stream, signal),
    stream ? showNamed(stream, status, signal) : showFront(status, signal),
  ]);
}, 2);

fill(byId("zone"), `Times in ${ZONE}`);
followLinks(arrive);
document.addEventListener("visibilitychange", () => document.hidden || refreshAll());
arrive();
