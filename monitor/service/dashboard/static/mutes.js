// Mutes: alerts of their streams are recorded, and notify no one.

import { get, send } from "./api.js";
import { badge, byId, fill, h, table } from "./dom.js";
import { List } from "./lists.js";
import { labelText } from "./names.js";
import { once, refreshAll } from "./polling.js";
import { counted, moment, period } from "./words.js";

const LENGTH = 4 * 3600; // seconds, unless the user says otherwise
const BY_NAME = 100; // streams; each takes a mute of its own
const PAIR = /([^\s=,{]+)="((?:[^"\\]|\\.)*)"/g;

const list = new List(byId("mutes"), "mutes", 10);
const dialog = byId("mute-dialog");
const form = dialog.querySelector("form");
const fields = form.elements;

/** `node_* job="db"` is a pattern of names and a label. */
function selector(text) {
  const pairs = [...text.matchAll(PAIR)].map(([, key, value]) => [key, value.replace(/\\(.)/g, "$1")]);
  const rest = text.replace(PAIR, "").replace(/[{},]/g, "").trim();
  if (rest.includes("=")) throw new Error('a label\'s value needs quotes, as in job="db"');
  return { labels: Object.fromEntries(pairs), match: rest ? `${rest}${pairs.length ? "{*" : ""}` : null };
}

/** For an incident, the mute begins with it, so that it covers the alerts that have fired. */
export function askMute({ streams = [], labels = {}, start_time = Date.now() / 1000 } = {}) {
  const byName = streams.length > 0 && streams.length <= BY_NAME;
  form.reset();
  fields.streams.required = !byName;
  fields.streams.placeholder = byName
    ? `this incident's ${counted(streams.length, "stream")}`
    : 'node_* job="db"';
  fields.streams.value = byName ? "" : labelText(labels);
  fields.from.value = moment(start_time).slice(0, 16);
  fields.until.value = moment(Date.now() / 1000 + LENGTH).slice(0, 16);
  fill(byId("mute-error"));
  form.onsubmit = async (event) => {
    event.preventDefault();
    const [start_time, end_time] = [fields.from, fields.until].map(({ value }) => new Date(value) / 1000);
    const text = fields.streams.value.trim();
    try {
      for (const which of text ? [selector(text)] : streams.map((stream) => ({ stream }))) {
        await send("POST", "v1/mutes", { ...which, start_time, end_time, comment: fields.comment.value });
      }
      dialog.close();
    } catch (error) {
      fill(byId("mute-error"), `Not saved: ${error.message}.`);
    }
    refreshAll();
  };
  dialog.showModal();
}

function row({ id, stream, match, labels, start_time, end_time, comment, gone }) {
  const now = Date.now() / 1000;
  const state = gone ? "removed" : end_time < now ? "over" : start_time > now ? "planned" : "in force";
  const covered = [stream, match, labelText(labels)].filter(Boolean).join(" ") || "Every stream";
  const onclick = once(() => send("DELETE", `v1/mutes/${id}`));
  return [
    badge(state === "in force" ? "info" : "idle", state),
    [
      h("div.name", {}, covered),
      h("div.name.details", {}, [period(start_time, end_time), comment].filter(Boolean).join(" · ")),
    ],
    h("div.small", {}, h("button", { onclick, disabled: gone }, "Remove")),
  ];
}

export async function showMutes(signal) {
  const { mutes } = await get("v1/mutes", {}, signal);
  const rows = list.steady(mutes.slice(0, list.limit), "").map(row);
  fill(list.element, rows.length > 0 && table(["State", "Streams", " "], rows), list.more(mutes.length));
}

byId("new-mute").onclick = () => askMute();
byId("mute-cancel").onclick = () => dialog.close();
addEventListener("popstate", () => dialog.close());
