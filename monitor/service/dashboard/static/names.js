// Streams' names. Those of a Prometheus metric can be long, and differ in one label near their end.

import { h } from "./dom.js";

const LABEL = /[^,{]+?="(?:[^"\\]|\\.)*"/gs;

function parts(id) {
  const [, metric, inner] = id.match(/^([^{]+)\{(.*)\}$/s) ?? [];
  const labels = inner?.match(LABEL);
  return labels && labels.join() === inner ? { metric, labels } : { metric: id, labels: [] };
}

export const labelText = (labels) =>
  Object.entries(labels)
    .map(([key, value]) => `${key}=${JSON.stringify(value)}`)
    .join(" ");

/** A stream's whole name, with its labels set apart. */
export function named(id) {
  const { metric, labels } = parts(id);
  return [metric, labels.length > 0 && h("span.labels", {}, `{${labels.join()}}`)];
}

/** Names each of these streams by the labels that tell it from the others. Those that all share come last. */
export function namer(ids) {
  const shared = new Map(); // by metric
  for (const { metric, labels } of ids.map(parts)) {
    shared.set(metric, shared.get(metric)?.filter((label) => labels.includes(label)) ?? labels);
  }
  return (id) => {
    const { metric, labels } = parts(id);
    const common = shared.get(metric);
    const own = labels.filter((label) => !common.includes(label));
    if (!own.length) return named(id);
    return [
      metric,
      h("span.labels.own", {}, own.join(", ")),
      common.length > 0 && h("span.labels.shared", {}, common.join(", ")),
    ];
  };
}
