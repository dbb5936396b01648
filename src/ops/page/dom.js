// What the scripts of all pages share. Users' text only ever reaches a page as text nodes.

const byId = (id) => document.getElementById(id);

// A whole number that a double could round is read as a BigInt.
function parseExactly(json) {
  if (!/\d{16}/.test(json)) return JSON.parse(json);
  const boxed = json.replace(/"(?:[^"\\]|\\.)*"|[\d.eE+-]+/g, (token) =>
    /^\d{16,}$/.test(token) ? `{"exact":"${token}"}` : token,
  );
  return JSON.parse(boxed, (_, value) => (value?.exact ? BigInt(value.exact) : value));
}

const countFormat = new Intl.NumberFormat("en-US");
const count = (value) => countFormat.format(value);
const plural = (value, noun, nouns = `${noun}s`) => `${count(value)} ${value === 1 ? noun : nouns}`;
const ratio = (part, whole) => (whole ? Number(part) / Number(whole) : 0);
const compare = (a, b) => (a < b ? -1 : a > b ? 1 : 0);

// Only nothing reads as 0%, and only everything as 100%.
function percent(share) {
  if (share > 0 && share < 0.00005) return "<0.01%";
  return share < 1 && share >= 0.99995 ? ">99.99%" : `${(100 * share).toFixed(2)}%`;
}

function append(parent, tag, text = "", className = "") {
  const child = parent.appendChild(document.createElement(tag));
  if (text !== "") child.textContent = text;
  if (className) child.className = className;
  return child;
}

function addFact(value, caption) {
  const fact = append(byId("facts"), "div");
  append(fact, "b", value);
  fact.append(caption);
}

// Calls sort(1) or sort(-1) when the new column heading is pressed. Figures fall first.
function addHeading(row, title, kind, sort) {
  const cell = append(row, "th", "", kind);
  append(cell, "button", title).onclick = () => {
    const before = cell.getAttribute("aria-sort");
    const descending = before ? before === "ascending" : kind === "number";
    for (const other of row.cells) other.removeAttribute("aria-sort");
    cell.setAttribute("aria-sort", descending ? "descending" : "ascending");
    sort(descending ? -1 : 1);
  };
  return cell;
}

// A browser that comes back to a page puts the old values into its controls, without an event.
function follow(control, update) {
  control.addEventListener("input", update);
  addEventListener("pageshow", () => setTimeout(update));
}
