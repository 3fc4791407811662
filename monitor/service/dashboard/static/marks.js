// Users' marks on alerts, and on stretches without one. The calibration report takes them as labels.

import { link } from "./address.js";
import { send, streamPath } from "./api.js";
import { badge, byId, fill, h, table } from "./dom.js";
import { List } from "./lists.js";
import { once } from "./polling.js";
import { count } from "./words.js";

const WORDS = { real: "real alert", false: "false alert", missed: "missed incident" };

export const putMark = (stream, { start, end }, label) =>
  send("PUT", streamPath(stream.id, "/marks"), { start, end, label });

/** Found by its start alone, since the alert may have been open, and shorter, when it was marked. */
const markOn = (stream, alert) =>
  stream.marks.find(({ start, label }) => start === alert.start && label !== "missed");

/** No label takes the alert's mark back. A silence has no samples to label. */
export async function markAlert(stream, alert, label) {
  if (alert.kind === "silent") return;
  const old = markOn(stream, alert);
  const range = { start: alert.start, end: alert.end ?? Math.max(stream.scored - 1, alert.fired) };
  if (label) await putMark(stream, range, label);
  if (old && (!label || old.end !== range.end)) await putMark(stream, old, null);
}

export function markButtons(stream, alert) {
  const button = (label, text) => {
    const pressed = markOn(stream, alert)?.label === label;
    const onclick = once(() => markAlert(stream, alert, pressed ? null : label));
    return h("button", { "aria-pressed": String(pressed), onclick }, text);
  };
  return h(
    "div.group.small",
    {},
    alert.kind !== "silent" && [button("real", "Real"), button("false", "False")],
  );
}

const list = new List(byId("marks"));
let removed = []; // on this visit to the stream, so that they can be put back

export const forgetRemoved = () => (removed = []);

function row(stream, mark) {
  async function change() {
    await putMark(stream, mark, mark.gone ? mark.label : null);
    removed = [
      ...removed.filter(({ id }) => id !== mark.id),
      ...(mark.gone ? [] : [{ ...mark, gone: true }]),
    ];
  }
  const range = `${count(mark.start)} to ${count(mark.end)}`;
  const old =
    mark.end < stream.generation_start &&
    h("span.labels", {}, "Before the last warm-up, so the report leaves it out");
  return [
    mark.gone ? badge("idle", "removed") : badge(mark.label, WORDS[mark.label]),
    mark.gone
      ? h("s.muted", {}, range)
      : [h("a", { href: link(stream.id, mark), title: "Show in the plot" }, range), old],
    h("div.small", {}, h("button", { onclick: once(change) }, mark.gone ? "Undo" : "Remove")),
  ];
}

export function showMarks(stream) {
  const marks = stream.marks.map((mark) => ({ ...mark, id: `${mark.start} ${mark.end}` }));
  const newestFirst = [...removed, ...marks].sort((a, b) => b.start - a.start);
  const rows = list.steady(newestFirst, stream.id).map((mark) => row(stream, mark));
  fill(list.element, rows.length > 0 && table(["Mark", "Samples", " "], rows));
}
