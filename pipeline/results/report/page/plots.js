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

function bar(title, bin, tallest, select) {
  if (bin.rows.length === 0) return element("button", { disabled: true });
  const span = describeSpan(bin.low, bin.high);
  const fill = element("span", {});
  fill.style.height = `${(100 * bin.rows.length) / tallest}%`;
  const onclick = () => {
    const chosen = new Set(bin.rows);
    select(`${title}: ${span}`, (row) => chosen.has(row));
  };
  return element("button", { title: `${span}: ${countCases(bin.rows.length)}`, onclick }, fill);
}

// `values` has a number for each of the `rows`.
function histogram(title, rows, values, select) {
  const sorted = Float64Array.from(values).sort();
  const [low, median, high] = [0, sorted.length >> 1, -1].map((i) => sorted.at(i));
  const isSpread = formatNumber(low) !== formatNumber(high);
  const emptyBin = () => ({ rows: [], low: Infinity, high: -Infinity });
  const bins = Array.from({ length: isSpread ? BARS : 1 }, emptyBin);
  values.forEach((value, i) => {
    const place = Math.floor((BARS * (value - low)) / (high - low)) || 0;
    const bin = bins[Math.min(place, bins.length - 1)];
    bin.rows.push(rows[i]);
    bin.low = Math.min(bin.low, value);
    bin.high = Math.max(bin.high, value);
  });
  const tallest = Math.max(...bins.map((bin) => bin.rows.length));
  const ends = isSpread ? [low, high] : [low];
  const note = `median ${formatNumber(median)} in ${countCases(rows.length)}`;
  return element(
    "figure",
    {},
    element("figcaption", {}, title, element("small", {}, note)),
    element("div", { className: "bars" }, ...bins.map((bin) => bar(title, bin, tallest, select))),
    element("div", { className: "axis" }, ...ends.map((x) => element("span", {}, formatNumber(x)))),
  );
}

function addPlot(section, title, cases, valueOf, select) {
  const rows = cases.filter((row) => valueOf(row) !== null);
  if (rows.length === 0) return;
  find(section).hidden = false;
  find(`${section} .plots`).append(histogram(title, rows, rows.map(valueOf), select));
}

function showPlots(batch, select) {
  const read = batch.cases.filter((row) => row.status !== "skipped");
  for (const [title, column] of PLOTS) {
    addPlot("#plots", title, read, numberIn(batch, column), select);
  }
  const done = batch.cases.filter((row) => row.status === "ok");
  for (const column of batch.columns.slice(batch.firstResult)) {
    addPlot("#results", resultTitle(column), done, numberIn(batch, column), select);
  }
}
