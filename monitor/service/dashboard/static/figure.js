// Draws a panel for each channel over one for the scores. Plotly gives the ticks, the hover and the zoom.

import { BASE } from "./api.js";
import { h } from "./dom.js";
import { channelName, figure, local } from "./words.js";

const MARGIN = { l: 52, r: 8, t: 0, b: 40 }; // pixels
const HEADING = 24; // pixels above each panel, for its name
const CEILING = 10; // thresholds; higher scores run off their panel, so that the threshold stays in sight
const RANKS = ["first", "second", "third"];
const CONFIG = { responsive: true, displayModeBar: false, showAxisDragHandles: false, showTips: false };

let plotly;

/** Loaded on first use: the overview does without its megabytes. The page's policy refuses its styles for maps. */
function loadPlotly() {
  return (plotly ??= new Promise((resolve, reject) => {
    const script = h("script", { src: `${BASE}dashboard/plotly.min.js` });
    script.onload = () => resolve(window.Plotly);
    script.onerror = () => {
      plotly = null;
      reject(new Error("the plot's script cannot be loaded"));
    };
    document.head.append(script);
  }));
}

const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

/** Plotly reads text as markup, and a channel's name is the user's. */
const literal = (text) => text.replace(/[&<>]/g, (sign) => `&#${sign.charCodeAt(0)};`);

/** Plotly knows no time zones, so it gets the browser's local time. */
const clock = (seconds) => `${local(seconds).date} ${local(seconds).time}`;

const nearest = (numbers, to) =>
  numbers.reduce((best, each, k) => (Math.abs(each - to) < Math.abs(numbers[best] - to) ? k : best), 0);

/** The index of the sample nearest to a place on the axis, of which Plotly leaves out the trailing zeros. */
function indexAt({ timed, indices, timestamps }, x) {
  const time = timed && new Date((x + "0000-01-01 00:00:00".slice(x.length)).replace(" ", "T")) / 1000;
  return indices[timed ? nearest(timestamps, time) : nearest(indices, x)];
}

/** The first and last position of each run of true flags. */
function runs(flags) {
  const edges = (step) => flags.flatMap((flag, k) => (flag && !flags[k + step] ? k : []));
  const lasts = edges(1);
  return edges(-1).map((first, run) => [first, lasts[run]]);
}

/** A sample between two missing ones has no line to show it, so it gets a dot. */
function line(x, y, name, tone, format) {
  const size = y.map((value, k) => 4 * (value != null && y[k - 1] == null && y[k + 1] == null));
  return {
    x,
    y,
    name,
    yhoverformat: format,
    mode: size.some(Boolean) ? "lines+markers" : "lines",
    line: { color: colour(tone), width: 1.2 },
    marker: { size, line: { width: 0 } },
  };
}

/** The band is one shape for each stretch that has one, and the expected line carries its edges for the hover. */
function band(x, { expected, lower, upper }) {
  const rows = runs(lower.map((edge, k) => edge != null && upper[k] != null));
  const outline = (above, below) =>
    rows.flatMap(([first, last]) => [
      ...above.slice(first, last + 1),
      ...below.slice(first, last + 1).reverse(),
      null,
    ]);
  const area = { mode: "none", fill: "toself", fillcolor: colour("band"), hoverinfo: "skip" };
  const middle = { name: "expected", mode: "lines", line: { color: colour("expected"), width: 0.8 } };
  const hover = {
    customdata: lower.map((edge, k) => [edge, upper[k]]),
    hovertemplate: "%{y:,.5~g} (%{customdata[0]:,.5~g} to %{customdata[1]:,.5~g})",
  };
  const traces = [
    { x: outline(x, x), y: outline(upper, lower), ...area },
    { x, y: expected, ...middle, ...hover },
  ];
  return rows.length ? traces : [];
}

function channelPanel({ stream, plot, blamed }, x, columns) {
  const { channel, values, late } = columns;
  const dots = { name: "late, unscored", mode: "markers", marker: { color: colour("missed"), size: 3 } };
  const expected = band(x, columns);
  const single = stream.counter ? "rate per second" : "value";
  const name = stream.channels > 1 ? literal(channelName(channel, stream.channel_names?.[channel])) : single;
  const rank = RANKS[blamed.indexOf(channel)];
  const notes = [
    rank && `blamed ${rank}`,
    stream.channels === 1 && expected.length && "expected band",
    late.length && "late samples as dots",
  ];
  return {
    heading: [name, ...notes].filter(Boolean).join(" · "),
    height: stream.channels > 1 ? 76 : 240,
    traces: [
      ...expected,
      line(x, values, name, channel === blamed[0] ? "blamed" : "accent", ",.6~g"),
      ...(late.length ? [{ x: plot.late_timestamps.map(clock), y: late, ...dots }] : []),
    ],
  };
}

function scorePanel({ stream: { threshold }, plot: { scores } }, x) {
  const dashed = {
    mode: "lines",
    hoverinfo: "skip",
    line: { color: colour("critical"), width: 1, dash: "4px,4px" },
  };
  const highest = scores.reduce((most, score) => Math.max(most, score), 1.3 * threshold);
  return {
    heading: `score · threshold ${figure(threshold)}`,
    height: 100,
    traces: [
      line(x, scores, "score", "score", ".2f"),
      { x: [x[0], x.at(-1)], y: [threshold, threshold], ...dashed },
    ],
    range: [0, 1.1 * Math.min(highest, CEILING * threshold)],
  };
}

