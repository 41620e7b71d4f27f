// The cases that are listed: their filter, their order, and the one that the keys act on. Only one
// page of them is in the document, however large the batch.

const PAGE_ROWS = 100;
const collator = new Intl.Collator("en", { numeric: true });

class CaseList {
  constructor(batch) {
    this.tableColumns = columnsOf(batch);
    this.columns = [...this.tableColumns, ...labelColumns(batch)];
    this.rows = [...batch.cases];
    this.isSelected = () => true;
    this.isGallery = location.hash === "#as-gallery";
    this.headers = this.tableColumns.map((column, index) => {
      const onclick = () => this.sortBy(index, index === this.order ? -this.sign : 1);
      const button = element("button", { onclick }, column.title);
      return element("th", { className: column.className ?? "" }, button);
    });
    find("thead tr").append(...this.headers);
    find("#order").append(...this.columns.map(({ title }) => element("option", {}, `By ${title}`)));
    this.listen();
    // By name, and then with the worst first.
    this.rows.sort((a, b) => collator.compare(a.name, b.name));
    this.sortBy(1, 1);
  }

  listen() {
    find("#order").onchange = ({ target }) => {
      this.sortBy(target.selectedIndex, 1);
      target.blur(); // or the letter keys would go on choosing in it
    };
    find("#reverse").onclick = () => this.sortBy(this.order, -this.sign);
    find("#search").oninput = () => this.filter();
    find("#selection").onclick = () => this.select("", () => true);
    find("#previous").onclick = () => this.moveTo(this.first - PAGE_ROWS);
    find("#next").onclick = () => this.moveTo(this.first + PAGE_ROWS);
    find("#as-table").onclick = () => this.setGallery(false);
    find("#as-gallery").onclick = () => this.setGallery(true);
    find(".scroller").onclick = ({ target }) => {
      const place = [...this.container.children].findIndex((item) => item.contains(target));
      if (place < 0) return;
      if (target.tagName === "IMG") find("#enlarged").hidden = false;
      this.moveTo(this.first + place);
    };
  }

  get container() {
    return find(this.isGallery ? "#gallery" : "tbody");
  }

  get page() {
    return this.shown.slice(this.first, this.first + PAGE_ROWS);
  }

  // Undefined if none is listed.
  get current() {
    return this.shown[this.cursor];
  }

  // How many cases stand side by side.
  get width() {
    if (!this.isGallery) return 1;
    return getComputedStyle(this.container).gridTemplateColumns.split(" ").length;
  }

  sortBy(index, sign) {
    Object.assign(this, { order: index, sign });
    for (const header of this.headers) header.removeAttribute("aria-sort");
    this.headers[index]?.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    find("#order").selectedIndex = index;
    find("#reverse").textContent = sign > 0 ? "▲" : "▼";
    const key = this.columns[index].key;
    const keyed = this.rows.map((row) => ({ row, value: key(row) }));
    keyed.sort(({ value: a }, { value: b }) => {
      if (a === null || b === null) return (a === null) - (b === null);
      return sign * (typeof a === "string" ? collator.compare(a, b) : a - b);
    });
    this.rows = keyed.map(({ row }) => row);
    this.filter();
  }

  select(description, isSelected) {
    this.isSelected = isSelected;
    find("#search").value = "";
    Object.assign(find("#selection"), { hidden: !description, textContent: `${description} ×` });
    this.filter();
    find("#cases").scrollIntoView();
  }

  // A decision does not filter again, so no case moves away under the reader's eyes.
  filter() {
    const words = find("#search").value.toLowerCase().split(/\s+/);
    const matches = (row) => words.every((word) => row.searchText.includes(word));
    this.shown = this.rows.filter((row) => this.isSelected(row) && matches(row));
    this.cursor = 0;
    this.showPage();
  }

  setGallery(isGallery) {
    this.isGallery = isGallery;
    history.replaceState(null, "", isGallery ? "#as-gallery" : "#as-table");
    this.showPage();
    this.moveTo(this.cursor);
  }

  toggleEnlarged() {
    find("#enlarged").hidden = !find("#enlarged").hidden;
    this.moveTo(this.cursor);
  }

  // The cases that can be seen whole.
  inView() {
    const frame = find(".scroller").getBoundingClientRect();
    const top = frame.top + find("thead").offsetHeight;
    return this.page.filter((row, place) => {
      const box = this.container.children[place].getBoundingClientRect();
      return box.top >= top - 1 && box.bottom <= Math.min(frame.bottom, innerHeight) + 1;
    });
  }

  moveTo(index, block = "nearest") {
    this.cursor = Math.max(0, Math.min(index, this.shown.length - 1));
    if (this.cursor < this.first || this.cursor >= this.first + PAGE_ROWS) this.showPage();
    else this.showCursor();
    const { scrollLeft } = find(".scroller");
    find("[aria-current]")?.scrollIntoView({ block });
    find(".scroller").scrollLeft = scrollLeft;
    find("#cases").scrollIntoView();
  }

  item(row) {
    if (this.isGallery) return galleryTile(row, this.columns[this.order]);
    return tableRow(row, this.tableColumns);
  }

  redraw(rows) {
    const changed = new Set(rows);
    this.page.forEach((row, place) => {
      if (changed.has(row)) this.container.children[place].replaceWith(this.item(row));
    });
    this.showCursor();
  }

  showCursor() {
    find("[aria-current]")?.removeAttribute("aria-current");
    this.container.children[this.cursor - this.first]?.setAttribute("aria-current", "true");
    const isEnlarged = this.current && !find("#enlarged").hidden;
    const contents = isEnlarged ? enlargedCase(this.current, this.columns) : [];
    find("#enlarged").replaceChildren(...contents);
  }

  showPage() {
    const first = (this.first = this.cursor - (this.cursor % PAGE_ROWS));
    find("table").hidden = this.isGallery;
    find("#gallery").hidden = !this.isGallery;
    find("#as-table").setAttribute("aria-pressed", !this.isGallery);
    find("#as-gallery").setAttribute("aria-pressed", this.isGallery);
    find(this.isGallery ? "tbody" : "#gallery").replaceChildren();
    this.container.replaceChildren(...this.page.map((row) => this.item(row)));
    find(".scroller").scrollTop = 0;
    const end = first + this.page.length;
    const isPaged = this.shown.length > PAGE_ROWS;
    const span = isPaged ? `${formatCount(first + 1)} to ${formatCount(end)} of ` : "";
    find("#shown").textContent = span + countCases(this.shown.length);
    Object.assign(find("#previous"), { hidden: !isPaged, disabled: first === 0 });
    Object.assign(find("#next"), { hidden: !isPaged, disabled: end === this.shown.length });
    this.showCursor();
  }
}
