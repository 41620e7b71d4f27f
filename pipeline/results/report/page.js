// Reads the batch and fills the page: counts, failures and warnings, plots, and the table.

const LISTED_FAILURES = 8;

function readBatch() {
  const batch = JSON.parse(find("#batch").textContent);
  const thumbnails = find("#thumbnails").textContent.split("\n");
  batch.cases.forEach((row, index) => {
    const warnings = row.warnings.flatMap(({ code, message }) => [code, message]);
    row.searchText = [row.name, row.status, row.error, ...warnings].join("\n").toLowerCase();
    row.thumbnail = thumbnails[index];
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

function showFailures(batch, select) {
  const failures = batch.cases.filter(hasFailed);
  for (const row of failures.slice(0, LISTED_FAILURES)) {
    const onclick = () => select(row.name, (other) => other === row);
    const reason = row.error || "it was interrupted while its files were put in place: run again";
    addEntry("#failures", "failed", row.name, onclick, reason);
  }
  if (failures.length > LISTED_FAILURES) {
    const rest = `and ${formatCount(failures.length - LISTED_FAILURES)} more`;
    addEntry("#failures", "", rest, () => select("failed", hasFailed));
  }
}

function showWarnings(batch, select) {
  const groups = new Map();
  for (const row of batch.cases) {
    for (const { code, message } of row.warnings) {
      const example = `${row.name}: ${message}`;
      if (!groups.has(code)) groups.set(code, { rows: new Set(), example });
      groups.get(code).rows.add(row);
    }
  }
  // The rarest first: what every case has is seldom the surprise.
  const rarestFirst = [...groups].sort(([, a], [, b]) => a.rows.size - b.rows.size);
  for (const [code, { rows, example }] of rarestFirst) {
    const count = element("b", {}, countCases(rows.size));
    const onclick = () => select(code, (row) => rows.has(row));
    const link = rows.size > 1 ? ", such as " : ", ";
    addEntry("#warnings", "warned", code, onclick, count, link, example);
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
  const table = new CaseTable(batch);
  const select = (description, isSelected) => table.select(description, isSelected);
  find("#version").textContent = `version ${batch.version}`;
  showCounts(batch, select);
  showFailures(batch, select);
  showWarnings(batch, select);
  showMixtures(batch, select);
  showPlots(batch, select);
}

showReport();
