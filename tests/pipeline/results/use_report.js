// Appended to report.html by test_report_page.sh: uses the page as a reader would, and leaves
// what it saw in the document.

const seen = [];
const all = (selector) => [...document.querySelectorAll(selector)];
const press = (selector, text) => all(selector).find((b) => b.textContent.includes(text)).click();

function note(step) {
  const first = all("tbody tr").slice(0, 2).map((row) => row.cells[0].textContent);
  seen.push(`${step}: ${document.querySelector("#shown").textContent}: ${first.join(", ")}`);
}

function search(text) {
  const box = document.querySelector("#search");
  box.value = text;
  box.dispatchEvent(new Event("input"));
}

addEventListener("load", () => {
  seen.push(`counts: ${all("#counts b").map((count) => count.textContent).join(" ")}`);
  seen.push(`thumbnails: ${all("td img").filter((image) => image.naturalWidth > 0).length}`);
  seen.push(`markup: ${all("#injected").length}`);
  note("opened");
  press("th button", "Case");
  press("th button", "Case");
  note("by name, descending");
  press("#next", "Next");
  note("next page");
  press("th button", "Size");
  note("by size");
  search("S11 ok");
  note("searched");
  press("#warnings button", "outlier_size");
  note("by warning");
  press("#counts button", "failed");
  note("failed");
  all("#plots figure")[2].querySelector("button").click();
  note("by bar");
  press("#selection", "");
  note("cleared");
  const report = document.createElement("pre");
  report.textContent = `\n${seen.map((line) => `saw ${line}\n`).join("")}`;
  document.body.replaceChildren(report);
});
