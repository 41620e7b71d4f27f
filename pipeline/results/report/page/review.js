// Going through the cases: the keys and buttons that accept, reject, undo, export and import.

class Review {
  constructor(batch, list, decisions) {
    Object.assign(this, { cases: batch.cases, list, decisions, steps: [] });
    const actions = [
      ["#accept", "a", () => this.decide("accepted")],
      ["#reject", "r", () => this.decide("rejected")],
      ["#clear", "c", () => this.decide("")],
      ["#accept-in-view", "v", () => this.acceptInView()],
      ["#undo", "u", () => this.undo()],
      ["#enlarge", "e", () => list.toggleEnlarged()],
    ];
    for (const [button, , action] of actions) find(button).onclick = action;
    const move = (step) => () => list.moveTo(list.cursor + step());
    this.keys = new Map([
      ...actions.map(([, key, action]) => [key, action]),
      ["g", () => list.setGallery(!list.isGallery)],
      ["n", () => this.findUndecided()],
      ["j", move(() => 1)],
      ["k", move(() => -1)],
      ["arrowright", move(() => 1)],
      ["arrowleft", move(() => -1)],
      ["arrowdown", move(() => list.width)],
      ["arrowup", move(() => -list.width)],
    ]);
    addEventListener("keydown", (event) => this.takeKey(event));
    // Another tab has decided something.
    addEventListener("storage", () => {
      decisions.load();
      this.show(list.page);
    });
    find("#export-accepted").onclick = () => this.export("accepted.csv", this.having("accepted"));
    find("#export-all").onclick = () => this.export("decisions.csv", this.cases);
    find("#import").onclick = () => find("#import-file").click();
    find("#import-file").onchange = async ({ target }) => {
      if (target.files.length > 0) this.import(await target.files[0].text());
      target.value = "";
    };
    this.show([]);
  }

  takeKey(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const key = event.key.toLowerCase();
    if (event.target.matches?.("input, select")) {
      if (key === "enter" && event.target.id === "search") event.target.blur();
      return;
    }
    if (!this.keys.has(key)) return;
    // Nothing is decided unseen: above the cases, the arrows scroll and a letter only goes there.
    // Nor does a key that is held down go on deciding.
    const isInView = find("#panes").getBoundingClientRect().top < innerHeight * 0.75;
    if (!isInView && key.startsWith("arrow")) return;
    event.preventDefault();
    find("#cases").scrollIntoView();
    const decides = "arcv".includes(key);
    if (!decides || (isInView && !event.repeat)) this.keys.get(key)();
  }

  // Skipped cases await no decision, and neither do failed ones.
  having(decision) {
    const counts = (row) => decision || row.status === "ok";
    return this.cases.filter((row) => row.decision === decision && counts(row));
  }

  // `changes` are pairs of a case and its new decision, which are undone together.
  apply(changes) {
    const before = changes.map(([row]) => [row, row.decision]);
    if (changes.length > 0) this.steps.push({ before, current: this.list.current });
    for (const [row, decision] of changes) this.decisions.set(row, decision);
    this.show(changes.map(([row]) => row));
  }

  decide(decision) {
    const row = this.list.current;
    if (!row) return;
    const isAllowed = Decisions.allows(row, decision);
    if (isAllowed) this.apply([[row, decision]]);
    else this.tell(`${row.name} is left as it was, since it has no result.`);
    if (decision) this.list.moveTo(this.list.cursor + 1);
  }

  acceptInView() {
    const { list } = this;
    const seen = list.inView();
    const open = seen.filter((row) => !row.decision && Decisions.allows(row, "accepted"));
    this.apply(open.map((row) => [row, "accepted"]));
    if (seen.length > 0) list.moveTo(list.shown.indexOf(seen.at(-1)) + 1, "start");
  }

  undo() {
    const step = this.steps.pop();
    if (!step) return;
    for (const [row, decision] of step.before) this.decisions.set(row, decision);
    this.show(step.before.map(([row]) => row));
    const place = this.list.shown.indexOf(step.current);
    if (place >= 0) this.list.moveTo(place);
  }

  findUndecided() {
    const { shown, cursor } = this.list;
    const isOpen = (row) => !row.decision && row.status === "ok";
    const later = shown.findIndex((row, place) => place > cursor && isOpen(row));
    const place = later >= 0 ? later : shown.findIndex(isOpen);
    if (place >= 0) this.list.moveTo(place);
  }

  export(name, rows) {
    download(name, decisionsAsCsv(rows));
    if (!rows.some((row) => row.manifest.image)) {
      this.tell(`The records hold no paths, so ${name} names the cases alone.`);
    }
  }

  import(text) {
    const found = decisionsInCsv(text);
    const changes = this.cases
      .filter((row) => found.has(row.id) && Decisions.allows(row, found.get(row.id)))
      .map((row) => [row, found.get(row.id)]);
    this.apply(changes);
    const rest = found.size - changes.length;
    const others = `The other ${formatCount(rest)} concern results that are not here.`;
    this.tell(`Took the decisions on ${countCases(changes.length)}. ${rest > 0 ? others : ""}`);
  }

  tell(message) {
    const unsaved = "This browser does not store the decisions: export them before you leave.";
    const text = `${message} ${this.decisions.areUnsaved ? unsaved : ""}`.trim();
    Object.assign(find("#notice"), { hidden: !text, textContent: text });
  }

  show(changed) {
    this.list.redraw(changed);
    const counts = [...DECISIONS, ""].map((decision) => {
      const title = decision || "undecided";
      const rows = this.having(decision);
      const onclick = () => {
        const chosen = new Set(rows);
        this.list.select(title, (row) => chosen.has(row));
      };
      const count = element("b", {}, formatCount(rows.length));
      return element("button", { className: decision, onclick }, count, ` ${title}`);
    });
    find("#progress").replaceChildren(...counts);
    find("#export-accepted").disabled = this.having("accepted").length === 0;
    find("#undo").disabled = this.steps.length === 0;
    this.tell("");
  }
}
