// A stream's alerts.

import { link, numberIn } from "./address.js";
import { get } from "./api.js";
import { badge, byId, fill, h, table } from "./dom.js";
import { List } from "./lists.js";
import { markButtons } from "./marks.js";
import { channelName, duration, figure, moment, score } from "./words.js";

export const samplesOf = (alert) => ({ start: alert.start, end: alert.end ?? alert.fired });

/** The alert's sentence, over its kind, its peak, the channels that it blames, and how it ended. */
function story(alert) {
  const { summary, kind, peak, threshold, blame, outcome } = alert;
  const seconds = alert.end_time - alert.fired_time;
  const blamed = blame.slice(0, 3).map(({ channel, name }) => channelName(channel, name));
  const details = [
    kind,
    peak != null && `peak score ${score(peak)} against ${figure(threshold)}`,
    blamed.length > 0 && `blames ${blamed.join(", ")}`,
    (outcome ?? "open") + (seconds >= 1 ? ` after ${duration(seconds)}` : ""),
    alert.away && "the values have not returned",
  ];
  return [h("div.name.summary", {}, summary), h("div.name.details", {}, details.filter(Boolean).join(" · "))];
}

/** The alert that a link singles out, above the plot. */
export const spotlight = (alert) =>
  h(
    `div.note.${alert.severity}`,
    {},
    h("div.bar", {}, badge(alert.severity, alert.severity), `Fired ${moment(alert.fired_time)}`),
    story(alert),
  );

const list = new List(byId("stream-alerts"), "alerts", 10);

export async function showAlerts(stream, signal) {
  const { alerts, total } = await get("v1/alerts", { stream: stream.id, limit: list.limit }, signal);
  const rows = list.steady(alerts, stream.id).map((alert) => {
    const current = alert.start === numberIn("from") && "true";
    const anchor = {
      href: link(stream.id, samplesOf(alert)),
      title: "Show in the plot",
      "aria-current": current,
    };
    const fired = h("a", anchor, moment(alert.fired_time));
    return [fired, badge(alert.severity, alert.severity), story(alert), markButtons(stream, alert)];
  });
  const headings = ["Fired", "Severity", "Alert", "Mark as"];
  fill(list.element, rows.length ? table(headings, rows) : h("p.muted", {}, "None."), list.more(total));
}
