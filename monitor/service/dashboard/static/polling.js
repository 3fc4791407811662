// Keeps the page current, and says so when it is not.

import { byId, fill } from "./dom.js";
import { moment } from "./words.js";

const UNSEEN = 30; // seconds between refreshes of a hidden tab, whose title still counts the open incidents
const REFUSAL = 8; // seconds that a refused change stays on the screen

const problems = new Map();
const refreshers = [];
let current = null; // when the page was last wholly current, in Unix seconds
let title = "";

export function entitle(text = title) {
  title = text;
  document.title = `${problems.size ? "Not current · " : ""}${title}sigmawatch`;
}

function showConnection() {
  const [problem] = problems.values();
  if (!problem) current = Date.now() / 1000;
  const age = current ? ` This page shows what was known at ${moment(current)}.` : "";
  fill(byId("trouble"), problem && `Not current: ${problem.message}.${age} Trying again.`);
  byId("trouble").hidden = !problem;
  fill(byId("connection"), problem ? "Not current" : "Connected");
  byId("connection").className = `status ${problem ? "critical" : "normal"}`;
  document.body.classList.toggle("stale", Boolean(problem));
  entitle();
}

/** Returns a function that runs `task(signal)` now, in place of a run in flight, and then every `seconds`. */
export function poll(task, seconds) {
  let controller, timer;
  async function refresh() {
    clearTimeout(timer);
    controller?.abort();
    const { signal } = (controller = new AbortController());
    const problem = await task(signal).then(
      () => null,
      (error) => error,
    );
    if (signal.aborted) return;
    if (problem) problems.set(task, problem);
    else problems.delete(task);
    showConnection();
    timer = setTimeout(refresh, 1000 * (document.hidden ? UNSEEN : seconds));
  }
  refreshers.push(refresh);
  return refresh;
}

export const refreshAll = () => refreshers.forEach((refresh) => refresh());

/** A button's handler. The second click of a double-click would land on whatever the first has left there. */
export const once = (change) => (event) => event.detail > 1 || act(change());

let refusalTimer;

/** Wait for a change that the user asked for, and show its result or why it failed. */
export async function act(change) {
  const error = await change.then(
    () => null,
    (error) => error,
  );
  const refusal = byId("refusal");
  fill(refusal, error && `Not saved: ${error.message}.`);
  refusal.hidden = !error;
  clearTimeout(refusalTimer);
  refusalTimer = setTimeout(() => (refusal.hidden = true), 1000 * REFUSAL);
  refreshAll();
  return !error;
}
