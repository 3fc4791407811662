// Tables of alerts: one stream's, which can be marked, or all streams'.

import { link, numberIn } from "./address.js";
import { get } from "./api.js";
import { badge, fill, h, table } from "./dom.js";
import { List } from "./lists.js";
import { markButtons } from "./marks.js";
import { namer } from "./names.js";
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
    alert.gone
      ? "no longer listed"
      : (outcome ?? "open") + (seconds >= 1 ? ` after ${duration(seconds)}` : ""),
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

export class AlertTable extends List {
  /** Show the alerts that `query` selects, and return how many there are. */
  async show(query, signal, stream = null) {
    const { alerts, total } = await get("v1/alerts", { ...query, limit: this.limit }, signal);
    const shown = this.steady(alerts, query);
    const named = namer(shown.map((alert) => alert.stream));
    const row = (alert) => {
      const href = link(alert.stream, samplesOf(alert));
      const current = stream && alert.start === numberIn("from") && "true";
      return [
        h("a", { href, title: "Show in the plot", "aria-current": current }, moment(alert.fired_time)),
        badge(alert.severity, alert.severity),
        [!stream && h("a.name", { href, title: alert.stream }, named(alert.stream)), ...story(alert)],
        stream && markButtons(stream, alert),
      ];
    };
    const headings = ["Fired", "Severity", "Alert", stream && "Mark as"];
    fill(
      this.element,
      shown.length ? table(headings, shown.map(row)) : h("p.muted", {}, "None."),
      this.more(total),
    );
    return total;
  }
}
