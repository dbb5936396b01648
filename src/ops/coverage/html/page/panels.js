// What unfolds below a line: branches, MC/DC decisions, instances, macros and tests.

const [TRUE_FOLDED, FALSE_FOLDED, IN_MACRO] = [1, 2, 4];
const ITEMS_AT_ONCE = 100;
const testNames = []; // site.c ends the script by filling these in

function addRow(table, tag, cells) {
  const row = table.insertRow();
  for (const cell of cells) append(row, tag, cell.text ?? cell, cell.isMissed ? "never" : "");
}

function addTable(panel, headings, rows) {
  const table = append(panel, "table");
  addRow(table, "th", headings);
  for (const row of rows) addRow(table, "td", row);
}

// Draws a long list a part at a time.
function addItems(panel, items, draw, first = 0) {
  for (const item of items.slice(first, first + ITEMS_AT_ONCE)) draw(item);
  const left = items.length - first - ITEMS_AT_ONCE;
  if (left <= 0) return;
  const more = append(panel, "button", `Show more (${count(left)} left)`);
  more.onclick = () => {
    more.remove();
    addItems(panel, items, draw, first + ITEMS_AT_ONCE);
    panel.lastChild.focus();
  };
}

function branchesOf(view) {
  return itemsOf(view.branches, 7)
    .map((item) => ({
      range: item.slice(0, 4),
      isInMacro: item[4] & IN_MACRO,
      sides: [TRUE_FOLDED, FALSE_FOLDED].map((flag, i) => (item[4] & flag ? null : item[5 + i])),
    }))
    .filter(({ sides }) => sides.some((side) => side !== null));
}

function drawBranches(panel, source, branches) {
  addTable(
    panel,
    ["Branch", "True", "False", "Condition"],
    branches.map(({ range, isInMacro, sides }) => {
      const sum = Number(sides[0]) + Number(sides[1]);
      const figure = (side) => (settings.branch_percentages ? percent(ratio(side, sum)) : exactCount(side));
      return [
        `${range[0]}:${range[1]}`,
        ...sides.map((side) => (side === null ? "folded" : { text: figure(side), isMissed: !side })),
        `${isInMacro ? "in " : ""}${source.excerpt(range)}`,
      ];
    }),
  );
}

function conditionsOf(decision) {
  return itemsOf(decision.conditions, 7).map((item) => ({
    range: item.slice(0, 4),
    pair: item[4] ? item.slice(4, 6) : null,
    isFolded: item[6],
  }));
}

function drawDecision(panel, source, decision) {
  const [line, column, endLine, endColumn] = decision.range;
  const conditions = conditionsOf(decision);
  const isWithin = ([l, c]) => (l - line || c - column) >= 0 && (l - endLine || c - endColumn) < 0;
  append(panel, "p", `Decision ${line}:${column}: ${source.excerpt(decision.range)}`);
  addTable(
    panel,
    ["", "Effect shown by", "Condition"],
    conditions.map(({ range, pair, isFolded }, i) => [
      `C${i + 1}`,
      isFolded ? "folded" : pair ? `vectors ${pair.join(" and ")}` : { text: "no pair", isMissed: true },
      isWithin(range) ? source.excerpt(range) : `in a macro, at ${range[0]}:${range[1]}`,
    ]),
  );
  const vectors = itemsOf(decision.vectors, conditions.length);
  if (!vectors.length) return append(panel, "p", "No test vector ran.");
  addTable(
    panel,
    ["Vector", ...conditions.map((_, i) => `C${i + 1}`), "Result"],
    vectors.map((vector, i) => [
      `${i + 1}`,
      ...vector.map((value) => "FT-"[value]),
      i < decision.false_vectors ? "F" : "T",
    ]),
  );
}

function drawInstances(panel, source, details, instances) {
  addItems(panel, instances, ([name, calls, isStale, view]) => {
    const holder = append(panel, view && instances.length > 1 ? "details" : "div");
    const heading = append(holder, holder.matches("details") ? "summary" : "p");
    const state = isStale ? "The profile is of another version" : calls ? `Count ${exactCount(calls)}` : "Never ran";
    append(heading, "span", state, calls ? "" : "never");
    heading.append(`: ${details.strings[name]}`);
    holder.addEventListener("toggle", () => new Listing(holder, source, view, details).draw(), { once: true });
  });
}

function drawExpansion(panel, details, view) {
  if (view.text === undefined) return append(panel, "p", "This macro holds no code.");
  append(panel, "p", details.strings[view.file], "note");
  new Listing(panel, new SourceText(details.strings[view.text], view.segments[0]), view, details).draw();
}

function drawTests(panel, details, number) {
  const run = itemsOf(details.tested, 3).find(([first, last]) => first <= number && number <= last);
  let test = 0;
  const tests = (run ? details.test_sets[run[2]] : []).map((step) => testNames[(test += step)]);
  append(panel, "p", `${plural(tests.length, "test")} ran this line.`, "note");
  addItems(panel, tests, (name) => append(panel, "p", name));
}
