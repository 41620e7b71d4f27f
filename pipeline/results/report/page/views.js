// A case as a row of the table, as a tile of the gallery, and enlarged.

function tableRow(row, columns) {
  const cell = (column) =>
    element("td", { className: column.className ?? "" }, ...column.cell(row));
  return element("tr", {}, ...columns.map(cell));
}

// Its caption has the number that the cases are sorted by, if they are sorted by one.
function galleryTile(row, order) {
  const blank = element("div", { className: `blank ${row.status}` }, row.cause ?? row.status);
  const notes = [...new Set(row.warnings.map(({ code }) => code))].map((code) =>
    element("span", { className: "warned" }, `${code} `),
  );
  const isNumber = order.className === "number" || order.axes;
  if (isNumber && order.key(row) !== null) notes.unshift(`${order.cell(row)[0]} `);
  const caption = [row.name, ...decisionCell(row), element("small", {}, ...notes)];
  const tile = element(
    "figure",
    {},
    thumbnailCell(row)[0] ?? blank,
    element("figcaption", {}, ...caption),
  );
  tile.dataset.decision = row.decision;
  return tile;
}

function enlargedCase(row, columns) {
  const isAbove = ({ cell }) => [thumbnailCell, messagesCell, decisionCell].includes(cell);
  const facts = columns
    .slice(1)
    .filter((column) => !isAbove(column) && column.key(row) !== null)
    .flatMap(({ title, cell }) => [element("dt", {}, title), element("dd", {}, ...cell(row))]);
  return [
    element("h3", {}, row.name, ...decisionCell(row)),
    ...thumbnailCell(row),
    ...messagesCell(row),
    element("dl", {}, ...facts),
  ];
}
