// Chooses the page that the address asks for, and keeps it current.

import { address, followLinks } from "./address.js";
import { get, streamPath } from "./api.js";
import { byId, fill, h } from "./dom.js";
import { showOverview } from "./overview.js";
import { entitle, poll, refreshAll } from "./polling.js";
import { openStream, showStream } from "./stream.js";
import "./streams.js";
import { counted } from "./words.js";

function reveal(id) {
  for (const article of document.querySelectorAll("article")) article.hidden = article.id !== id;
}

async function showFront(status, signal) {
  const any = Object.values(status.streams).some(Boolean);
  if (any) await showOverview(status, signal);
  reveal(any ? "overview" : "empty");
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

async function showHeader({ problems, watched }, id, signal) {
  fill(
    byId("problems"),
    problems.map(({ message }) => h("p.note.critical", {}, message)),
  );
  const { total } = await get("v1/alerts", { active: true, limit: 0 }, signal);
  const calm = watched ? "No open alerts" : "Nothing watched";
  fill(byId("open-count"), total ? counted(total, "open alert") : problems.length ? "Needs attention" : calm);
  byId("open-count").className = `badge ${total || problems.length ? "warning" : "idle"}`;
  entitle(`${total || problems.length ? `(${total || "!"}) ` : ""}${id ? `${id} · ` : ""}`);
}

function arrive() {
  if (openStream(address().stream)) reveal(null); // so that no button acts on the stream that was left
  refreshAll();
}

poll(async (signal) => {
  const { stream } = address();
  const status = await get("v1/status", {}, signal);
  await Promise.all([
    showHeader(status, stream, signal),
    stream ? showNamed(stream, signal) : showFront(status, signal),
  ]);
}, 2);

followLinks(arrive);
document.addEventListener("visibilitychange", () => document.hidden || refreshAll());
arrive();
