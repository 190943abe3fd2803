// Sizes and durations, of all functions or of one.

const HISTOGRAM = { left: 44, top: 8, bottom: 24, height: 215, fewestBars: 12, lastBucket: 46 };

// Bucket 0 holds zeros, bucket k the values up to 2^(k-1), and the last one all the rest.
const upperEdge = (bucket) => (bucket ? 2 ** (bucket - 1) : 0);

function histograms(parent, functions) {
  const draw = () => charts.forEach((drawOne) => drawOne());
  const choice = chooser("Function", functions.map((it) => it.name), draw);
  const section = card(parent, "Sizes and durations", "Bars are labelled by their upper edge.", choice);
  const kinds = [
    ["Bytes per message or collective", "sizes", words.bytes, "accent"],
    ["Time per call", "ns", words.duration, "function-2"],
  ];
  const charts = kinds.map(([heading, key, unit, fill]) => {
    section.append(element("h3", {}, heading));
    const paint = (pen, width) =>
      histogram(pen, width, functions[choice.selectedIndex][key], unit, color(fill));
    return chart(section, heading, () => HISTOGRAM.height, paint);
  });
  return draw;
}

// `buckets` has `[bucket, count]` from the first that is not empty to the last.
function histogram(pen, width, buckets, unit, fill) {
  const { left, top, height, fewestBars, lastBucket } = HISTOGRAM;
  if (!buckets.length) {
    pen.text("None recorded", width / 2, height / 2);
    return {};
  }
  const counts = new Map(buckets);
  const bars = Math.max(buckets.length, fewestBars);
  const first = clamp(buckets[0][0] - ((bars - buckets.length) >> 1), 0, lastBucket + 1 - bars);
  const most = largest([...counts.values()]);
  const events = buckets.reduce((sum, [, count]) => sum + count, 0);
  const [base, pitch] = [height - HISTOGRAM.bottom, (width - left - 12) / bars];
  const y = (count) => base - (count / most) * (base - top);
  for (const count of ticks(0, most, 5, 1)) {
    pen.line([[left, y(count)], [width, y(count)]]);
    pen.text(words.count(count), left - 8, y(count), "right");
  }
  for (let bar = 0; bar < bars; bar++) {
    const [x, count] = [left + bar * pitch, counts.get(first + bar)];
    // One rare, slow call may matter the most, so no bar is too low to see.
    if (count) pen.box(x + 1, Math.min(y(count), base - 2), x + pitch - 1, base, fill);
    if (bar % Math.ceil(58 / pitch) === 0 && first + bar < lastBucket) {
      pen.text(unit(upperEdge(first + bar)), x + pitch / 2, base + 14);
    }
  }
  const describe = (x) => {
    const bucket = first + Math.floor((x - left) / pitch);
    if (!counts.get(bucket)) return null;
    const range = [
      bucket > 1 && `over ${unit(upperEdge(bucket - 1))}`,
      bucket < lastBucket && `up to ${unit(upperEdge(bucket))}`,
    ];
    const count = counts.get(bucket);
    return [`${words.count(count)}, or ${words.percent(count / events)}`, range.filter(Boolean).join(", ")];
  };
  return { describe };
}
