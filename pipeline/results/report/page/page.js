// Reads the batch and fills the page: counts, failures and warnings, plots, and the cases.

function readBatch() {
  const batch = JSON.parse(find("#batch").textContent);
  const thumbnails = find("#thumbnails").textContent.split("\n");
  batch.cases.forEach((row, index) => {
    const warnings = row.warnings.flatMap(({ code, message }) => [code, message]);
    const texts = [row.name, row.status, row.cause, row.error, ...warnings, ...(row.tags ?? [])];
    row.searchText = texts.join("\n").toLowerCase();
    const thumbnail = thumbnails[index];
    const isFile = thumbnail.endsWith(".png");
    const start = isFile ? `${batch.picturesFolder}/` : "data:image/png;base64,";
    row.picture = thumbnail ? () => start + thumbnail : null;
  });
  return batch;
}

function hasFailed(row) {
  return row.status !== "ok" && row.status !== "skipped";
}

function showCounts(batch, select) {
  const kinds = [
    ["in all", "", () => true],
    ["ok", "ok", (row) => row.status === "ok"],
    ["failed", "failed", hasFailed],
    ["with warnings", "warned", (row) => row.warnings.length > 0],
    ["skipped", "skipped", (row) => row.status === "skipped"],
  ];
  for (const [title, colour, belongs] of kinds) {
    const count = batch.cases.filter(belongs).length;
    const properties = {
      className: count > 0 ? colour : "skipped",
      onclick: () => select(colour && title, belongs),
    };
    find("#counts").append(
      element("button", properties, element("b", {}, formatCount(count)), title),
    );
  }
}

function addEntry(section, className, term, onclick, ...description) {
  find(section).hidden = false;
  find(`${section} dl`).append(
    element("dt", { className }, element("button", { onclick }, term)),
    element("dd", {}, ...description),
  );
}

// `entriesOf` gives a row's codes, each with its message.
function groupByCode(batch, entriesOf) {
  const groups = new Map();
  for (const row of batch.cases) {
    for (const { code, message } of entriesOf(row)) {
      if (!groups.has(code)) groups.set(code, { code, first: row, message, rows: new Set() });
      groups.get(code).rows.add(row);
    }
  }
  return [...groups.values()];
}

function addGroup(section, className, group, select, heading) {
  const { code, first, message, rows } = group;
  const onclick = () => select(code, (row) => rows.has(row));
  const count = element("b", {}, countCases(rows.size));
  const example = `${rows.size > 1 ? "such as " : ""}${first.name}${message && ": "}${message}`;
  const rest = heading ? [`: ${heading}`, element("small", {}, example)] : [`, ${example}`];
  addEntry(section, className, code, onclick, count, ...rest);
}

function showFailures(batch, select) {
  const causeOf = (row) => (row.cause ? [{ code: row.cause, message: row.error }] : []);
  for (const group of groupByCode(batch, causeOf).sort((a, b) => b.rows.size - a.rows.size)) {
    addGroup("#failures", "failed", group, select, group.first.heading);
  }
}

// The rarest first: what every case has is seldom the surprise.
function showWarnings(batch, select) {
  const groups = groupByCode(batch, (row) => row.warnings);
  for (const group of groups.sort((a, b) => a.rows.size - b.rows.size)) {
    addGroup("#warnings", "warned", group, select);
  }
}

// Lists the kinds that the finished cases fall into, if there are several.
function showKinds(batch, select, section, kinds) {
  if (kinds.length < 2) return;
  for (const { title, text, belongs } of kinds) {
    const isSelected = (row) => row.status === "ok" && belongs(row);
    const count = element("b", {}, countCases(batch.cases.filter(isSelected).length));
    addEntry(section, "", title, () => select(title, isSelected), count, text);
  }
}

function showMixtures(batch, select) {
  const stages = batch.stages.map((text, index) => ({
    title: `stages ${index + 1}`,
    text: `: ${text}`,
    belongs: (row) => row.stages === index + 1,
  }));
  const orientations = batch.orientations.map((code) => ({
    title: code,
    text: "",
    belongs: (row) => row.orientation === code,
  }));
  showKinds(batch, select, "#stages", stages);
  showKinds(batch, select, "#orientations", orientations);
}

function showReport() {
  const batch = readBatch();
  const decisions = new Decisions(batch.cases);
  const list = new CaseList(batch);
  const select = (description, isSelected) => list.select(description, isSelected);
  new Review(batch, list, decisions);
  find("#version").textContent = `version ${batch.version}`;
  showCounts(batch, select);
  showFailures(batch, select);
  showWarnings(batch, select);
  showMixtures(batch, select);
  showPlots(batch, select);
  showLabels(batch, select);
}

showReport();
