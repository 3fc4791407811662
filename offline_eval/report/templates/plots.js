"use strict";
const data = JSON.parse(document.getElementById("plots").textContent);
const timeline = document.getElementById("timeline");
const COLOURS = {
  value: "#1f5fae", score: "#46505e", threshold: "#c0302b", event: "#7b52c7",
  caught: "#1a7f4f", false: "#d97a00", unscored: "#b9c1cc", grid: "#edf0f4", band: "rgba(26, 127, 79, 0.2)",
};
const CONFIG = {
  responsive: true, displaylogo: false, doubleClick: "autosize", showTips: false,
  modeBarButtons: [["zoom2d", "pan2d", "autoScale2d", "toImage"]],
};
const narrow = timeline.clientWidth < 640;
const FONT = { family: getComputedStyle(document.body).fontFamily, size: 12, color: "#3a4452" };

const unpack = (text) => new Float64Array(Uint8Array.from(atob(text), (c) => c.charCodeAt(0)).buffer);
const asText = (name) => name.replace(/&/g, "&amp;").replace(/</g, "&lt;"); // plotly reads markup
// Plotly would read milliseconds in the browser's own time zone, but takes text as it stands.
const toAxis = (x) => (data.zone ? new Date(x).toISOString().slice(0, -1) : x);
const fromAxis = (x) => timeline._fullLayout.xaxis.r2l(x);
const lines = [...data.channels, { name: "Score", ...data.scores }].map(
  ({ name, ...columns }) => ({ name, ...Object.fromEntries(Object.entries(columns).map(([key, text]) => [key, unpack(text)])) }),
);
const highest = lines.at(-1).y.reduce((a, b) => Math.max(a, b));
// One huge score would flatten all the others, and the threshold with them.
const logarithmic = data.threshold > 0 && data.usual >= 0 && highest > 12 * data.threshold;
const TOP = 300 * data.threshold; // a higher score runs off the top of its plot

/** The points in view, so that the vertical axis fits them, and one point beyond each end. */
function inView({ x, y }, [from, to]) {
  const first = Math.max(x.findLastIndex((each) => each < from), 0);
  const beyond = x.findIndex((each) => each > to);
  const past = beyond < 0 ? x.length : beyond + 1;
  return { x: Array.from(x.slice(first, past), toAxis), y: Array.from(y.slice(first, past)) };
}

/** Spans as boxes with an outline, so that one of a single sample still shows. */
function boxes(spans, [bottom, top], colour, more) {
  return {
    x: spans.flatMap(([from, to]) => [...[from, from, to, to, from].map(toAxis), null]),
    y: spans.flatMap(() => [bottom, top, top, bottom, bottom, null]),
    mode: "lines", fill: "toself", fillcolor: colour, line: { color: colour, width: 2 }, hoverinfo: "skip",
    ...more,
  };
}

function level(y, name, line) {
  return { x: data.extent.map(toAxis), y: [y, y], yaxis: `y${lines.length}`, mode: "lines", name, line, hoverinfo: "skip" };
}

function drawTimeline(range) {
  const strips = [["Alerts", [...data.caught, ...data.false]], ...(data.events.length ? [["Events", data.events]] : [])];
  const heights = [...data.channels.map(() => (lines.length > 3 ? 95 : 190)), 190, 26 * strips.length];
  const gap = 24, total = heights.reduce((sum, each) => sum + each + gap, 0);
  const strip = `y${heights.length}`;
  const layout = {
    height: total + 95, margin: { l: 60, r: 15, t: 45, b: 50 }, font: FONT, hovermode: "x",
    legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom", itemclick: false, itemdoubleclick: false },
    xaxis: {
      type: data.zone ? "date" : "linear", range: range.map(toAxis), anchor: strip, gridcolor: COLOURS.grid,
      zeroline: false, title: { text: data.zone ? `Time (${data.zone})` : "Sample" },
      ...(data.zone ? {} : { tickformat: ",d", hoverformat: ",d" }),
    },
    shapes: data.events.slice(0, 200).map(([from, to]) => ({
      type: "rect", x0: toAxis(from), x1: toAxis(to), yref: "paper", y0: 0, y1: 1 - gap / total,
      fillcolor: COLOURS.event, opacity: 0.13, line: { color: COLOURS.event, width: 2 }, layer: "below",
    })),
    annotations: [],
  };
  let top = total - gap;
  heights.forEach((height, row) => {
    layout[`yaxis${row ? row + 1 : ""}`] = {
      domain: [Math.max(top - height, 0) / total, top / total], fixedrange: true, zeroline: false,
      gridcolor: COLOURS.grid, automargin: true, nticks: 6,
    };
    if (row < lines.length) {
      layout.annotations.push({
        text: `<b>${asText(lines[row].name)}</b>`, xref: "paper", x: 0, yref: "paper", y: top / total,
        xanchor: "left", yanchor: "bottom", showarrow: false,
      });
    }
    top -= height + gap;
  });
  Object.assign(layout[`yaxis${heights.length}`], {
    range: [-0.5, strips.length - 0.5], tickvals: strips.map((_, row) => row), ticktext: strips.map(([name]) => name), showgrid: false,
  });
  const traces = lines.map((line, row) => ({
    ...inView(line, range), yaxis: `y${row + 1}`, mode: "lines", showlegend: false, hoverinfo: "x+y",
    line: { width: 1, color: row < data.channels.length ? COLOURS.value : COLOURS.score },
  }));
  const scores = traces.at(-1).y;
  lines.forEach(({ x, expected, lower, upper }, row) => {
    if (!lower?.some(Number.isFinite)) return;
    const edge = (y, more) => ({
      ...inView({ x, y }, range), yaxis: `y${row + 1}`, mode: "lines", line: { width: 0 }, hoverinfo: "y",
      showlegend: false, connectgaps: true, zorder: -1, ...more,
    });
    traces.push(
      edge(lower),
      edge(upper, { fill: "tonexty", fillcolor: COLOURS.band, name: "Expected range", showlegend: !row }),
      edge(expected, { line: { width: 1, color: COLOURS.caught } }),
    );
  });
  if (logarithmic) {
    const peak = scores.reduce((a, b) => Math.max(a, b), data.threshold);
    Object.assign(layout[`yaxis${lines.length > 1 ? lines.length : ""}`], {
      type: "log", range: [Math.log10(data.threshold / 10), Math.log10(Math.min(peak * 1.5, TOP))],
    });
  }
  if (data.split !== null && data.split >= range[0] && data.split <= range[1]) {
    const x = toAxis(data.split), y = 1 - gap / total;
    layout.shapes.push({ type: "line", x0: x, x1: x, yref: "paper", y0: 0, y1: y, line: { width: 1, dash: "dot" } });
    for (const [text, xanchor] of [[narrow ? "← chose " : "← chose the threshold ", "right"], [narrow ? " judges →" : " judges it →", "left"]]) {
      layout.annotations.push({ text, x, xanchor, yref: "paper", y, yanchor: "bottom", showarrow: false });
    }
  }
  traces.push(level(data.threshold, "Recommended threshold", { color: COLOURS.threshold, width: 1.5 }));
  if (data.current !== null && data.current !== data.threshold) {
    traces.push(level(data.current, "In use now", { color: COLOURS.value, width: 1.5, dash: "dash" }));
  }
  const bands = [
    [data.unscored, 0, COLOURS.unscored, "No score"],
    [data.events, 1, COLOURS.event, "Labelled event"],
    [data.false, 0, COLOURS.false, data.labelled ? "False alert" : "Alert"],
    [data.caught, 0, COLOURS.caught, "Real alert"],
  ];
  for (const [spans, row, colour, name] of bands.filter(([spans]) => spans.length)) {
    traces.push(boxes(spans, [row - 0.3, row + 0.3], colour, { name, yaxis: strip }));
  }
  return Plotly.react(timeline, traces, layout, CONFIG);
}

