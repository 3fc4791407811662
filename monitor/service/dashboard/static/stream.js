// One stream's page.

import { AlertTable } from "./alerts.js";
import { BASE, streamPath } from "./api.js";
import { badge, byId, fill, h, named } from "./dom.js";
import { showMarks } from "./marks.js";
import { clearSelection } from "./selection.js";
import { showSettings } from "./settings.js";
import { showTimeline } from "./timeline.js";
import { NOTHING, count, duration, figure, moment, score, status, warmed } from "./words.js";

const alerts = new AlertTable(byId("stream-alerts"), "Alerts", 10);
let opened = null;

function facts(stream) {
  const { samples, scored } = stream;
  const last = stream.last_timestamp ?? stream.last_received;
  const fact = (title, value, hint) => h("div", { title: hint }, h("dt", {}, title), h("dd", {}, value));
  return [
    fact("Score", score(stream.score)),
    fact("Threshold", figure(stream.threshold)),
    fact("Detector", stream.detector),
    stream.channels > 1 && fact("Channels", count(stream.channels)),
    fact("Samples", count(samples)),
    fact(
      "Last sample",
      last == null ? NOTHING : `${duration(Date.now() / 1000 - last)} ago`,
      last && moment(last),
    ),
    samples > scored && fact("To be scored", count(samples - scored)),
  ];
}

function warmup(stream) {
  const [done, all] = [warmed(stream), stream.train];
  const words =
    done < all
      ? `Warming up: ${count(done)} of ${count(all)} samples. Scores begin after that.`
      : "Warming up: too many samples were missing, so it waits for more.";
  return h("div.note", {}, words, h("progress", { value: done, max: all, "aria-label": "Warm-up" }));
}

function condition(stream) {
  const note = (tone, words) => h(`div.note.${tone}`, {}, words);
  if (stream.state === "failed")
    return note(
      "warning",
      `The fit failed, so nothing is scored: ${stream.error}. Change the settings, or relearn.`,
    );
  if (stream.silent)
    return note("critical", "This stream has stopped sending. The alert closes when data returns.");
  if (stream.state === "expired")
    return note(
      "idle",
      "This stream ended, and its detector has left memory. Its history stays, and new samples bring it back.",
    );
  if (stream.state === "fitting")
    return note(
      "idle",
      "The warm-up is complete, and the detector is being fitted. New samples wait for it.",
    );
  return stream.state === "warming" && warmup(stream);
}

function showReportLink(stream) {
  const report = byId("report");
  const ready = ["scoring", "expired"].includes(stream.state) && warmed(stream) > stream.train;
  if (ready) report.href = BASE + streamPath(stream.id, "/report");
  else report.removeAttribute("href");
  report.title = ready ? "Which threshold to use, and why" : "It needs scores, which begin after the warm-up";
}

/** Prepare for a stream, or for none (null). Returns whether it is another than before. */
export function openStream(id) {
  const another = id !== opened;
  opened = id;
  if (another) {
    alerts.pager.start = 0;
    fill(alerts.section); // its buttons would mark the stream that was left
    byId("timeline").classList.add("waiting");
    clearSelection();
  }
  return another;
}

export async function showStream(stream, signal) {
  fill(byId("name"), named(stream.id));
  fill(byId("state"), badge(...status(stream)));
  fill(byId("facts"), facts(stream));
  fill(byId("condition"), condition(stream));
  showReportLink(stream);
  showSettings(stream);
  showMarks(stream);
  await Promise.all([alerts.show({ stream: stream.id }, signal, stream), showTimeline(stream, signal)]);
}
