// What is shown of a case, and what cases can be sorted by.

const SEVERITY = ["failed", "incomplete", "unreadable", "warned", "ok", "skipped"];

// The function that gives a row's number in the named column, or null.
function numberIn(batch, column) {
  const index = batch.columns.indexOf(column);
  return (row) => row.numbers[index] ?? null;
}

function resultTitle(column) {
  return column === "mask_ml" ? "Mask, ml" : column;
}

function stateOf(row) {
  return row.status === "ok" && row.warnings.length > 0 ? "warned" : row.status;
}

function thumbnailCell(row) {
  if (!row.picture) return [];
  const picture = element("img", { src: row.picture(), alt: "axial, coronal and sagittal" });
  picture.onerror = () => (find("#no-pictures").hidden = false);
  return [picture];
}

function decisionCell(row) {
  return row.decision ? [element("b", { className: row.decision }, row.decision)] : [];
}

function messagesCell(row) {
  const warnings = row.warnings.map(({ code, message }) =>
    element("div", {}, element("b", { className: "warned" }, code), " ", message),
  );
  if (!row.error && !row.cause) return warnings;
  const cause = element("b", {}, row.cause ? `${row.cause} ` : "");
  return [element("div", { className: row.status }, cause, row.error || row.heading), ...warnings];
}

// A column has a title, a `key` to sort by (null sorts last) and the contents of its `cell`.
function numberColumn(batch, title, name) {
  const key = numberIn(batch, name);
  return { title, key, className: "number", cell: (row) => [formatNumber(key(row))] };
}

// Sorts by the product: voxels in the volume, or the volume of a voxel.
function tripleColumn(batch, title, name) {
  const axes = ["x", "y", "z"].map((axis) => numberIn(batch, `${name}_${axis}`));
  const key = (row) => axes.reduce((product, axis) => product * axis(row), 1) || null;
  const text = (row) => axes.map((axis) => formatNumber(axis(row))).join(" × ");
  const differs = (row, other) => axes.some((axis, i) => axis(row) !== other.axes[i](row));
  return { title, key, axes, differs, cell: (row) => (key(row) === null ? [] : [text(row)]) };
}

function gridColumns(batch) {
  const pair = (prefix, size, spacing) => [
    tripleColumn(batch, size, `${prefix}size`),
    tripleColumn(batch, spacing, `${prefix}spacing`),
  ];
  const input = pair("", "Size", "Spacing, mm");
  const output = pair("output_", "Output size", "Output spacing, mm");
  const differs = (column, i) =>
    batch.cases.some((row) => column.key(row) && column.differs(row, input[i]));
  return [...input, ...output.filter(differs)];
}

// A DICOM tag or a manifest's column. It sorts as numbers if all its values are such.
function tagColumn(batch, title, index) {
  const valueOf = (row) => row.tags?.[index] ?? "";
  const isNumber = batch.cases.every((row) => valueOf(row) === "" || Number.isFinite(valueOf(row)));
  const key = (row) => (valueOf(row) === "" ? null : isNumber ? valueOf(row) : `${valueOf(row)}`);
  return { title, key, className: isNumber ? "number" : "", cell: (row) => [`${valueOf(row)}`] };
}

function columnsOf(batch) {
  return [
    { title: "Case", className: "text", key: (row) => row.name, cell: (row) => [row.name] },
    {
      title: "Status",
      key: (row) => SEVERITY.indexOf(stateOf(row)),
      cell: (row) => [element("b", { className: stateOf(row) }, row.status)],
    },
    { title: "Decision", key: (row) => row.decision || null, cell: decisionCell },
    { title: "Stages", key: (row) => row.stages ?? null, cell: (row) => [row.stages ?? ""] },
    { title: "Result", key: (row) => (row.picture ? 1 : null), cell: thumbnailCell },
    {
      title: "Messages",
      className: "text messages",
      key: (row) => row.cause || row.error || row.warnings[0]?.code || null,
      cell: messagesCell,
    },
    ...gridColumns(batch),
    { title: "Axes", key: (row) => row.orientation || null, cell: (row) => [row.orientation] },
    numberColumn(batch, "Lowest", "input_min"),
    numberColumn(batch, "Mean", "input_mean"),
    numberColumn(batch, "Highest", "input_max"),
    ...batch.columns
      .slice(batch.firstResult)
      .map((name) => numberColumn(batch, resultTitle(name), name)),
    ...batch.tags.map((title, index) => tagColumn(batch, title, index)),
    numberColumn(batch, "Seconds", "seconds"),
  ].filter((column, i) => i < 3 || batch.cases.some((row) => column.key(row) !== null));
}
