// The report's data, and the short labels under which the page shows its names.

const report = parseExactly(byId("data").textContent);
const isSample = report.kind === "sample";
const milestones = report.curve.filter((point) => point.first_to_reach);
const shareOfTotal = (weight) => ratio(weight, report.total);

// Folds template arguments and parameters, which hide the part that tells C++ functions apart.
function briefName(name) {
  const tokens = /operator(?:<<=?|>>=?|<=>|[<>]=?|->\*?|\(\))|\(anonymous namespace\)|->|[\s\S]/g;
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
  scopes: symbol === undefined ? [name] : briefName(name).split("::"),
  ordinal: "",
}));

// Instances of one template or generic would have equal labels, so they are numbered.
const namesakes = new Map();
for (const entry of names) {
  const shortest = entry.scopes.slice(-2).join("::");
  if (!namesakes.has(shortest)) namesakes.set(shortest, []);
  namesakes.get(shortest).push(entry);
}
for (const entries of namesakes.values()) {
  const fulls = new Map();
  for (const { full } of entries) if (!fulls.has(full)) fulls.set(full, fulls.size + 1);
  if (fulls.size > 1) for (const entry of entries) entry.ordinal = ` #${fulls.get(entry.full)}`;
}

// Leaves out outer scopes until the name is about `width` long: its end says the most.
function label(index, width) {
  const { scopes, ordinal } = names[index];
  let kept = scopes.slice(-2);
  while (kept.length < scopes.length && scopes.slice(-kept.length - 1).join("::").length <= width) {
    kept = scopes.slice(-kept.length - 1);
  }
  return (kept.length < scopes.length && width ? "\u2026::" : "") + kept.join("::") + ordinal;
}

// A label that was copied or typed from the page finds its name too.
const searchTerm = (typed) =>
  typed
    .trim()
    .toLowerCase()
    .replaceAll("<...>", "<\u2026>")
    .replace(/^(\u2026|\.\.\.)::/, "");

function nameMatches(index, term) {
  const entry = names[index];
  return (entry.lowerCase ??= `${entry.full}\n${label(index, Infinity)}`.toLowerCase()).includes(term);
}
