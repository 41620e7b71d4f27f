// Histograms across the batch. A bar is never too low to see, so that a lone case stands out.

const BARS = 24;
const PLOTS = [
  ["Spacing in x, mm", "spacing_x"],
  ["Spacing in z, mm", "spacing_z"],
  ["Size in z, voxels", "size_z"],
  ["Lowest value", "input_min"],
  ["Mean value", "input_mean"],
  ["Highest value", "input_max"],
];

function describeSpan(low, high) {
  const [from, to] = [low, high].map(formatNumber);
  return from === to ? from : `${from} to ${to}`;
}

// `members` are sorted by `valueOf`.
function bar(title, members, tallest, valueOf, select) {
  if (members.length === 0) return element("button", { disabled: true });
  const span = describeSpan(valueOf(members[0]), valueOf(members.at(-1)));
  const fill = element("span", {});
  fill.style.height = `${(100 * members.length) / tallest}%`;
  const chosen = new Set(members);
  const onclick = () => select(`${title}: ${span}`, (row) => chosen.has(row));
  return element("button", { title: `${span}: ${countCases(members.length)}`, onclick }, fill);
}

function histogram(title, rows, valueOf, select) {
  const sorted = [...rows].sort((a, b) => valueOf(a) - valueOf(b));
  const [low, median, high] = [0, sorted.length >> 1, -1].map((i) => valueOf(sorted.at(i)));
  const isSpread = formatNumber(low) !== formatNumber(high);
  const bins = Array.from({ length: isSpread ? BARS : 1 }, () => []);
  for (const row of sorted) {
    const place = Math.floor((BARS * (valueOf(row) - low)) / (high - low)) || 0;
    bins[Math.min(place, bins.length - 1)].push(row);
  }
  const tallest = Math.max(...bins.map((members) => members.length));
  const bars = bins.map((members) => bar(title, members, tallest, valueOf, select));
  const ends = isSpread ? [low, high] : [low];
  return element(
    "figure",
    {},
    element("figcaption", {}, title, element("small", {}, `median ${formatNumber(median)}`)),
    element("div", { className: "bars" }, ...bars),
    element("div", { className: "axis" }, ...ends.map((x) => element("span", {}, formatNumber(x)))),
  );
}

function showPlots(batch, select) {
  for (const [title, column] of PLOTS) {
    const valueOf = numberIn(batch, column);
    const rows = batch.cases.filter((row) => row.status !== "skipped" && valueOf(row) !== null);
    if (rows.length === 0) continue;
    find("#plots").hidden = false;
    find("#plots > div").append(histogram(title, rows, valueOf, select));
  }
}
