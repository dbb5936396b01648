// Fills each section of the page.

const idleFunctions = report.function_count - report.covered_functions;

function showHeader() {
  document.title = `${report.profile} \u2013 profkit report`;
  byId("title").textContent = report.profile;
  byId("subtitle").textContent = report.description;
  const facts = [
    [report.total, report.unit],
    [report.covered_functions, `of ${plural(report.function_count, "function")} ran`],
    ...milestones.map(({ functions, first_to_reach: goal }) => [
      functions,
      `${functions === 1 ? "holds" : "hold"} ${Math.round(100 * goal)}%`,
    ]),
  ];
  for (const [value, caption] of facts) addFact(count(value), caption);
}

function showFlameGraph() {
  const available = typeof flamegraph !== "undefined";
  byId("flame-reset").hidden = !available || !report.total;
  if (!available) byId("flame-note").textContent = "This profkit was built with PROFKIT_FLAME_GRAPH=OFF.";
  else if (!report.total) byId("flame-note").textContent = "Every count is zero.";
  if (byId("flame-reset").hidden) return [];
  const meaning = isSample
    ? "Below each function are those inlined into it or, with contexts, called from it. A frame's share is with these callees."
    : "An instrumentation profile records no inline trees or contexts, so there is one level.";
  byId("flame-note").textContent =
    `${meaning} Click a frame to zoom in and see its whole name, or use the arrow keys, Enter and Escape.`;
  byId("flame-view").hidden = false;
  const graph = new FlameGraph(byId("flame"));
  byId("flame-reset").onclick = () => graph.chart.resetZoom();
  return [graph];
}

function showFunctions() {
  const meaning = isSample
    ? "the samples on its own lines, wherever they were inlined, without its callees"
    : "the sum of its counters";
  byId("functions-note").textContent =
    `A function's weight is ${meaning}. Click a name, or press Enter on it, to see all of it.`;
  return new Table(
    byId("functions"),
    [
      shareColumn(isSample ? "Share without callees" : "Share", (row) => shareOfTotal(row.weight)),
      numberColumn("Weight", (row) => row.weight),
      numberColumn("Largest count", (row) => row.max_count),
      numberColumn(isSample ? "Copies" : "Counters", (row) => row.parts),
      nameColumn("Function", (row) => row.name),
    ],
    report.functions,
    report.omitted.functions + idleFunctions,
  );
}

function showChanges() {
  if (!report.baseline) return [];
  byId("changes-section").hidden = byId("changes-link").hidden = false;
  byId("changes-note").textContent =
    `Each function's share of the total, against ${report.baseline.profile} ` +
    `(${count(report.baseline.total)} ${report.unit}). ${percent(report.baseline.moved)} of the weight moved.`;
  const points = (change) => `${change > 0 ? "+" : ""}${(100 * change).toFixed(2)}`;
  const status = wordColumn("Status", (row) => row.status);
  const table = new Table(
    byId("changes"),
    [
      { ...status, fill: (cell, row) => append(cell, "span", row.status, row.status) },
      numberColumn("Points", (row) => row.new_share - row.old_share, points),
      shareColumn("Before", (row) => row.old_share),
      shareColumn("Now", (row) => row.new_share),
      nameColumn("Function", (row) => row.name),
    ],
    report.baseline.changes,
    report.omitted.changes,
  );
  const totals = Object.entries(report.baseline.counts).filter(([, total]) => total);
  for (const [name, total] of [["all", totals.reduce((sum, [, part]) => sum + part, 0)], ...totals]) {
    const button = append(byId("changes-filters"), "button", `${name}: ${count(total)}`);
    button.ariaPressed = name === "all";
    button.onclick = () => {
      for (const other of byId("changes-filters").children) other.ariaPressed = other === button;
      table.filter(name === "all" ? null : (row) => row.status === name);
    };
  }
  return [table];
}

function showCalls() {
  const site = (row) => (row.discriminator ? `${row.site}.${row.discriminator}` : row.site);
  const table = new Table(
    byId("calls"),
    [
      numberColumn("Count", (row) => row.count),
      shareColumn("Of the site", (row) => ratio(row.count, row.site_count)),
      nameColumn("Caller", (row) => row.caller, 48),
      { ...wordColumn(isSample ? "Line" : "Site", site), key: (row) => row.site + row.discriminator / 2 ** 32 },
      nameColumn("Target", (row) => row.target, 48),
    ],
    report.calls,
    report.omitted.calls,
  );
  const box = byId("calls-indirect");
  follow(box, () => table.filter(box.checked ? (row) => row.site_targets > 1 : null));
  return table;
}

function showOmissions() {
  const { functions, functions_weight, frames, calls, changes, long_names } = report.omitted;
  const lines = [
    functions &&
      `${plural(functions, "colder function")}, with ${percent(shareOfTotal(functions_weight))} of the total.`,
    idleFunctions && `${plural(idleFunctions, "function")} whose counts are all zero.`,
    frames && `${plural(frames, "narrow frame")} of the flame graph; their weight stays in the frame above.`,
    calls && `${plural(calls, "colder call target")}.`,
    changes && `${plural(changes, "smaller change")}; profkit diff --top=0 lists them all.`,
    long_names && `The ends of ${plural(long_names, "very long name")}.`,
  ].filter(Boolean);
  for (const line of lines.length ? lines : ["Nothing."]) append(byId("omitted"), "li", line);
}

showHeader();
const searchable = [...showFlameGraph(), showFunctions(), ...showChanges(), showCalls()];
if (report.total) drawCurve(byId("curve"));
showOmissions();
follow(byId("search"), () => {
  for (const view of searchable) view.search(searchTerm(byId("search").value));
});
