"use strict";
// Draws `cubake report --json` and the terminal report's tables. The build's own text only ever
// reaches the page through textContent or a canvas.

const $ = (id) => document.getElementById(id);
const { report, tables, failure } = JSON.parse($("data").textContent);

function add(parent, tag, text = "", className = "") {
  const child = parent.appendChild(document.createElement(tag));
  child.textContent = text;
  if (className) child.className = className;
  return child;
}

function duration(seconds) {
  if (seconds < 9.95) return `${seconds.toFixed(1)}s`;
  const whole = Math.round(seconds);
  const two = (n) => String(Math.floor(n)).padStart(2, "0");
  if (whole < 60) return `${whole}s`;
  if (whole < 3600) return `${Math.floor(whole / 60)}m${two(whole % 60)}s`;
  return `${Math.floor(whole / 3600)}h${two((whole / 60) % 60)}m`;
}

function size(bytes) {
  return bytes >= 2 ** 30 ? `${(bytes / 2 ** 30).toFixed(1)} GB` : `${Math.round(bytes / 2 ** 20)} MB`;
}

const steps = report.steps.map((step) => {
  const { source } = report.commands[step.command];
  const file = source.slice(source.lastIndexOf("/") + 1);
  const remark = [step.node && `on ${step.node}`, ...step.shortcuts, step.note].filter(Boolean).join("; ");
  const words = [source, step.tool, step.target, step.outcome, remark].join(" ").toLowerCase();
  return { ...step, source, file, remark, words };
});

// The heading and the cards.

function showOverview() {
  $("command").textContent = report.command;
  const compiles = report.commands.filter((command) => command.compile && command.requested);
  const figures = {
    "Wall time": duration(report.wall_s),
    "CPU time": duration(report.cpu_s),
    "Steps at once": report.jobs,
    "Peak memory": size(report.peak_memory_bytes),
    "Compiles": compiles.length,
    "From the cache": compiles.filter((command) => command.outcome === "cached").length,
    "Exit status": report.exit_status,
  };
  for (const [name, value] of Object.entries(figures)) {
    const figure = add($("figures"), "div");
    add(figure, "dt", name);
    add(figure, "dd", value);
  }
  $("failure").textContent = failure.join("\n");
  $("failure").hidden = failure.length === 0;
  for (const { title, columns, rows } of tables) {
    const card = add($("cards"), "section");
    add(card, "h2", title);
    const table = add(add(card, "div", "", "scrolls"), "table");
    const addRow = (tag, cells) => {
      const row = add(table, "tr");
      cells.forEach((cell, i) => add(row, tag, cell, columns[i].numeric ? "number" : ""));
    };
    if (columns.length > 1) addRow("th", columns.map((column) => column.name));
    for (const cells of rows) addRow("td", cells);
  }
}

// The two charts, which share one span of time.

const GUTTER = 56;
const AXIS = 20;
const COLOURS = {
  "preprocess": "#7f8c9f", "cudafe++": "#d9822b", "cicc": "#2f6fde", "ptxas": "#159a9c",
  "fatbinary": "#a1783f", "host": "#3f9b4f", "compile": "#8a5bd0", "link": "#c2549b",
};
const colourOf = (tool) => (Object.hasOwn(COLOURS, tool) ? COLOURS[tool] : "#6b7280");
const drawn = steps.filter((step) => step.lane !== null);
const lanes = drawn.reduce((most, step) => Math.max(most, step.lane + 1), 1);
const laneHeight = Math.max(4, Math.min(36, Math.floor(520 / lanes)));
const wholeBuild = { from: 0, to: drawn.reduce((t, s) => Math.max(t, s.end_s), report.wall_s) || 1 };
let view = wholeBuild;
let drag = null;

const plotWidth = () => $("timeline").clientWidth - GUTTER;
const xOf = (time, width) => GUTTER + ((time - view.from) / (view.to - view.from)) * width;
const timeOf = (x) => view.from + (Math.max(x - GUTTER, 0) / plotWidth()) * (view.to - view.from);
const ink = (name) => getComputedStyle(document.body).getPropertyValue(name);