function drawCurves({ threshold, f1, precision, recall, marks }) {
  const symbols = { default: "square", current: "x", maximum: "triangle-up", earlier_f1: "diamond", earlier_events: "cross",
    percentile: "triangle-down", ceiling: "star" };
  const axis = (text, more) => ({ title: { text }, gridcolor: COLOURS.grid, zeroline: false, ...more });
  const curve = { mode: "lines", line: { color: COLOURS.score, width: 1.5 }, showlegend: false, hoverinfo: "x+y" };
  const traces = [
    { ...curve, x: threshold, y: f1, line: { ...curve.line, shape: "vh" } },
    { ...curve, x: recall, y: precision, xaxis: "x2", yaxis: "y2" },
  ];
  for (const mark of marks.toSorted((a, b) => a.chosen - b.chosen)) {
    const color = mark.chosen ? COLOURS.threshold : mark.name === "ceiling" ? COLOURS.event : COLOURS.value;
    const point = {
      mode: "markers", name: mark.title + (mark.chosen ? " (recommended)" : ""), legendgroup: mark.name, cliponaxis: false,
      marker: { symbol: symbols[mark.name], size: 12, color, line: { color: "#fff", width: 1 } }, hoverlabel: { namelength: -1 },
    };
    traces.push(
      { ...point, x: [mark.threshold], y: [mark.f1] },
      { ...point, x: [mark.recall], y: [mark.precision], xaxis: "x2", yaxis: "y2", showlegend: false },
    );
  }
  const lowest = Math.min(data.threshold / 10, ...marks.map((mark) => mark.threshold).filter((each) => each > 0));
  const scale = logarithmic ? { type: "log", range: [lowest / 1.2, Math.min(highest * 1.2, TOP)].map(Math.log10) } : {};
  return Plotly.newPlot("curves", traces, {
    height: narrow ? 760 : 400, margin: { l: 60, r: 15, t: 30, b: 20 }, font: FONT,
    legend: { orientation: "h", y: narrow ? -0.13 : -0.22 },
    grid: { rows: narrow ? 2 : 1, columns: narrow ? 1 : 2, pattern: "independent", xgap: 0.15, ygap: 0.3 },
    xaxis: axis("Threshold", scale),
    yaxis: axis("F1", { rangemode: "tozero" }),
    xaxis2: axis(narrow ? "Recall" : "Recall: the share of labelled samples flagged", { range: [-0.02, 1.02] }),
    yaxis2: axis("Precision", { rangemode: "tozero" }),
  }, CONFIG);
}

drawTimeline(data.extent).then(() => {
  timeline.on("plotly_relayout", (change) => {
    if (change["xaxis.autorange"]) drawTimeline(data.extent);
    else if ("xaxis.range[0]" in change || "xaxis.range" in change) drawTimeline(timeline.layout.xaxis.range.map(fromAxis));
  });
});
if (data.curves) drawCurves(data.curves);
for (const place of document.querySelectorAll(".place")) {
  place.addEventListener("click", () => {
    drawTimeline(JSON.parse(place.dataset.span));
    timeline.scrollIntoView({ behavior: "smooth", block: "nearest" });
  });
}
