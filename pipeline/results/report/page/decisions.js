// Which cases are accepted or rejected: in the browser's storage, and as CSV.
//
// A decision is stored under the case's `id`, which stands for its result. So it outlasts a new
// report and a moved folder, and lapses when the case is redone with another result.

const STORAGE_PREFIX = "ctpipe:";
const DECISIONS = ["accepted", "rejected"];

class Decisions {
  constructor(cases) {
    this.cases = cases;
    this.load();
  }

  // A browser may refuse its storage, or find it full. The decisions then last until a reload.
  withStorage(use) {
    try {
      use(localStorage);
    } catch {
      this.areUnsaved = true;
    }
  }

  load() {
    for (const row of this.cases) row.decision ??= "";
    this.withStorage((storage) => {
      for (const row of this.cases) {
        const stored = storage.getItem(STORAGE_PREFIX + row.id);
        row.decision = DECISIONS.includes(stored) ? stored : "";
      }
    });
  }

  // Only a result can be accepted.
  static allows(row, decision) {
    return row.id !== undefined && (decision !== "accepted" || row.status === "ok");
  }

  set(row, decision) {
    row.decision = decision;
    const key = STORAGE_PREFIX + row.id;
    this.withStorage((storage) =>
      decision ? storage.setItem(key, decision) : storage.removeItem(key),
    );
  }
}

// The program has made every `manifest` cell safe for spreadsheets, so they need only quoting.
function decisionsAsCsv(rows) {
  const sources = new Set(["case"]);
  for (const row of rows) for (const column in row.manifest) sources.add(column);
  const quoted = (cell) => (/[",;]/.test(cell) ? `"${cell.replaceAll('"', '""')}"` : cell);
  const header = [...sources, "status", "cause", "decision", "result"];
  const lines = rows.map((row) => {
    const cells = [...sources].map((column) =>
      Object.hasOwn(row.manifest, column) ? row.manifest[column] : "",
    );
    return [...cells, row.status, row.cause ?? "", row.decision, row.id ?? ""];
  });
  return [header, ...lines].map((cells) => `${cells.map(quoted).join(",")}\n`).join("");
}

// From id to decision. The two stand side by side, whatever separator a spreadsheet has saved.
function decisionsInCsv(text) {
  const pairs = text.matchAll(/[,;\t]"?(accepted|rejected)"?[,;\t]"?(r[0-9a-f]{16})\b/gi);
  return new Map([...pairs].map(([, decision, id]) => [id, decision.toLowerCase()]));
}

function download(name, text) {
  const href = URL.createObjectURL(new Blob([text], { type: "text/csv" }));
  element("a", { href, download: name }).click();
}
