// One stream's page.

import { showAlerts } from "./alerts.js";
import { BASE, streamPath } from "./api.js";
import { badge, byId, fill, h } from "./dom.js";
import { forgetRemoved, showMarks } from "./marks.js";
import { named } from "./names.js";
import { clearSelection } from "./selection.js";
import { closeSettings, showSettings } from "./settings.js";
import { showTimeline } from "./timeline.js";
import { NOTHING, ZONE, count, duration, figure, moment, score, status, warmupProgress } from "./words.js";

function facts(stream) {
  const { samples, scored } = stream;
  const last = stream.last_timestamp ?? stream.last_received;
  const fact = (title, value, hint) => h("div", { title: hint }, h("dt", {}, title), h("dd", {}, value));
  return [
    fact("Latest score", score(stream.score)),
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
  const { progress } = stream.warmup;
  const words =
    progress < 1
      ? `Warming up: ${warmupProgress(stream)}. Scores begin after that.`
      : "Warming up: too many samples were missing, so it waits for more.";
  return h("div.note", {}, words, h("progress", { value: progress, "aria-label": "Warm-up" }));
}

function condition(stream) {
  const note = (tone, words) => h(`div.note.${tone}`, {}, words);
  if (stream.state === "failed")
    return note(
      "warning",
      `The detector has failed, so nothing is scored: ${stream.error}. It is tried again from time to time.`,
    );
  if (stream.silent)
    return note(stream.silence, "This stream has stopped sending. The alert closes when data returns.");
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
  const ready = ["scoring", "expired"].includes(stream.state);
  if (ready) report.href = BASE + streamPath(stream.id, `/report?timezone=${encodeURIComponent(ZONE)}`);
  else report.removeAttribute("href");
  report.title = ready ? "Which threshold to use, and why" : "It needs scores, which begin after the warm-up";
}

/** Put away all that could still act on the stream that was shown. */
export function leaveStream() {
  fill(byId("stream-alerts"));
  fill(byId("spotlight"));
  byId("timeline").classList.add("waiting");
  closeSettings();
  forgetRemoved();
  clearSelection();
}

export async function showStream(stream, { detectors }, signal) {
  fill(byId("name"), named(stream.id));
  fill(byId("state"), badge(...status(stream)));
  fill(byId("facts"), facts(stream));
  fill(byId("condition"), condition(stream));
  showReportLink(stream);
  showSettings(stream, detectors);
  showMarks(stream);
  await Promise.all([showAlerts(stream, signal), showTimeline(stream, signal)]);
}
