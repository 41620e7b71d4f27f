// What label_stats measured: a histogram for each label, of the measure that is chosen.

function measureTitle({ channel }) {
  if (!channel) return "Volume, ml";
  return channel === "image" ? "Mean value" : `Mean of ${channel}`;
}

// A row's `labels` holds the index of each measure that it has, and then its number.
function labelNumber(index) {
  return ({ labels = [] }) => {
    for (let i = 0; i < labels.length; i += 2) if (labels[i] === index) return labels[i + 1];
    return null;
  };
}

// They are too many for the table, and serve to sort by and in the enlarged case.
function labelColumns(batch) {
  return batch.labelMeasures.map((measure, index) => {
    const key = labelNumber(index);
    const title = `${measure.label}: ${measureTitle(measure).toLowerCase()}`;
    return { title, key, className: "number", cell: (row) => [formatNumber(key(row))] };
  });
}

function plotLabels(batch, title, select) {
  const samples = batch.labelMeasures.map((measure) =>
    measureTitle(measure) === title ? { label: measure.label, rows: [], values: [] } : null,
  );
  for (const row of batch.cases) {
    for (let i = 0; i < row.labels?.length; i += 2) {
      samples[row.labels[i]]?.rows.push(row);
      samples[row.labels[i]]?.values.push(row.labels[i + 1]);
    }
  }
  const plots = samples
    .filter((sample) => sample?.rows.length > 0)
    .sort((a, b) => collator.compare(a.label, b.label))
    .map(({ label, rows, values }) => histogram(label, rows, values, select));
  find("#labels .plots").replaceChildren(...plots);
}

function showLabels(batch, select) {
  const titles = [...new Set(batch.labelMeasures.map(measureTitle))];
  if (titles.length === 0) return;
  const choice = find("#labels select");
  choice.append(...titles.map((title) => element("option", {}, title)));
  choice.onchange = () => plotLabels(batch, titles[choice.selectedIndex], select);
  choice.onchange();
  find("#labels").hidden = false;
}
