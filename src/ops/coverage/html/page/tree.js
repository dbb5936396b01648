// The index: the files as a tree of directories, which can be sorted and searched.

const MOST_OPEN_ROWS = 300;
const MOST_MATCHES = 1000;

function buildTree(files) {
  const root = { name: "", children: new Map() };
  for (const file of files) {
    const names = file.path.split(/(?<=[/\\])/);
    file.name = names.pop();
    let directory = root;
    for (const name of names) {
      if (!directory.children.has(name)) directory.children.set(name, { name, children: new Map() });
      directory = directory.children.get(name);
    }
    directory.children.set(file, file);
  }
  return finishDirectory(root);
}

// A directory that holds only another directory shares its row.
function finishDirectory(node) {
  if (!node.children) return node;
  const children = [...node.children.values()].map(finishDirectory);
  if (children.length === 1 && children[0].children) return { ...children[0], name: node.name + children[0].name };
  return { name: node.name, children, totals: sumTotals(children) };
}

class Tree {
  constructor(files) {
    this.files = files;
    this.root = buildTree(files);
    this.measures = measuresIn(this.root.totals);
    this.order = (a, b) => compare(!a.children, !b.children) || compare(a.name, b.name);
    this.openLevels();

    const nav = append(document.body, "nav");
    this.search = Object.assign(append(nav, "input"), { type: "search", id: "search" });
    this.search.placeholder = this.search.ariaLabel = "Search paths";
    const table = Object.assign(append(document.body, "table", "", "cards"), { id: "tree" });
    this.addHeadings(table.createTHead().insertRow());
    this.body = table.createTBody();
    this.footer = append(document.body, "p", "", "note");
    follow(this.search, () => this.term !== this.search.value && this.draw());
    this.draw();
  }

  openLevels() {
    let rows = this.root.children.length;
    for (let level = this.root.children; level.length; level = level.flatMap((node) => node.children ?? [])) {
      rows += level.reduce((sum, node) => sum + (node.children?.length ?? 0), 0);
      for (const node of level) node.isOpen = rows <= MOST_OPEN_ROWS;
    }
  }

  // What has nothing to cover comes last either way.
  addHeadings(row) {
    const sortBy = (order) => Object.assign(this, { order }).draw();
    addHeading(row, "Path", "name", (sign) => sortBy((a, b) => sign * compare(a.name, b.name)));
    for (const { title, of } of this.measures) {
      const share = (node) => ratio(...of(node.totals));
      const isEmpty = (node) => !of(node.totals)[1];
      addHeading(row, title, "number", (sign) =>
        sortBy((a, b) => compare(isEmpty(a), isEmpty(b)) || sign * compare(share(a), share(b))),
      );
    }
  }

  draw() {
    this.term = this.search.value;
    const term = this.term.trim().toLowerCase();
    this.body.replaceChildren();
    this.footer.textContent = "";
    if (!term) return this.drawChildren(this.root, 0);
    const found = this.files.filter((file) => file.path.toLowerCase().includes(term)).sort(this.order);
    for (const file of found.slice(0, MOST_MATCHES)) this.drawRow(file, file.path.slice(this.root.name.length), 0);
    const cut = found.length > MOST_MATCHES ? ` The first ${count(MOST_MATCHES)} are shown.` : "";
    this.footer.textContent = `${plural(found.length, "file matches", "files match")}.${cut}`;
  }

  drawChildren(directory, depth) {
    for (const node of directory.children.sort(this.order)) {
      this.drawRow(node, node.name, depth);
      if (node.children && node.isOpen) this.drawChildren(node, depth + 1);
    }
  }

  drawRow(node, name, depth) {
    const row = this.body.insertRow();
    const cell = append(row, "td", "", "name");
    cell.style.setProperty("--depth", depth);
    if (node.children) {
      node.button = append(cell, "button", name);
      node.button.ariaExpanded = node.isOpen;
      node.button.onclick = () => {
        node.isOpen = !node.isOpen;
        this.draw();
        node.button.focus({ preventScroll: true });
      };
    } else if (node.href) {
      append(cell, "a", name).href = node.href;
    } else {
      cell.append(name);
      append(cell, "small", " (source not found)");
    }
    for (const { title, of } of this.measures) {
      const [covered, whole] = of(node.totals);
      const figure = append(row, "td", whole ? percent(covered / whole) : "-", "number");
      figure.dataset.title = title;
      if (!whole) continue;
      append(figure, "small", ` ${covered}/${whole}`);
      figure.classList.add("share", grade(covered, whole));
      figure.style.setProperty("--share", `${Math.max(4, (100 * covered) / whole)}%`);
    }
  }
}

function showIndex() {
  const { files } = dataOf(document, "index");
  for (const [i, link] of byId("files").querySelectorAll("a").entries()) files[i].href = link.getAttribute("href");
  byId("files").remove();
  showFacts(files);
  const { root } = new Tree(files);
  return `${plural(files.length, "file")}${root.name ? ` in ${root.name}` : ""}`;
}
