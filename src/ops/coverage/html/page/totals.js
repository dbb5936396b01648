// The figures that the index and the listings show.

const dataOf = (parent, kind) => parseExactly(parent.querySelector(`script.${kind}`).textContent);
const settings = dataOf(document, "settings");

// Splits a flat array into items of `size` numbers.
const itemsOf = (flat, size) =>
  Array.from({ length: (flat?.length ?? 0) / size }, (_, i) => flat.slice(i * size, (i + 1) * size));

// In the order of an entry's `totals`, which holds the covered and the whole count of each.
const MEASURES = [
  ["Lines", true],
  ["Functions", true],
  ["Instances", settings.instance_totals],
  ["Regions", settings.region_totals],
  ["Branches", settings.branch_totals],
  ["MC/DC", settings.condition_totals],
  ["Changed lines", settings.has_changes],
].map(([title, isShown], index) => ({ title, isShown, of: (totals) => totals.slice(2 * index, 2 * index + 2) }));

const sumTotals = (entries) =>
  MEASURES.flatMap(() => [0, 0]).map((_, i) => entries.reduce((sum, { totals }) => sum + totals[i], 0));
const measuresIn = (totals) => MEASURES.filter((measure, i) => measure.isShown && (!i || measure.of(totals)[1]));

function grade(covered, whole) {
  return 100 * covered >= settings.high * whole ? "good" : 100 * covered >= settings.low * whole ? "fair" : "poor";
}

function showFacts(entries) {
  const totals = sumTotals(entries);
  for (const measure of measuresIn(totals)) {
    const [covered, whole] = measure.of(totals);
    addFact(whole ? percent(covered / whole) : "-", `${measure.title}: ${count(covered)} of ${count(whole)}`);
    if (whole) byId("facts").lastChild.className = grade(covered, whole);
  }
  const excluded = entries.reduce((sum, entry) => sum + entry.excluded_lines, 0);
  if (excluded) addFact(count(excluded), `${excluded === 1 ? "line" : "lines"} excluded`);
}
