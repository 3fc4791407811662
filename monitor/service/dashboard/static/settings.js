// A stream's settings, where each comes from, and the two ways to change what it has learned.

import { send, streamPath } from "./api.js";
import { byId, fill, h } from "./dom.js";
import { act, refreshAll } from "./polling.js";
import { counted, duration, figure, warmupLength } from "./words.js";

/** A number where the text is one, and otherwise the text: a duration, or for the service to refuse. */
function literal(text) {
  if (text === "true" || text === "false") return text === "true";
  return Number.isFinite(Number(text)) ? Number(text) : text;
}

const pairs = (options) =>
  Object.entries(options)
    .map((pair) => pair.join("="))
    .join(" ");

function unpaired(text) {
  const found = [...text.matchAll(/([^\s=,]+)(?:\s*=\s*([^\s,]+))?/g)];
  return Object.fromEntries(found.map(([, key, value = "true"]) => [key, literal(value)]));
}

// `show` writes a value for the table, `type` writes it as it is typed, and `read` reads that.
const SETTINGS = {
  detector: { title: "Detector" },
  options: {
    title: "Options",
    hint: "window=50",
    show: (options) => pairs(options) || "none",
    type: pairs,
    read: unpaired,
  },
  threshold: { title: "Threshold" },
  train: { title: "Warm-up", hint: "samples, or 7d", show: (_, stream) => warmupLength(stream) },
  direction: { title: "Direction", choices: ["both", "up", "down"] },
  debounce: { title: "Debounce" },
  history: {
    title: "History",
    show: (samples) => (samples ? counted(samples, "sample") : "the detector's own"),
  },
  counter: { title: "Counter", choices: [false, true] },
  min: { title: "Lower limit" },
  max: { title: "Upper limit" },
  wraps_at: { title: "Wraps at" },
  accept_after: {
    title: "Accept after",
    hint: "7d, or never",
    show: (seconds) => (seconds > 1e9 ? "never" : duration(seconds)),
  },
  silence_after: {
    title: "Silent after",
    hint: "2h, or never",
    show: (seconds) => (seconds ? duration(seconds) : seconds === 0 ? "never" : "ten usual intervals"),
    type: (seconds) => (seconds ? `${seconds}s` : "never"),
  },
};
const ORIGINS = { api: "set for this stream", rule: "a rule in the configuration", default: "default" };

const dialog = byId("change-dialog");
const form = dialog.querySelector("form");

function written(value) {
  if (typeof value === "boolean") return value ? "yes" : "no";
  return typeof value === "number" ? figure(value) : (value ?? "none");
}

const shown = (stream, name) => (SETTINGS[name].show ?? written)(stream[name], stream);

function field(stream, name, choices) {
  const { title, hint, type = String } = SETTINGS[name];
  const own = stream.origins[name] === "api";
  const inherited = own ? "" : shown(stream, name);
  const options = choices?.map((value) => h("option", { value: String(value) }, written(value)));
  const input = options
    ? h("select", { name }, h("option", { value: "" }, inherited && `(${inherited})`), options)
    : h("input", { name, placeholder: inherited, autocomplete: "off" });
  input.value = own ? type(stream[name]) : "";
  return h("label", {}, h("span", {}, title, hint && h("span.labels", {}, hint)), input);
}

const parsed = (name, text) => (text.trim() ? (SETTINGS[name].read ?? literal)(text.trim()) : null);

function edit(stream, detectors) {
  const choices = (name) =>
    name === "detector" ? [...new Set([...detectors, stream.detector])] : SETTINGS[name].choices;
  byId("fields").replaceChildren(...Object.keys(SETTINGS).map((name) => field(stream, name, choices(name))));
  fill(byId("change-name"), stream.id);
  fill(byId("change-error"));
  const before = new FormData(form);
  form.onsubmit = async (event) => {
    event.preventDefault();
    // Only what was edited, so that someone else's change in the meantime stands.
    const edited = [...new FormData(form)].filter(([name, text]) => text !== before.get(name));
    try {
      await send(
        "PUT",
        streamPath(stream.id, "?create=false"),
        Object.fromEntries(edited.map(([name, text]) => [name, parsed(name, text)])),
      );
      dialog.close();
      refreshAll();
    } catch (error) {
      fill(byId("change-error"), `Not saved: ${error.message}.`);
    }
  };
  dialog.showModal();
}

function relearn(stream) {
  const question = `Forget what is normal for ${stream.id}? It raises no anomaly alert until it has learned from the next ${warmupLength(stream)}. Its history stays.`;
  if (confirm(question)) act(send("POST", streamPath(stream.id, "/relearn")));
}

export function showSettings(stream, detectors) {
  fill(
    byId("setting-rows"),
    Object.entries(SETTINGS).map(([name, { title }]) =>
      h(
        "tr",
        {},
        h("th", {}, title),
        h("td", {}, shown(stream, name)),
        h(stream.origins[name] === "default" ? "td.muted" : "td", {}, ORIGINS[stream.origins[name]]),
      ),
    ),
  );
  byId("change").onclick = () => edit(stream, detectors);
  byId("relearn").onclick = () => relearn(stream);
}

export const closeSettings = () => dialog.close();

form.onreset = closeSettings;
