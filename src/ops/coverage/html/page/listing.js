// The lines of a view: a file, an instance or a macro. listing_data.c describes the data.

const LINES_PER_BLOCK = 100;

function byLine(items, lineOf) {
  const lines = new Map();
  for (const item of items) (lines.get(lineOf(item)) ?? lines.set(lineOf(item), []).get(lineOf(item))).push(item);
  return lines;
}

function valuesByLine(runs, last) {
  const values = [];
  for (const [start, end, value] of itemsOf(runs, 3)) {
    for (let line = start; line <= Math.min(end, last); line++) values[line] = value;
  }
  return values;
}

// A button that unfolds a panel, which `fill` draws when it is first opened.
function addToggle(row, button, fill, startsOpen) {
  let panel;
  button.ariaExpanded = false;
  button.onclick = () => {
    if (panel) panel.hidden = !panel.hidden;
    else fill((panel = append(row, "div", "", "panel")));
    button.ariaExpanded = !panel.hidden;
  };
  if (startsOpen) button.onclick();
}

function addBadge(row, text, isIncomplete, fill, startsOpen = false) {
  const badge = append(row.querySelector(".code"), "button", text, isIncomplete ? "badge incomplete" : "badge");
  addToggle(row, badge, fill, startsOpen);
}

class Listing {
  constructor(parent, source, view, details) {
    const segments = itemsOf(view.segments, 4).map(([line, column, kind, total]) => ({
      line,
      column,
      kind,
      count: total,
    }));
    Object.assign(this, { source, view, details, first: segments[0]?.line, last: segments.at(-1)?.line });
    this.element = append(parent, "div", "", "listing");
    this.segments = byLine(segments, (segment) => segment.line);
    this.branches = byLine(branchesOf(view), (branch) => branch.range[0]);
    this.decisions = byLine(view.decisions ?? [], (decision) => decision.range[0]);
    this.expansions = byLine(view.expansions ?? [], (expansion) => expansion.range[0]);
    this.counts = valuesByLine(view.lines, source.last);
  }

  draw() {
    const last = Math.min(this.last, this.source.last);
    let block, wrapped;
    for (let number = this.first; number <= last; number++) {
      if ((number - this.first) % LINES_PER_BLOCK === 0) {
        block = append(this.element, "div", "", last - number > LINES_PER_BLOCK ? "block" : "");
      }
      const segments = this.segments.get(number) ?? [];
      this.drawLine(append(block, "div", "", "line"), number, wrapped, segments);
      wrapped = segments.at(-1) ?? wrapped;
    }
  }

  drawLine(row, number, wrapped, segments) {
    const total = this.counts[number];
    append(row, "a", number);
    const counter = append(row, "span", "", "count");
    const code = append(row, "span", "", "code");
    const isCode = total !== undefined;
    const hasUncovered = drawCode(code, this.source, number, total, isCode ? wrapped : null, isCode ? segments : []);
    if (isCode) row.classList.add(!total ? "missed" : hasUncovered ? "partly" : "ran");
    if (isCode && settings.line_counts)
      Object.assign(counter, { textContent: shortCount(total), title: exactCount(total) });
    this.addBranches(row, this.branches.get(number));
    this.addDecisions(row, this.decisions.get(number));
    for (const view of this.expansions.get(number) ?? []) {
      addBadge(row, `expand ${this.source.excerpt(view.range)}`, false, (panel) =>
        drawExpansion(panel, this.details, view),
      );
    }
  }

  addBranches(row, branches) {
    if (!branches) return;
    const sides = branches.flatMap((branch) => branch.sides).filter((side) => side !== null);
    const taken = sides.filter(Boolean).length;
    if (taken < sides.length) row.classList.add("missed-branch");
    addBadge(
      row,
      `branches ${taken}/${sides.length}`,
      taken < sides.length,
      (panel) => drawBranches(panel, this.source, branches),
      settings.opens_branches,
    );
  }

  addDecisions(row, decisions) {
    if (!decisions) return;
    const conditions = decisions.flatMap(conditionsOf).filter((condition) => !condition.isFolded);
    const shown = conditions.filter((condition) => condition.pair).length;
    if (shown < conditions.length) row.classList.add("missed-branch");
    addBadge(
      row,
      `MC/DC ${shown}/${conditions.length}`,
      shown < conditions.length,
      (panel) => {
        for (const decision of decisions) drawDecision(panel, this.source, decision);
      },
      settings.opens_decisions,
    );
  }
}

async function unpackDetails(base64) {
  const bytes = Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  const strings = (await new Response(stream).text()).split("\0");
  return { ...parseExactly(strings.pop()), strings };
}

// A whole file also has links to its lines, its functions, its changed lines and each line's tests.
class FileListing extends Listing {
  constructor(section, file, idPrefix, details) {
    const source = new SourceText(section.querySelector("pre").textContent);
    const onlyInstances = details?.instances.filter((instances) => instances.length === 1) ?? [];
    const expansions = onlyInstances.flatMap(([[, , , view]]) => view?.expansions ?? []);
    super(section, source, { ...file, expansions }, details);
    section.querySelector("pre").remove();
    Object.assign(this, { idPrefix, first: 1, last: source.last });
    this.changed = valuesByLine(file.changed, source.last);
    this.excluded = valuesByLine(file.excluded, source.last);
    const functions = itemsOf(file.functions, 3).map(([line, instances, calls], index) => ({
      line,
      instances,
      calls,
      index,
    }));
    this.functions = byLine(functions, ({ line }) => line);
  }

  async loadDetails() {
    return (this.details ??= await unpackDetails(this.view.details));
  }

  drawLine(row, number, wrapped, segments) {
    super.drawLine(row, number, wrapped, segments);
    row.id = `${this.idPrefix}L${number}`;
    Object.assign(row.firstChild, { href: `#${row.id}`, tabIndex: -1 });
    if (number in this.changed) row.classList.add("changed");
    if (number in this.excluded) Object.assign(row, { title: "Excluded by a marker" }).classList.add("excluded");
    const functions = this.functions.get(number);
    if (functions) this.addFunctions(row, functions);
    if (settings.test_count && this.counts[number]) {
      addBadge(row, "tests", false, async (panel) => drawTests(panel, await this.loadDetails(), number));
    }
  }

  addFunctions(row, functions) {
    const instances = functions.reduce((sum, each) => sum + each.instances, 0);
    const text =
      functions.length > 1
        ? `${functions.length} functions`
        : instances > 1
          ? `${count(instances)} instances`
          : "function";
    addBadge(
      row,
      text,
      functions.some(({ calls }) => !calls),
      async (panel) => {
        const details = await this.loadDetails();
        for (const { index } of functions)
          drawInstances(append(panel, "div"), this.source, details, details.instances[index]);
      },
    );
  }
}
