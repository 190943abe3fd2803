// The two charts that have a row for each rank. They share an order and a zoom.

const RANK_AXIS = { left: 52, right: 8, bottom: 24, mostHeight: 384, rowHeight: 32 };

// The ranks in view. Where there are more than rows of pixels, neighbours share a band.
class RankView {
  constructor(ranks) {
    this.numbers = unpack(ranks.numbers);
    this.hosts = ranks.hosts.flatMap(([host, count]) => Array(count).fill(host));
    this.listeners = [];
    this.show(this.numbers.map((_, index) => index));
  }

  // `order` holds positions in `numbers`.
  show(order, shown = order) {
    Object.assign(this, { order, shown });
    this.height = Math.min(shown.length * RANK_AXIS.rowHeight, RANK_AXIS.mostHeight);
    const size = Math.ceil(shown.length / (RANK_AXIS.mostHeight / 2));
    const count = Math.ceil(shown.length / size);
    this.bands = Array.from({ length: count }, (_, at) => shown.slice(at * size, (at + 1) * size));
    this.pitch = this.height / count;
    this.listeners.forEach((listener) => listener());
  }

  bandAt(y) {
    return this.bands[Math.floor(y / this.pitch)];
  }

  // What a click does, unless each rank already has a labelled row.
  get zoom() {
    if (this.shown.length <= 24) return undefined;
    const count = Math.max(24, Math.ceil(this.shown.length / 12));
    return (_, y) => {
      const middle = Math.round((y / this.height) * this.shown.length);
      const first = clamp(middle - (count >> 1), 0, this.shown.length - count);
      this.show(this.order, this.shown.slice(first, first + count));
    };
  }

  resetButton() {
    const onclick = () => this.show(this.order);
    const button = element("button", { hidden: true, onclick }, "All ranks");
    this.listeners.push(() => (button.hidden = this.shown === this.order));
    return button;
  }

  label(pen) {
    const rankHeight = this.pitch / this.bands[0].length;
    for (const at of ticks(0, this.shown.length - 1, this.zoom ? 12 : 24, 1)) {
      const y = Math.max(6, (at + 0.5) * rankHeight);
      pen.text(this.numbers[this.shown[at]], RANK_AXIS.left - 10, y, "right");
    }
  }

  title(index, band) {
    const among = band.length > 1 ? `, the most unusual of ${band.length}` : "";
    return `Rank ${this.numbers[index]} on ${this.hosts[index]}${among}`;
  }

  hint() {
    return this.zoom ? " Click to zoom. Where ranks share a row, the most unusual is shown." : "";
  }
}

// The rank of a band that is farthest from the mean, so that a straggler is never averaged away.
function mostUnusual(band, value, mean) {
  const distance = (index) => (Number.isNaN(value(index)) ? -1 : Math.abs(value(index) - mean));
  return band.reduce((best, index) => (distance(index) > distance(best) ? index : best));
}

function meanOf(values) {
  const known = values.filter((value) => !Number.isNaN(value));
  return known.reduce((sum, value) => sum + value, 0) / known.length;
}