// Clears a chart, draws its axes, and clips what follows to the plot.
function beginChart(canvas, height, labels) {
  canvas.style.height = `${height + AXIS}px`;
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = (height + AXIS) * devicePixelRatio;
  const pen = canvas.getContext("2d");
  const width = plotWidth();
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "11px system-ui, sans-serif";
  pen.textBaseline = "middle";
  const least = ((view.to - view.from) * 80) / width;
  const ticks = [0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1800, 3600];
  const tick = ticks.find((seconds) => seconds >= least) ?? Math.ceil(least / 3600) * 3600;
  for (let i = Math.ceil(view.from / tick); width > 0 && i * tick <= view.to; i++) {
    const x = xOf(i * tick, width);
    pen.fillStyle = ink("--rule");
    pen.fillRect(x, 0, 1, height + 3);
    pen.fillStyle = ink("--soft");
    const label = tick < 1 ? `${(i * tick).toFixed(1)}s` : duration(i * tick).replace(".0s", "s");
    if (x + pen.measureText(label).width < GUTTER + width) pen.fillText(label, x, height + 12);
  }
  pen.fillStyle = ink("--soft");
  for (const [text, y] of labels) pen.fillText(text, 0, y);
  pen.rect(GUTTER, 0, width, height);
  pen.clip();
  return pen;
}

function shadeDrag(pen) {
  if (!drag) return;
  pen.globalAlpha = 0.2;
  pen.fillStyle = ink("--ink");
  pen.fillRect(drag.from, 0, drag.to - drag.from, pen.canvas.height);
}

function drawTimeline() {
  const labels = [];
  for (let lane = 0; lane < lanes; lane += Math.ceil(14 / laneHeight)) {
    labels.push([`core ${lane + 1}`, Math.max((lane + 0.5) * laneHeight, 6)]);
  }
  const pen = beginChart($("timeline"), lanes * laneHeight, labels);
  const [width, alarm, wanted] = [plotWidth(), ink("--alarm"), filterWords()];
  for (const step of drawn) {
    if (step.lane_end_s < view.from || step.lane_start_s > view.to) continue;
    const left = Math.max(xOf(step.lane_start_s, width), GUTTER);
    const length = Math.min(xOf(step.lane_end_s, width), GUTTER + width) - left;
    const top = step.lane * laneHeight;
    pen.globalAlpha = matches(step, wanted) ? 1 : 0.15;
    pen.fillStyle = ["failed", "retried"].includes(step.outcome) ? alarm : colourOf(step.tool);
    pen.fillRect(left, top, Math.max(length > 3 ? length - 1 : length, 0.5), laneHeight - 1);
    if (length > 44 && laneHeight >= 14) {
      const fits = Math.floor((length - 8) / 6.6);
      const name = step.file.length > fits ? `${step.file.slice(0, fits - 1)}…` : step.file;
      pen.fillStyle = "#fff";
      pen.fillText(name, left + 4, top + laneHeight / 2, length - 8);
    }
  }
  shadeDrag(pen);
}

function drawMemory() {
  const height = 110;
  const most = report.memory.reduce((m, s) => Math.max(m, s.used_bytes, s.budget_bytes), 2 ** 20);
  const yOf = (bytes) => height - (bytes / most) * (height - 8);
  const pen = beginChart($("memory"), height, [most, most / 2].map((b) => [size(b), yOf(b)]));
  const width = plotWidth();
  const curve = (field) => {
    const path = new Path2D();
    for (const sample of report.memory) path.lineTo(xOf(sample.time_s, width), yOf(sample[field]));
    return path;
  };
  if (report.memory.length > 0) {
    const used = curve("used_bytes");
    pen.strokeStyle = pen.fillStyle = ink("--accent");
    pen.stroke(used);
    used.lineTo(xOf(report.memory.at(-1).time_s, width), height);
    used.lineTo(xOf(report.memory[0].time_s, width), height);
    pen.globalAlpha = 0.25;
    pen.fill(used);
    pen.globalAlpha = 1;
    pen.strokeStyle = pen.fillStyle = ink("--alarm");
    pen.setLineDash([5, 4]);
    pen.stroke(curve("budget_bytes"));
    pen.fillText("budget", GUTTER + 4, yOf(report.memory[0].budget_bytes) + 9);
  }
  shadeDrag(pen);
}

function drawCharts() {
  drawTimeline();
  drawMemory();
  $("whole").disabled = view === wholeBuild;
}

function describeStepAt(x, y) {
  const [time, slack, lane] = [timeOf(x), timeOf(x + 1) - timeOf(x), Math.floor(y / laneHeight)];
  const within = (margin) =>
    drawn.find(
      (s) => s.lane === lane && s.lane_start_s - margin <= time && time <= s.lane_end_s + margin,
    );
  const step = within(0) ?? within(slack);
  if (!step) return "";
  const figures = `${duration(step.time_s)}, ${size(step.peak_memory_bytes)}, ${step.outcome}`;
  return [`${step.tool} ${step.target}`, step.source, figures, step.remark].join("\n").trim();
}

