// The table of cases. Only one page of it is in the document, however large the batch.

const PAGE_ROWS = 100;
const SEVERITY = ["failed", "incomplete", "unreadable", "warned", "ok", "skipped"];
const collator = new Intl.Collator("en", { numeric: true });

// The function that gives a row's number in the named column, or null.
function numberIn(batch, column) {
  const index = batch.columns.indexOf(column);
  return (row) => row.numbers[index] ?? null;
}

function stateOf(row) {
  return row.status === "ok" && row.warnings.length > 0 ? "warned" : row.status;
}

function thumbnailCell(row) {
  if (!row.thumbnail) return [];
  const picture = element("img", {
    src: `data:image/png;base64,${row.thumbnail}`,
    alt: "axial, coronal and sagittal",
    onclick: () => picture.classList.toggle("enlarged"),
  });
  return [picture];
}

function messagesCell(row) {
  const warnings = row.warnings.map(({ code, message }) =>
    element("div", {}, element("b", { className: "warned" }, code), " ", message),
  );
  return row.error ? [element("div", { className: row.status }, row.error), ...warnings] : warnings;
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
  return { title, key, cell: (row) => (key(row) === null ? [] : [text(row)]) };
}

function gridColumns(batch) {
  const pair = (prefix, size, spacing) => [
    tripleColumn(batch, size, `${prefix}size`),
    tripleColumn(batch, spacing, `${prefix}spacing`),
  ];
  const input = pair("", "Size", "Spacing, mm");
  const output = pair("output_", "Output size", "Output spacing, mm");
  const differs = (column, i) =>
    batch.cases.some((row) => column.key(row) && column.cell(row)[0] !== input[i].cell(row)[0]);
  return [...input, ...output.filter(differs)];
}

function columnsOf(batch) {
  return [
    { title: "Case", className: "text", key: (row) => row.name, cell: (row) => [row.name] },
    {
      title: "Status",
      key: (row) => SEVERITY.indexOf(stateOf(row)),
      cell: (row) => [element("b", { className: stateOf(row) }, row.status)],
    },
    { title: "Stages", key: (row) => row.stages ?? null, cell: (row) => [row.stages ?? ""] },
    { title: "Result", key: (row) => (row.thumbnail ? 1 : null), cell: thumbnailCell },
    {
      title: "Messages",
      className: "text messages",
      key: (row) => row.error || row.warnings[0]?.code || null,
      cell: messagesCell,
    },
    ...gridColumns(batch),
    { title: "Axes", key: (row) => row.orientation || null, cell: (row) => [row.orientation] },
    numberColumn(batch, "Lowest", "input_min"),
    numberColumn(batch, "Mean", "input_mean"),
    numberColumn(batch, "Highest", "input_max"),
    ...batch.columns.slice(batch.firstResult).map((name) => numberColumn(batch, name, name)),
    numberColumn(batch, "Seconds", "seconds"),
  ].filter((column, i) => i < 2 || batch.cases.some((row) => column.key(row) !== null));
}

class CaseTable {
  constructor(batch) {
    this.columns = columnsOf(batch);
    this.rows = [...batch.cases];
    this.isSelected = () => true;
    this.headers = this.columns.map((column, index) => {
      const button = element("button", { onclick: () => this.sortBy(index) }, column.title);
      return element("th", { className: column.className ?? "" }, button);
    });
    find("thead tr").append(...this.headers);
    find("#search").oninput = () => this.filter();
    find("#selection").onclick = () => this.select("", () => true);
    find("#previous").onclick = () => this.show(this.first - PAGE_ROWS);
    find("#next").onclick = () => this.show(this.first + PAGE_ROWS);
    // By name, and then with the worst first.
    this.sortBy(0);
    this.sortBy(1);
  }

  sortBy(index) {
    const sign = this.headers[index].getAttribute("aria-sort") === "ascending" ? -1 : 1;
    for (const header of this.headers) header.removeAttribute("aria-sort");
    this.headers[index].setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    const key = this.columns[index].key;
    this.rows.sort((left, right) => {
      const [a, b] = [key(left), key(right)];
      if (a === null || b === null) return (a === null) - (b === null);
      return sign * (typeof a === "string" ? collator.compare(a, b) : a - b);
    });
    this.filter();
  }

  select(description, isSelected) {
    this.isSelected = isSelected;
    find("#search").value = "";
    Object.assign(find("#selection"), { hidden: !description, textContent: `${description} ×` });
    this.filter();
    find("#cases").scrollIntoView();
  }

  filter() {
    const words = find("#search").value.toLowerCase().split(/\s+/);
    const matches = (row) => words.every((word) => row.searchText.includes(word));
    this.shown = this.rows.filter((row) => this.isSelected(row) && matches(row));
    this.show(0);
  }

  show(first) {
    this.first = first;
    const page = this.shown.slice(first, first + PAGE_ROWS);
    const cell = (row, column) =>
      element("td", { className: column.className ?? "" }, ...column.cell(row));
    find("tbody").replaceChildren(
      ...page.map((row) => element("tr", {}, ...this.columns.map((column) => cell(row, column)))),
    );
    find(".scroller").scrollTop = 0;
    const end = first + page.length;
    const isPaged = this.shown.length > PAGE_ROWS;
    const span = isPaged ? `${formatCount(first + 1)} to ${formatCount(end)} of ` : "";
    find("#shown").textContent = span + countCases(this.shown.length);
    Object.assign(find("#previous"), { hidden: !isPaged, disabled: first === 0 });
    Object.assign(find("#next"), { hidden: !isPaged, disabled: end === this.shown.length });
  }
}
