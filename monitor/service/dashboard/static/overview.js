// The front page: how much is watched, and the incidents, open ones first.

import { address, go, linkTo, numberIn } from "./address.js";
import { get } from "./api.js";
import { badge, byId, fill, h, table } from "./dom.js";
import { List } from "./lists.js";
import { showMutes } from "./mutes.js";
import { namer } from "./names.js";
import { showRecipes } from "./recipes.js";
import { SEVERITIES, count, counted, course, moment } from "./words.js";

const HOUR = 3600;

const list = new List(byId("incidents"), "incidents", 20);
const filters = byId("filters");

filters.onsubmit = () => false;
filters.onchange = ({ target: { name, value } }) =>
  go({ [name]: name === "severity" ? value : new Date(value) / 1000, incidents: null }, true);

/** What the address asks of the incidents. */
function filtered() {
  const { search = "", severity } = address();
  const asked = {
    severity: SEVERITIES.includes(severity) && severity,
    since: numberIn("since"),
    until: numberIn("until"),
  };
  for (const [name, value] of Object.entries(asked)) {
    const text = typeof value === "number" ? moment(value).slice(0, 16) : value || "";
    if (filters.elements[name] !== document.activeElement) filters.elements[name].value = text;
  }
  fill(byId("incidents-title"), search ? `Incidents of “${search}”` : "Incidents");
  return Object.fromEntries(Object.entries({ search, ...asked }).filter(([, value]) => value));
}

/** For each hour of the last day, how many began, in the colour of the worst. A click shows them. */
const lastDay = (hourly) =>
  hourly.critical.map((_, hour) => {
    const since = hourly.start_time + hour * HOUR;
    const begun = SEVERITIES.reduce((sum, severity) => sum + hourly[severity][hour], 0);
    const tone = SEVERITIES.findLast((severity) => hourly[severity][hour]) ?? "idle";
    const chosen = numberIn("since") === since;
    const onclick = () => go(chosen ? { since: null, until: null } : { since, until: since + HOUR });
    const title = `${counted(begun, "incident")} began in the hour from ${moment(since)}`;
    const button = h(
      `button.${tone}`,
      { title, onclick, "aria-pressed": String(chosen) },
      begun > 0 && count(begun),
    );
    return h("div", {}, button, h("span", {}, moment(since).slice(11, 16)));
  });

function row(incident, named) {
  const { id, severity, start_time, streams, summary } = incident;
  const href = linkTo({ incident: id });
  return [
    h("a", { href }, moment(start_time)),
    badge(severity, severity),
    [
      h("a.name", { href, title: streams[0] }, named(streams[0])),
      h("div.name.summary", {}, summary.replace(`${streams[0]}: `, "")),
      h("div.name.details", {}, course(incident)),
    ],
  ];
}

/** "Watching 3 of 10 streams: 6 warming up, 1 failed." Expired streams are history, and do not count. */
function watching({ watched, streams: { warming, fitting, failed, scoring } }) {
  const others = { "warming up": warming + fitting, failed, "silent or ended": scoring - watched };
  const why = Object.entries(others).flatMap(([state, many]) => (many > 0 ? `${count(many)} ${state}` : []));
  const all = counted(warming + fitting + failed + scoring, "stream");
  const next = warming && !watched ? " Scores begin after a warm-up: the list says how far each is." : "";
  return why.length ? `Watching ${count(watched)} of ${all}: ${why.join(", ")}.${next}` : `Watching ${all}.`;
}

/** The state of the whole service in a few words, given how many incidents are open. */
export function headline({ problems, watched, streams }, open) {
  if (open) return counted(open, "open incident");
  if (problems.length) return "Needs attention";
  if (watched) return "All quiet";
  return Object.values(streams).some(Boolean) ? "Nothing is being watched" : "No streams yet";
}

export async function showOverview(status, signal) {
  const query = filtered();
  const [page] = await Promise.all([
    get("v1/incidents", { ...query, limit: list.limit }, signal),
    showMutes(signal),
  ]);
  const open = SEVERITIES.toReversed().filter((severity) => page.open[severity]);
  const any = Object.values(status.streams).some(Boolean);
  fill(byId("headline"), headline(status, page.open.info + page.open.warning + page.open.critical));
  fill(
    byId("totals"),
    open.map((severity) => badge(severity, `${count(page.open[severity])} ${severity}`)),
  );
  fill(byId("watching"), any ? watching(status) : "A stream appears with its first sample.");
  byId("history").hidden = !any;
  fill(byId("last-day"), lastDay(page.last_day));
  const shown = list.steady(page.incidents, query);
  const named = namer(shown.map(({ streams }) => streams[0]));
  const rows = shown.map((incident) => row(incident, named));
  fill(
    list.element,
    rows.length ? table(["Began", "Severity", "Incident"], rows) : h("p.muted", {}, "None."),
    list.more(page.total),
  );
  showRecipes(status);
}