function describeMemoryAt(x) {
  const time = timeOf(x);
  const sample = report.memory.find(({ time_s }) => time_s >= time);
  if (!sample) return "";
  return `${size(sample.used_bytes)} of ${size(sample.budget_bytes)} at ${duration(sample.time_s)}`;
}

function watchPointer(canvas, describe) {
  const pointOf = (event) => {
    const box = canvas.getBoundingClientRect();
    return [Math.min(event.clientX - box.left, box.width), event.clientY - box.top];
  };
  canvas.onpointerdown = (event) => {
    drag = { from: pointOf(event)[0], to: pointOf(event)[0] };
    if (event.isTrusted) canvas.setPointerCapture(event.pointerId);
  };
  canvas.onpointermove = (event) => {
    const [x, y] = pointOf(event);
    if (drag) {
      drag.to = x;
      drawCharts();
    }
    const tip = $("tip");
    tip.textContent = drag || x < GUTTER ? "" : describe(x, y);
    tip.hidden = !tip.textContent;
    tip.style.left = `${Math.max(0, Math.min(event.clientX + 12, innerWidth - 460))}px`;
    tip.style.top = `${event.clientY + 16}px`;
  };
  canvas.onpointerup = canvas.onpointercancel = () => {
    if (drag && Math.abs(drag.to - drag.from) > 4) {
      const [from, to] = [timeOf(drag.from), timeOf(drag.to)].sort((a, b) => a - b);
      view = { from, to: Math.max(to, from + 0.01) };
    }
    drag = null;
    drawCharts();
  };
  canvas.onpointerleave = () => ($("tip").hidden = true);
}

function setUpCharts() {
  const addKey = (name, colour) => {
    const key = add($("legend"), "span");
    add(key, "i").style.background = colour;
    key.append(name);
  };
  for (const { tool } of report.tools) addKey(tool, colourOf(tool));
  if (drawn.some((step) => ["failed", "retried"].includes(step.outcome))) {
    addKey("failed or retried", "var(--alarm)");
  }
  watchPointer($("timeline"), describeStepAt);
  watchPointer($("memory"), describeMemoryAt);
  $("whole").onclick = () => {
    view = wholeBuild;
    drawCharts();
  };
  addEventListener("resize", drawCharts);
  matchMedia("(prefers-color-scheme: dark)").onchange = drawCharts;
}

// The table. It sorts and filters every step, but puts only a page of them into the document.

const PAGE = 100;
const COLUMNS = [
  ["File", "file"], ["Tool", "tool"], ["Target", "target"], ["Start", "start_s", duration],
  ["Time", "time_s", duration], ["CPU", "cpu_s", duration], ["Memory", "peak_memory_bytes", size],
  ["Outcome", "outcome"], ["Note", "remark"],
];
let order = { field: "time_s", sign: -1 };
let limit = PAGE;

const filterWords = () => $("filter").value.toLowerCase().split(/\s+/);
const matches = (step, wanted) => wanted.every((word) => step.words.includes(word));

function fillTable() {
  const { field, sign } = order;
  const wanted = filterWords();
  const chosen = steps.filter((step) => matches(step, wanted));
  chosen.sort((a, b) => sign * ((a[field] > b[field]) - (a[field] < b[field])));
  const body = $("steps").tBodies[0];
  body.replaceChildren();
  for (const step of chosen.slice(0, limit)) {
    const row = add(body, "tr");
    row.title = step.source;
    for (const [, name, format] of COLUMNS) {
      add(row, "td", format ? format(step[name]) : step[name], format ? "number" : "");
    }
  }
  $("steps").querySelectorAll("th").forEach((heading, i) => {
    const direction = sign > 0 ? "ascending" : "descending";
    heading.setAttribute("aria-sort", COLUMNS[i][1] === field ? direction : "none");
  });
  $("shown").textContent = `${body.rows.length} of ${chosen.length} shown`;
  $("more").hidden = chosen.length <= limit;
}

function setUpTable() {
  const headings = add($("steps").tHead, "tr");
  for (const [title, field, format] of COLUMNS) {
    add(add(headings, "th", "", format ? "number" : ""), "button", title).onclick = () => {
      const first = format && field !== "start_s" ? -1 : 1;
      order = { field, sign: order.field === field ? -order.sign : first };
      fillTable();
    };
  }
  $("filter").oninput = () => {
    limit = PAGE;
    fillTable();
    drawTimeline();
  };
  $("more").onclick = () => {
    limit *= 4;
    fillTable();
  };
}

showOverview();
setUpTable();
fillTable();
setUpCharts();
drawCharts();
