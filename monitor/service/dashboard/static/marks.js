// Users' marks on alerts, and on stretches without one. The calibration report takes them as labels.

import { link } from "./address.js";
import { send, streamPath } from "./api.js";
import { badge, byId, fill, h, table } from "./dom.js";
import { act } from "./polling.js";
import { count } from "./words.js";

const WORDS = { real: "real alert", false: "false alert", missed: "missed incident" };

export const putMark = (stream, { start, end }, label) =>
  send("PUT", streamPath(stream.id, "/marks"), { start, end, label });

export function markButtons(stream, alert) {
  if (alert.kind === "silent") return h("span"); // it has no samples to label
  // Found by its start alone, since the alert may have been open, and shorter, when it was marked.
  const old = stream.marks.find(({ start, label }) => start === alert.start && label !== "missed");
  const range = { start: alert.start, end: alert.end ?? Math.max(stream.scored - 1, alert.fired) };

  async function toggle(label) {
    if (old?.label !== label) await putMark(stream, range, label);
    if (old && (old.label === label || old.end !== range.end)) await putMark(stream, old, null);
  }

  const button = (label, text) =>
    h("button", { "aria-pressed": String(old?.label === label), onclick: () => act(toggle(label)) }, text);
  return h("div.group.small", {}, button("real", "Real"), button("false", "False"));
}

export function showMarks(stream) {
  const rows = stream.marks
    .toReversed()
    .map((mark) => [
      badge(mark.label, WORDS[mark.label]),
      h(
        "a",
        { href: link(stream.id, mark), title: "Show in the plot" },
        `${count(mark.start)} to ${count(mark.end)}`,
      ),
      h("div.small", {}, h("button", { onclick: () => act(putMark(stream, mark, null)) }, "Remove")),
    ]);
  fill(
    byId("marks"),
    h("div.bar", {}, h("h2", {}, "Marks")),
    h(
      "p.muted",
      {},
      "Mark alerts as real or false, and incidents that raised none. The calibration report takes the marks as labels.",
    ),
    rows.length > 0 && table(["Mark", "Samples", " "], rows),
  );
}