function shapes({ stream: { marks }, plot, alerts, linked, selected }, x, yref) {
  const at = (index) => x[nearest(plot.indices, index ?? plot.stop)];
  const inSight = ({ start, end }) => start < plot.stop && (end ?? Infinity) >= plot.start;
  const box = (x0, x1, tone, more) => {
    const paint = { fillcolor: colour(tone), line: { color: colour(tone), width: 2 } }; // so one sample shows
    return { type: "rect", layer: "below", x0, x1, yref: "paper", y0: 0, y1: 1, ...paint, ...more };
  };
  const unscored = (score, k) => score == null && plot.channels.some(({ values }) => values[k] != null);
  const label = { text: "warm-up", font: { color: colour("muted") } };
  const strip = { ysizemode: "pixel", yanchor: 0, y0: -4, y1: -2 };
  return [
    ...runs(plot.scores.map(unscored)).map(([first, last]) =>
      box(x[first], x[last], "shade", {
        yref: `${yref} domain`,
        ...(last - first > x.length / 8 && { label }),
      }),
    ),
    // A silence lies between its sample and the next.
    ...alerts.filter(inSight).map(({ id, start, end, kind, severity }) =>
      box(at(start), at(end && end + (kind === "silent")), severity, {
        opacity: !linked ? 0.18 : id === linked.id ? 0.26 : 0.08,
      }),
    ),
    ...marks.filter(inSight).map(({ start, end, label }) => box(at(start), at(end), label, strip)),
    ...(selected && inSight(selected)
      ? [box(at(selected.start), at(selected.end), "missed", { opacity: 0.2 })]
      : []),
  ];
}

/** `dragged` gets the samples that the user drags across. Without it, the plot is small and has no scores. */
export async function draw(element, scene, dragged) {
  const { plot } = scene;
  const x = plot.timed ? plot.timestamps.map(clock) : plot.indices;
  const channels = plot.channels.map((each) => channelPanel(scene, x, each));
  const panels = dragged ? [...channels, scorePanel(scene, x)] : [{ ...channels[0], height: 100 }];
  const draggable = dragged && (scene.selected || !matchMedia("(pointer: coarse)").matches); // a finger scrolls
  const extent = plot.timed ? plot.period.map(clock) : [plot.start, plot.stop - 1];
  const axisOf = (panel) => (panel ? panel + 1 : "");
  const height = panels.reduce((sum, panel) => sum + HEADING + panel.height, 0);
  const grid = { gridcolor: colour("grid"), zeroline: false, exponentformat: "SI", visible: x.length > 0 };
  const layout = {
    height: height + MARGIN.b,
    margin: MARGIN,
    showlegend: false,
    paper_bgcolor: colour("card"),
    plot_bgcolor: "rgba(0,0,0,0)",
    font: { family: getComputedStyle(document.body).fontFamily, size: 11, color: colour("muted") },
    hovermode: "x unified",
    hoversubplots: "axis",
    hoverlabel: { bgcolor: colour("card"), font: { color: colour("ink") }, namelength: 40 },
    dragmode: draggable ? "zoom" : false,
    xaxis: {
      ...grid,
      anchor: `y${axisOf(panels.length - 1)}`,
      type: plot.timed ? "date" : "linear",
      range: x.length + plot.late_timestamps.length > 1 ? extent : null,
      hoverformat: plot.timed ? "%a %Y-%m-%d %H:%M:%S" : ",d",
      tickangle: 0,
      ticklabelstandoff: 7,
      spikethickness: -1,
    },
    shapes: x.length ? shapes(scene, x, `y${axisOf(panels.length - 1)}`) : [],
    annotations: [],
  };
  let below = height;
  panels.forEach(({ heading, range, height: own }, panel) => {
    below -= HEADING + own;
    const domain = [below / height, (below + own) / height];
    layout[`yaxis${axisOf(panel)}`] = {
      ...grid,
      domain,
      range,
      fixedrange: true,
      automargin: true,
      nticks: 5,
      ticklabelstandoff: 6,
    };
    const place = { xref: "paper", x: 0, xanchor: "left", yref: "paper", y: domain[1], yanchor: "bottom" };
    const font = { size: 12, weight: 600, color: colour("ink") };
    layout.annotations.push({ ...place, text: heading, showarrow: false, font });
  });
  const data = panels.flatMap(({ traces }, panel) =>
    traces.map((each) => ({ ...each, yaxis: `y${axisOf(panel)}` })),
  );
  const chart = await (await loadPlotly()).react(element, data, layout, CONFIG);
  chart.removeAllListeners("plotly_relayout");
  chart.on("plotly_relayout", (change) => {
    if (!("xaxis.range[0]" in change) || !x.length) return;
    const [start, end] = chart.layout.xaxis.range.map((edge) => indexAt(plot, edge)).sort((a, b) => a - b);
    dragged({ start, end });
  });
}
