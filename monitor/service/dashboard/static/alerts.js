// Tables of alerts: one stream's, which can be marked, or all streams'.

import { link } from "./address.js";
import { badge, fill, h, named, table } from "./dom.js";
import { markButtons } from "./marks.js";
import { Pager } from "./pager.js";
import { refreshAll } from "./polling.js";
import { NOTHING, channelName, duration, figure, moment, score } from "./words.js";

function lasted(alert) {
  if (alert.end == null) return h("strong", {}, "open");
  const seconds = alert.end_time - alert.fired_time;
  return h("span", {}, alert.outcome, seconds >= 1 && h("span.muted", {}, ` after ${duration(seconds)}`));
}

function blamed({ blame }) {
  const names = blame.map(({ channel, name }) => channelName(channel, name));
  return h("span.name", { title: names.join(", ") }, names[0] ?? NOTHING);
}

function row(alert, stream, withBlame) {
  const href = link(alert.stream, { start: alert.start, end: alert.end ?? alert.fired });
  return [
    h("a", { href, title: "Show in the plot" }, moment(alert.fired_time)),
    !stream && h("a.name", { href }, named(alert.stream)),
    badge(alert.severity, alert.severity),
    alert.kind,
    h("span", { title: `Threshold ${figure(alert.threshold)}` }, score(alert.peak)),
    lasted(alert),
    withBlame && blamed(alert),
    stream && markButtons(stream, alert),
  ];
}

export class AlertTable {
  constructor(section, title, size) {
    Object.assign(this, { section, title, pager: new Pager("v1/alerts", size, refreshAll) });
  }

  /** Show the alerts that `query` selects, and return how many there are. */
  async show(query, signal, stream = null) {
    const { alerts, total } = await this.pager.load(query, signal);
    const withBlame = alerts.some(({ blame }) => blame.length);
    const headings = [
      "Fired",
      !stream && "Stream",
      "Severity",
      "Kind",
      "Peak",
      "Outcome",
      withBlame && "Blame",
      stream && "Mark as",
    ];
    fill(
      this.section,
      h("div.bar", {}, h("h2", {}, this.title), h("div.pager.push", {}, this.pager.controls(total))),
      total
        ? table(
            headings,
            alerts.map((alert) => row(alert, stream, withBlame)),
          )
        : h("p.muted", {}, "None so far."),
    );
    return total;
  }
}
