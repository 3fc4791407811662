// The form that marks a stretch as a missed incident. While it is open, a drag across the plot fills it in.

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

function open(wanted) {
  [form.hidden, byId("select").hidden] = [!wanted, wanted];
  byId("hint").textContent = wanted ? "Drag across the incident." : "Drag across the plot to zoom.";
  refreshAll();
}

export function offerSelection(stream) {
  first.max = last.max = stream.samples - 1;
  byId("select").disabled = !stream.scored;
  form.onsubmit = async (event) => {
    event.preventDefault();
    if (await act(putMark(stream, selection(), "missed"))) form.reset();
  };
}

byId("select").onclick = () => open(true);
form.oninput = refreshAll;
form.onreset = () => open(false);
