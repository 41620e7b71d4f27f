// Appended to report.html by test_report_review.sh: decides on cases from the keyboard, and leaves
// what it saw and exported in the document.

const lines = [];
const exported = {};
const all = (selector) => [...document.querySelectorAll(selector)];

function type(keys, target = document.body) {
  for (const key of keys) {
    target.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
  }
}

function note(step) {
  const name = all("[aria-current] :is(td, figcaption)")[0].firstChild.textContent;
  const counts = all("#progress button").map((button) => button.textContent);
  lines.push(`saw ${step}: at ${name}, ${counts.join(" ")}`);
}

function signOff() {
  note("opened");
  type("a");
  note("a failed case");
  type("g");
  const [tiles, pictures] = ["figure", "img"].map((tag) => all(`#gallery ${tag}`).length);
  lines.push(`saw gallery: ${tiles} tiles, ${pictures} pictures`);
  type("aaaaA");
  note("five accepted");
  type("rr");
  note("two rejected");
  type("u");
  note("undone");
  type("ar", all("#search")[0]);
  note("typing");
  type("v");
  note("all in view");
  type("c");
  note("cleared");
}

function comeBack() {
  note("opened");
  type("n");
  note("next undecided");
  window.download = (name, text) => (exported[name] = text);
  all("#export-all")[0].click();
  localStorage.clear();
  dispatchEvent(new StorageEvent("storage"));
  note("forgotten");
  // As a spreadsheet saves it where the separator is a semicolon.
  const files = [{ text: () => exported["decisions.csv"].replaceAll(",", ";") }];
  return all("#import-file")[0].onchange({ target: { files } }).then(() => {
    note("imported");
    all("#export-accepted")[0].click();
    lines.push(...exported["accepted.csv"].split("\n").map((line) => `accepted.csv ${line}`));
  });
}

function visit(steps) {
  addEventListener("load", async () => {
    all("#cases")[0].scrollIntoView();
    await steps();
    const report = document.createElement("pre");
    report.textContent = `\n${lines.join("\n")}\n`;
    document.body.replaceChildren(report);
  });
}
