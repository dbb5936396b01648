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
    cell.onclick = () => {
      if (!getSelection().isCollapsed) return;
      cell.textContent = cell.classList.toggle("open") ? names[index].full : label(index, width);
    };
  },
});

class Table {
  constructor(parent, columns, rows) {
    Object.assign(this, { columns, rows, term: "", limit: FIRST_ROWS });
    const table = append(parent, "table");
    this.header = table.createTHead().insertRow();
    this.body = table.createTBody();
    this.footer = append(parent, "p", "", "more");
    for (const column of columns) {
      const cell = append(this.header, "th", "", column.kind);
      append(cell, "button", column.title).onclick = () => this.sort(column, cell);
    }
    this.draw();
  }

  sort(column, cell) {
    const before = cell.getAttribute("aria-sort");
    const descending = before ? before === "ascending" : column.kind === "number";
    for (const other of this.header.cells) other.removeAttribute("aria-sort");
    cell.setAttribute("aria-sort", descending ? "descending" : "ascending");
    const sign = descending ? -1 : 1;
    const compare = (a, b) => (a < b ? -sign : a > b ? sign : 0);
    this.rows = [...this.rows].sort((a, b) => compare(column.key(a), column.key(b)));
    this.draw();
  }

  search(term) {
    Object.assign(this, { term, limit: FIRST_ROWS });
    this.draw();
  }

  draw() {
    const matches = (row) => this.columns.some((column) => column.matches?.(row, this.term));
    const found = this.term ? this.rows.filter(matches) : this.rows;
    this.body.replaceChildren();
    for (const row of found.slice(0, this.limit)) {
      const line = this.body.insertRow();
      for (const column of this.columns) column.fill(append(line, "td", "", column.kind), row);
    }
    this.footer.textContent = found.length
      ? `${count(this.body.rows.length)} of ${plural(found.length, "row")} `
      : this.term ? "No row matches." : "None.";
    if (found.length > this.limit) {
      append(this.footer, "button", "Show more").onclick = () => {
        this.limit += MORE_ROWS;
        this.draw();
      };
    }
  }
}