function timePerRank(parent, ranks, view) {
  const all = unpack(ranks.ns);
  const count = ranks.parts.length;
  const parts = view.numbers.map((_, index) => all.slice(index * count, (index + 1) * count));
  const totals = parts.map((times) => times.reduce((sum, ns) => sum + ns));
  const longest = largest(totals);
  if (!longest) return;
  const useful = (index) => (totals[index] ? parts[index][0] : NaN);
  const mean = meanOf(view.order.map(useful));
  const colors = ranks.parts.map((_, at) => `function-${at - 1}`);
  [colors[0], colors[count - 1]] = ["useful", "other"];

  const orders = [view.order, [...view.order].sort((a, b) => parts[b][0] - parts[a][0])];
  const sort = () => view.show(orders[order.selectedIndex]);
  const order = chooser("Order", ["By rank", "Busiest first"], sort);
  const explanation = `Ranks with little useful work wait in MPI for the others.${view.hint()}`;
  const section = card(parent, "Time per rank", explanation, view.resetButton(), order);
  const heightAt = () => view.height + RANK_AXIS.bottom;
  const draw = chart(section, "Time per rank", heightAt, (pen, width) => {
    const x = (ns) => RANK_AXIS.left + (ns / longest) * (width - RANK_AXIS.left - RANK_AXIS.right);
    const fills = colors.map(color);
    const gap = view.pitch >= 8 ? view.pitch / 10 : 0;
    view.bands.forEach((band, row) => {
      let start = 0;
      parts[mostUnusual(band, useful, mean)].forEach((ns, at) => {
        const top = row * view.pitch;
        pen.box(x(start), top + gap, x((start += ns)), top + view.pitch - gap, fills[at]);
      });
    });
    view.label(pen);
    timeAxis(pen, 0, longest, x, view.height, width);
    const describe = (_, y) => {
      const band = view.bandAt(y);
      if (!band) return null;
      const index = mostUnusual(band, useful, mean);
      const lines = parts[index].map((ns, at) => {
        const share = words.percent(ns / totals[index]);
        return ns && [swatch(colors[at]), `${ranks.parts[at]}: ${words.duration(ns)}, ${share}`];
      });
      return [view.title(index, band), ...(totals[index] ? lines.filter(Boolean) : ["No times"])];
    };
    return { describe, click: view.zoom };
  });
  const keys = ranks.parts.map((name, at) => element("span", {}, swatch(colors[at]), name));
  section.append(element("div", { className: "legend" }, ...keys));
  view.listeners.push(draw);
  draw();
}

function timeAxis(pen, lowNs, highNs, x, top, width) {
  for (const ns of timeTicks(lowNs, highNs, width / 100)) {
    pen.line([[x(ns), top], [x(ns), top + 4]], color("other"));
    pen.text(words.duration(ns), Math.min(x(ns), width - 22), top + 15);
  }
}

function ranksOverTime(parent, timeline, view) {
  if (!timeline) {
    const explanation = "This takes saved results with a few seconds of history.";
    return card(parent, "Ranks over time", explanation);
  }
  const edgesNs = timeline.edges.map((seconds) => seconds * 1e9);
  const [startNs, endNs] = [edgesNs[0], edgesNs.at(-1)];
  const choice = chooser("Metric", timeline.metrics.map((it) => it.name), () => draw());
  const explanation = `Each row is a rank, and time runs to the right.${view.hint()}`;
  const section = card(parent, "Ranks over time", explanation, view.resetButton(), choice);
  const legend = element("div", { className: "legend" });
  const heightAt = () => view.height + RANK_AXIS.bottom;
  const draw = chart(section, "Ranks over time", heightAt, (pen, width) => {
    const { name, unit, top, cells } = timeline.metrics[choice.selectedIndex];
    const span = width - RANK_AXIS.left - RANK_AXIS.right;
    const x = (ns) => RANK_AXIS.left + ((ns - startNs) / (endNs - startNs)) * span;
    const steps = edgesNs.slice(1).map((_, step) => {
      const share = (index) => {
        const at = 2 * (step * view.numbers.length + index);
        return parseInt(cells.slice(at, at + 2), 36) / 1000;
      };
      const mean = meanOf(view.order.map(share));
      return { share, pick: (band) => mostUnusual(band, share, mean) };
    });
    const gap = view.pitch >= 8 ? 1 : 0;
    steps.forEach(({ share, pick }, step) => {
      view.bands.forEach((band, row) => {
        const [value, y] = [share(pick(band)), row * view.pitch];
        if (Number.isNaN(value)) return;
        pen.box(x(edgesNs[step]), y, x(edgesNs[step + 1]), y + view.pitch - gap, heat(value));
      });
    });
    view.label(pen);
    timeAxis(pen, startNs, endNs, x, view.height, width);
    legend.replaceChildren(name, heatLegend("0", words[unit](top)));
    const describe = (pointerX, y) => {
      const [band, step] = [view.bandAt(y), edgesNs.findIndex((ns) => x(ns) > pointerX) - 1];
      if (!band || step < 0) return null;
      const index = steps[step].pick(band);
      const value = steps[step].share(index) * top;
      return [
        view.title(index, band),
        `From ${words.duration(edgesNs[step])} to ${words.duration(edgesNs[step + 1])}`,
        `${name}: ${Number.isNaN(value) ? "not measured" : `about ${words[unit](value)}`}`,
      ];
    };
    return { describe, click: view.zoom };
  });
  section.append(legend);
  view.listeners.push(draw);
  draw();
}
