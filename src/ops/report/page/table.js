// A sortable table. A column is {title, kind, key(row), fill(cell, row)}; name columns are searched.

const FIRST_ROWS = 25;
const MORE_ROWS = 200;

const numberColumn = (title, key, format = count) => ({
  title,
  kind: "number",
  key,
  fill: (cell, row) => (cell.textContent = format(key(row))),
});

const shareColumn = (title, key) => ({
  ...numberColumn(title, key),
  fill(cell, row) {
    cell.textContent = percent(key(row));
    cell.classList.add("share");
    cell.style.setProperty("--share", `${100 * key(row)}%`);
  },
});

const wordColumn = (title, key) => ({
  title,
  kind: "word",
  key,
  fill: (cell, row) => (cell.textContent = key(row)),
});

const nameColumn = (title, indexOf, width = 80) => ({
  title,
  kind: "name",
  key: (row) => names[indexOf(row)].name,
  matches: (row, term) => nameMatches(indexOf(row), term),
  fill(cell, row) {
    const index = indexOf(row);
    cell.textContent = label(index, width);
    cell.title = names[index].name;
    cell.tabIndex = 0;
    const toggle = () => {
      cell.textContent = cell.classList.toggle("open") ? names[index].full : label(index, width);
    };
    cell.onclick = () => getSelection().isCollapsed && toggle();
    cell.addEventListener("keydown", ({ key }) => key === "Enter" && toggle());
  },
});

class Table {
  // `omitted` is the number of rows that did not fit into the page.
  constructor(parent, columns, rows, omitted) {
    Object.assign(this, { parent, columns, rows, omitted, term: "", limit: FIRST_ROWS, keeps: null });
    const table = append(parent, "table", "", "cards");
    const header = table.createTHead().insertRow();
    this.body = table.createTBody();
    this.footer = append(parent, "p", "", "more");
    for (const column of columns) {
      addHeading(header, column.title, column.kind, (sign) => {
        this.rows = [...this.rows].sort((a, b) => sign * compare(column.key(a), column.key(b)));
        this.draw();
      });
    }
    this.draw();
  }

  // The table keeps its height during a search, or the page would move under the reader.
  search(term) {
    if (term === this.term) return;
    if (!this.term || !term) this.parent.style.minHeight = term ? `${this.parent.offsetHeight}px` : "";
    Object.assign(this, { term, limit: FIRST_ROWS });
    this.draw();
  }

  filter(keeps) {
    Object.assign(this, { keeps, limit: FIRST_ROWS });
    this.draw();
  }

  draw() {
    const matches = (row) => this.columns.some((column) => column.matches?.(row, this.term));
    const found = this.rows.filter((row) => (!this.keeps || this.keeps(row)) && (!this.term || matches(row)));
    const labelsNames = this.columns.filter((column) => column.kind === "name").length > 1;
    this.body.replaceChildren();
    for (const row of found.slice(0, this.limit)) {
      const line = this.body.insertRow();
      for (const column of this.columns) {
        const cell = append(line, "td", "", column.kind);
        if (column.kind !== "name" || labelsNames) cell.dataset.title = column.title;
        column.fill(cell, row);
      }
    }
    this.footer.textContent = found.length
      ? `${count(this.body.rows.length)} of ${plural(found.length, "row")}. `
      : this.term
        ? "No row matches. "
        : "None. ";
    if (this.omitted && (this.term || this.keeps)) {
      this.footer.append(`${plural(this.omitted, "lighter row was", "lighter rows were")} left out of this page. `);
    }
    if (found.length > this.limit) append(this.footer, "button", "Show more").onclick = () => this.showMore();
  }

  showMore() {
    const first = this.limit;
    this.limit += MORE_ROWS;
    this.draw();
    this.body.rows[first].querySelector(".name").focus({ preventScroll: true });
  }
}
