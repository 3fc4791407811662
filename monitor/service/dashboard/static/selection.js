// The form that marks a stretch as a missed incident, or learns from it. While it is open, a drag across the plot fills it in.

import { get, send, streamPath } from "./api.js";
import { byId } from "./dom.js";
import { putMark } from "./marks.js";
import { act, refreshAll } from "./polling.js";

const form = byId("selection");
const { start: first, end: last } = form.elements;

/** Null while the form is closed. Its ends are NaN until both are given. */
export function selection() {
  const [a, b] = [first.valueAsNumber, last.valueAsNumber];
  return form.hidden ? null : { start: Math.min(a, b), end: Math.max(a, b) };
}

export function select({ start, end }) {
  [first.value, last.value] = [start, end];
  refreshAll();
}

export const clearSelection = () => form.hidden || form.reset();

const PURPOSES = {
  mark: {
    hint: "Drag across the incident.",
    button: "Mark as missed",
    run: (stream, range) => putMark(stream, range, "missed"),
  },
  learn: { hint: "Drag across a time that was normal.", button: "Learn from these", run: learn },
};
let purpose = null;

async function learn(stream, { start, end }) {
  const pages = [start, end].map((index) =>
    get(streamPath(stream.id, "/scores"), { start: index, limit: 1 }),
  );
  const [since, until] = (await Promise.all(pages)).map(({ timestamps }) => timestamps[0]);
  await send("POST", streamPath(stream.id, "/relearn"), { since, until });
}

function open(wanted) {
  purpose = PURPOSES[wanted];
  [form.hidden, byId("select").hidden] = [!purpose, Boolean(purpose)];
  byId("hint").textContent = purpose?.hint ?? "Drag across the plot to zoom.";
  form.elements.submit.textContent = purpose?.button;
  refreshAll();
}

export function offerSelection(stream) {
  first.max = last.max = stream.samples - 1;
  byId("select").disabled = !stream.scored;
  form.onsubmit = async (event) => {
    event.preventDefault();
    if (await act(purpose.run(stream, selection()))) form.reset();
  };
}

byId("select").onclick = ({ target }) => target.name && open(target.name);
form.oninput = refreshAll;
form.onreset = () => open(null);
