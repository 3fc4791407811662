// Chooses the page that the address asks for, and keeps it current.

import { address, followLinks } from "./address.js";
import { get, streamPath } from "./api.js";
import { byId, fill } from "./dom.js";
import { showOverview } from "./overview.js";
import { entitle, poll, refreshAll } from "./polling.js";
import { openStream, showStream } from "./stream.js";
import "./streams.js";
import { counted } from "./words.js";

function reveal(id) {
  for (const article of document.querySelectorAll("article")) article.hidden = article.id !== id;
}

async function showFront(signal) {
  const { total } = await get("v1/streams", { limit: 0 }, signal);
  if (total) await showOverview(total, signal);
  reveal(total ? "overview" : "empty");
}

async function showNamed(id, signal) {
  try {
    const stream = await get(streamPath(id), {}, signal);
    reveal("stream"); // first, since the plot takes its width from the page
    await showStream(stream, signal);
  } catch (error) {
    if (error.status !== 404) throw error;
    fill(byId("unknown-name"), id);
    reveal("unknown");
  }
}

async function countOpen(id, signal) {
  const { total } = await get("v1/alerts", { active: true, limit: 0 }, signal);
  fill(byId("open-count"), total ? counted(total, "open alert") : "No open alerts");
  byId("open-count").className = `badge ${total ? "warning" : "idle"}`;
  entitle(`${total ? `(${total}) ` : ""}${id ? `${id} · ` : ""}`);
}

function arrive() {
  if (openStream(address().stream)) reveal(null); // so that no button acts on the stream that was left
  refreshAll();
}

poll((signal) => {
  const { stream } = address();
  return Promise.all([countOpen(stream, signal), stream ? showNamed(stream, signal) : showFront(signal)]);
}, 2);

followLinks(arrive);
document.addEventListener("visibilitychange", () => document.hidden || refreshAll());
arrive();
