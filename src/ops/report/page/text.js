// Names come from the profile, so they only ever reach the page as text nodes.

const byId = (id) => document.getElementById(id);
const report = JSON.parse(byId("data").textContent);
const milestones = report.curve.filter((point) => point.first_to_reach);

const countFormat = new Intl.NumberFormat("en-US");
const count = (value) => countFormat.format(value);
const plural = (value, noun) => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;
const shareOfTotal = (weight) => (report.total ? weight / report.total : 0);

function percent(share) {
  return share > 0 && share < 0.00005 ? "<0.01%" : `${(100 * share).toFixed(2)}%`;
}

function append(parent, tag, text = "", className = "") {
  const child = parent.appendChild(document.createElement(tag));
  child.textContent = text;
  child.className = className;
  return child;
}

// Folds template arguments and parameters, which hide the part that tells C++ functions apart.
function briefName(name) {
  const tokens = /operator(?:<<=?|>>=?|<=>|[<>]=?|->\*?|\(\))|\(anonymous namespace\)|->|[^]/g;
  let brief = "";
  let depth = 0;
  for (const [token] of name.matchAll(tokens)) {
    if (token === "<" || token === "(") {
      if (depth++ === 0) brief += token;
    } else if (depth > 0 && (token === ">" || token === ")")) {
      if (--depth === 0) brief += token === ">" ? "\u2026>" : ")";
    } else if (depth === 0) {
      brief += token;
    }
  }
  // Rust puts the type itself in leading angle brackets.
  return name.startsWith("<") ? name : depth > 0 ? `${brief}\u2026` : brief;
}

const names = report.names.map(({ name, symbol }) => ({
  name,
  full: symbol === undefined ? name : `${name}\n${symbol}`,
  demangled: symbol !== undefined,
}));

// Leaves out outer scopes until the name is about `width` long: its end says the most.
function label(index, width) {
  const entry = names[index];
  if (!entry.demangled) return entry.name;
  const scopes = (entry.brief ??= briefName(entry.name)).split("::");
  let kept = scopes.slice(-2);
  while (kept.length < scopes.length && scopes.slice(-kept.length - 1).join("::").length <= width) {
    kept = scopes.slice(-kept.length - 1);
  }
  return (kept.length < scopes.length && width ? "\u2026::" : "") + kept.join("::");
}

function nameMatches(index, term) {
  const entry = names[index];
  return (entry.lowerCase ??= entry.full.toLowerCase()).includes(term);
}
