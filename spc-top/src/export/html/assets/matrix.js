// Who sends to whom. Cells too small to see are summed, and a click looks closer.

const MATRIX_AXIS = { left: 48, top: 38, mostCells: 128, mostSide: 520 };

function communicationMatrix(parent, matrix) {
  const side = Math.ceil(matrix.size / matrix.blockRanks);
  const [messages, bytes] = [unpack(matrix.messages), unpack(matrix.bytes)];
  let position = 0;
  const positions = matrix.gaps.map((gap) => (position += gap));
  const whole = { row: 0, column: 0, span: side };
  let view = whole;

  function look(next) {
    view = next;
    reset.hidden = view === whole;
    draw();
  }

  // The sums of the cells in view, `join` × `join` at a time.
  function summed(join, count) {
    const sums = new Map();
    positions.forEach((position, at) => {
      const [row, column] = [Math.floor(position / side) - view.row, (position % side) - view.column];
      if (Math.min(row, column) < 0 || Math.max(row, column) >= view.span) return;
      const key = Math.floor(row / join) * count + Math.floor(column / join);
      const sum = sums.get(key) ?? { messages: 0, bytes: 0 };
      sums.set(key, { messages: sum.messages + messages[at], bytes: sum.bytes + bytes[at] });
    });
    return sums;
  }

  function ranksOf(first, cell, join) {
    const low = (first + cell * join) * matrix.blockRanks;
    const end = Math.min(first + (cell + 1) * join, first + view.span) * matrix.blockRanks;
    const high = Math.min(end, matrix.size) - 1;
    return low === high ? `rank ${low}` : `ranks ${low}-${high}`;
  }

  function paint(pen, width, height) {
    const { left, top } = MATRIX_AXIS;
    const join = Math.ceil(view.span / MATRIX_AXIS.mostCells);
    const count = Math.ceil(view.span / join);
    const pitch = (height - top) / count;
    const [key, unit] = [["bytes", words.bytes], ["messages", words.count]][choice.selectedIndex];
    const sums = summed(join, count);
    const values = [...sums.values()].map((sum) => sum[key]);
    const [least, most] = [Math.max(1, smallest(values)), largest(values)];
    // Traffic that spans orders of magnitude would show only its peaks on a linear scale.
    const isWide = most > 100 * least;
    const share = (value) =>
      isWide ? Math.log(Math.max(value, 1) / least) / Math.log(most / least) : value / (most || 1);
    const gap = pitch >= 12 ? 1 : 0;
    pen.box(left, top, left + count * pitch, height, color("page"));
    for (const [cell, sum] of sums) {
      const [x, y] = [left + (cell % count) * pitch, top + Math.floor(cell / count) * pitch];
      pen.box(x + gap, y + gap, x + pitch - gap, y + pitch - gap, heat(share(sum[key])));
      const ink = inkOnHeat(share(sum[key]));
      if (pitch >= 60) pen.text(unit(sum[key]), x + pitch / 2, y + pitch / 2, "center", ink);
    }
    const axis = (first, label) => {
      const [low, ranks] = [first * matrix.blockRanks, view.span * matrix.blockRanks];
      const scale = pitch / join / matrix.blockRanks;
      for (const rank of ticks(low, Math.min(low + ranks, matrix.size) - 1, 8, 1)) {
        label(rank, (rank - low + 0.5) * scale);
      }
    };
    axis(view.column, (rank, x) => pen.text(rank, Math.min(left + x, width - 18), top - 10));
    axis(view.row, (rank, y) => pen.text(rank, left - 8, Math.min(top + y, height - 6), "right"));
    pen.text("Receiver", left + (count * pitch) / 2, 8);
    pen.text("Sender", 0, 8, "left");
    const scale = heatLegend(isWide ? unit(least) : "0", unit(most));
    legend.replaceChildren(scale, isWide ? "logarithmic" : "");

    const describe = (x, y) => {
      const [row, column] = [Math.floor((y - top) / pitch), Math.floor((x - left) / pitch)];
      if (Math.min(row, column) < 0 || Math.max(row, column) >= count) return null;
      const sum = sums.get(row * count + column);
      return [
        `From ${ranksOf(view.row, row, join)} to ${ranksOf(view.column, column, join)}`,
        sum ? `${words.count(sum.messages)} messages, ${words.bytes(sum.bytes)}` : "No messages",
      ];
    };
    const click = (x, y) => {
      const span = Math.max(16, Math.ceil(view.span / 8));
      const near = (first, pixels) =>
        clamp(Math.round(first + (pixels / pitch) * join - span / 2), 0, side - span);
      look({ row: near(view.row, y - top), column: near(view.column, x - left), span });
    };
    return { describe, click: view.span > 24 ? click : undefined };
  }

  const reset = element("button", { hidden: true, onclick: () => look(whole) }, "All ranks");
  const choice = chooser("Metric", ["Bytes", "Messages"], () => draw());
  const explanation = [
    "Point-to-point traffic.",
    side > 24 ? "Click to zoom." : "",
    matrix.unplacedBytes ? `Another ${words.bytes(matrix.unplacedBytes)} went to other peers.` : "",
  ];
  const section = card(parent, "Who talks to whom", explanation.join(" "), reset, choice);
  const heightAt = (width) =>
    Math.min(width - MATRIX_AXIS.left, MATRIX_AXIS.mostSide) + MATRIX_AXIS.top;
  const draw = chart(section, "Communication matrix", heightAt, paint);
  const legend = section.appendChild(element("div", { className: "legend" }));
  return draw;
}
