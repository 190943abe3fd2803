// Sections by arithmetic intensity and rate, on the axes of a roofline plot.

const SCATTER = { left: 60, right: 24, top: 24, bottom: 44, height: 380, mostLabels: 20 };

// A logarithmic axis over whole powers of ten, with room around the values.
function powerAxis(values, from, to) {
  const low = Math.floor(Math.log10(smallest(values)) - 0.1);
  const high = Math.ceil(Math.log10(largest(values)) + 0.1);
  return {
    at: (value) => from + ((Math.log10(value) - low) / (high - low)) * (to - from),
    ticks: ticks(low, high, 8, 1).map((power) => 10 ** power),
  };
}

function intensityAndRate(parent, sections) {
  const explanation =
    "From the operations and bytes that sections declared. Memory tends to limit those on the " +
    "left, and arithmetic those on the right. A circle's area is its time.";
  const section = card(parent, "Intensity and rate", explanation);
  const longestNs = largest(sections.map((it) => it.ns));
  const draw = chart(section, "Intensity and rate", () => SCATTER.height, (pen, width, height) => {
    const { left, top } = SCATTER;
    const [right, base] = [width - SCATTER.right, height - SCATTER.bottom];
    const across = powerAxis(sections.map((it) => it.intensity), left, right);
    const up = powerAxis(sections.map((it) => it.rate), base, top);
    for (const tick of across.ticks) {
      pen.line([[across.at(tick), top], [across.at(tick), base]]);
      pen.text(words.count(tick), across.at(tick), base + 14);
    }
    for (const tick of up.ticks) {
      pen.line([[left, up.at(tick)], [right, up.at(tick)]]);
      pen.text(words.count(tick), left - 8, up.at(tick), "right");
    }
    pen.text("Flop per byte", (left + right) / 2, height - 8);
    pen.text("Flop/s of one rank", 0, 7, "left");
    const points = sections.map((it) => {
      const radius = Math.max(3, 18 * Math.sqrt(it.ns / longestNs));
      return { ...it, x: across.at(it.intensity), y: up.at(it.rate), radius };
    });
    const fill = color("useful");
    points.forEach(({ x, y, radius }) => pen.dot(x, y, radius, fill));
    labelPoints(pen, points.slice(0, SCATTER.mostLabels), width);

    const describe = (x, y) => {
      const point = points.findLast((it) => Math.hypot(it.x - x, it.y - y) <= it.radius + 4);
      if (!point) return null;
      const { name, rate, intensity, ns } = point;
      const figures = `${words.count(rate)} flop/s at ${words.count(intensity)} flop per byte`;
      return [name, figures, `${words.duration(ns)} for each rank`];
    };
    return { describe };
  });
  draw();
}

// A label that would cover an earlier one is left to the pointer's tip.
function labelPoints(pen, points, width) {
  const taken = [];
  for (const { name, x, y, radius } of points) {
    const text = name.length > 30 ? `${name.slice(0, 29)}…` : name;
    const length = pen.textWidth(text);
    const start = x + radius + 5 + length < width ? x + radius + 5 : x - radius - 5 - length;
    const covers = (it) => Math.abs(it.y - y) < 14 && it.start < start + length && start < it.end;
    if (taken.some(covers)) continue;
    taken.push({ y, start, end: start + length });
    pen.text(text, start, y, "left", color("ink"));
  }
}
