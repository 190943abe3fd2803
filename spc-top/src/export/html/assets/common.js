// What the charts share. Names from the job only ever become text nodes or text on a canvas.

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const unpack = (text) => text.split(",").map(Number);
const largest = (values) => values.reduce((top, value) => (value > top ? value : top), 0);
const smallest = (values) => values.reduce((low, value) => (value < low ? value : low), Infinity);
const clamp = (value, low, high) => Math.max(low, Math.min(high, value));

function scaled(value, step, suffixes) {
  let index = 0;
  for (; value >= step - 0.5 && index + 1 < suffixes.length; index++) value /= step;
  return (value >= 100 ? Math.round(value) : Number(value.toPrecision(3))) + suffixes[index];
}

const words = {
  count: (value) => scaled(value, 1000, ["", "k", "M", "G", "T", "P", "E"]),
  bytes: (value) => scaled(value, 1024, [" B", " KiB", " MiB", " GiB", " TiB", " PiB"]),
  byteRate: (value) => `${words.bytes(value)}/s`,
  percent: (share) => `${(share * 100).toFixed(1)}%`,
  duration: (ns) =>
    ns >= 1e12 ? scaled(ns / 60e9, 60, [" min", " h"])
    : ns ? scaled(ns, 1000, [" ns", " us", " ms", " s"]) : "0",
};

// The multiples within a range of a step of 1, 2 or 5 times a power of ten.
function ticks(low, high, most, leastStep = 0) {
  const rough = Math.max((high - low) / most, leastStep);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = [1, 2, 5, 10].map((factor) => factor * power).find((it) => it >= rough);
  const found = [];
  for (let n = Math.ceil(low / step); n * step <= high; n++) found.push(n * step);
  return found;
}

// Round times between two, in the unit that `words.duration` will use.
function timeTicks(lowNs, highNs, most) {
  const unit = highNs >= 3600e9 ? 3600e9 : highNs >= 1e12 ? 60e9 : 1;
  return ticks(lowNs / unit, highNs / unit, most).map((tick) => tick * unit);
}

const color = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`);
const swatch = (name) => element("i", { style: `background: var(--${name})` });

const darkTheme = matchMedia("(prefers-color-scheme: dark)");

// More is farther from the background's brightness, which also reads without colour vision.
const HEAT = [
  [[253, 243, 208], [248, 192, 104], [232, 112, 74], [166, 48, 104], [56, 24, 96]],
  [[58, 48, 112], [150, 56, 120], [228, 104, 78], [248, 186, 96], [253, 243, 208]],
].map((stops) =>
  Array.from({ length: 129 }, (_, level) => {
    const stop = Math.min(level >> 5, stops.length - 2);
    const mix = (from, at) => Math.round(from + (stops[stop + 1][at] - from) * (level / 32 - stop));
    return `rgb(${stops[stop].map(mix)})`;
  }),
);
let heatColors = HEAT[Number(darkTheme.matches)];
darkTheme.addEventListener("change", () => (heatColors = HEAT[Number(darkTheme.matches)]));

const heat = (share) => heatColors[Math.round(clamp(share, 0, 1) * 128)];
const inkOnHeat = (share) => (share > 0.5 === darkTheme.matches ? "#18212f" : "#fff");

function heatLegend(low, high) {
  const style = `background: linear-gradient(90deg, ${[0, 0.25, 0.5, 0.75, 1].map(heat)})`;
  return element("span", {}, low, element("i", { className: "ramp", style }), high);
}

function card(parent, heading, explanation, ...controls) {
  const header = element("header", {}, element("h2", {}, heading), element("p", {}, explanation));
  header.append(element("div", { className: "controls" }, ...controls));
  return parent.appendChild(element("section", {}, header));
}

function chooser(ariaLabel, names, onchange) {
  const options = names.map((name) => element("option", {}, name));
  return element("select", { ariaLabel, onchange, hidden: names.length < 2 }, ...options);
}

const tip = document.body.appendChild(element("div", { id: "tip", hidden: true }));

// Each line is text, or a list of text and elements.
function showTip(event, lines) {
  tip.hidden = !lines;
  if (!lines) return;
  tip.replaceChildren(...lines.map((line) => element("div", {}, ...[line].flat())));
  const left = event.clientX + 16 + tip.offsetWidth > innerWidth;
  tip.style.left = `${Math.max(0, event.clientX + (left ? -16 - tip.offsetWidth : 16))}px`;
  tip.style.top = `${Math.min(event.clientY + 16, innerHeight - tip.offsetHeight - 8)}px`;
}

// Adds a canvas, and returns what draws it anew. `paint(pen, width)` draws in CSS pixels, and
// returns `describe(x, y)` for the pointer's tip and, if a click does something, `click(x, y)`.
function chart(parent, ariaLabel, heightAt, paint) {
  const canvas = parent.appendChild(element("canvas", { role: "img", ariaLabel }));
  let actions = {};
  let drawnWidth = 0;
  function draw() {
    const width = (drawnWidth = canvas.clientWidth);
    if (!width) return;
    const height = heightAt(width);
    canvas.style.height = `${height}px`;
    canvas.width = Math.round(width * devicePixelRatio);
    canvas.height = Math.round(height * devicePixelRatio);
    actions = paint(pen(canvas.getContext("2d")), width, height);
    canvas.style.cursor = actions.click ? "zoom-in" : "";
  }
  canvas.onpointermove = (event) => showTip(event, actions.describe?.(event.offsetX, event.offsetY));
  canvas.onpointerleave = (event) => showTip(event, null);
  canvas.onclick = (event) => actions.click?.(event.offsetX, event.offsetY);
  addEventListener("resize", () => canvas.clientWidth !== drawnWidth && draw());
  darkTheme.addEventListener("change", draw);
  return draw;
}

function pen(context) {
  const ratio = devicePixelRatio;
  const [muted, line] = ["muted", "line"].map(color);
  context.font = `${12 * ratio}px ${getComputedStyle(document.body).fontFamily}`;
  context.textBaseline = "middle";
  return {
    // Edges fall on whole pixels, so neighbours leave no seam.
    box(left, top, right, bottom, fill) {
      const [x, y] = [Math.round(left * ratio), Math.round(top * ratio)];
      context.fillStyle = fill;
      context.fillRect(x, y, Math.round(right * ratio) - x, Math.round(bottom * ratio) - y);
    },
    line(points, stroke = line) {
      context.strokeStyle = stroke;
      context.lineWidth = ratio;
      context.beginPath();
      for (const point of points) context.lineTo(...point.map((it) => Math.round(it * ratio) + 0.5));
      context.stroke();
    },
    dot(x, y, radius, fill) {
      context.fillStyle = fill;
      context.globalAlpha = 0.75;
      context.beginPath();
      context.arc(x * ratio, y * ratio, radius * ratio, 0, 2 * Math.PI);
      context.fill();
      context.globalAlpha = 1;
    },
    text(text, x, y, align = "center", fill = muted) {
      context.fillStyle = fill;
      context.textAlign = align;
      context.fillText(text, x * ratio, y * ratio);
    },
    textWidth: (text) => context.measureText(text).width / ratio,
  };
}
