// Starts the page, and jumps from one gap in the coverage to the next.

const JUMPS = [
  ["n", "uncovered line", ".missed"],
  ["r", "uncovered region", ".missed, .partly"],
  ["b", "missed branch", ".missed-branch"],
  ["c", "uncovered changed line", ".changed.missed"],
];

// Lines that follow each other without any code that ran between them are one stop.
function stopsAt(rows, selector) {
  let isInStop = false;
  return rows.filter((row) => {
    const [matches, wasInStop] = [row.matches(selector), isInStop];
    if (row.matches(".missed, .partly, .ran")) isInStop = matches && row.matches(".missed");
    return matches && !(wasInStop && row.matches(".missed"));
  });
}

function jump(stops, noun, isBackward) {
  const here = document.activeElement.closest(".line") ?? jump.last ?? document.querySelector(".line:target");
  const direction = isBackward ? Node.DOCUMENT_POSITION_PRECEDING : Node.DOCUMENT_POSITION_FOLLOWING;
  const candidates = isBackward ? [...stops].reverse() : stops;
  const next = candidates.find((row) => here && here.compareDocumentPosition(row) === direction) ?? candidates[0];
  byId("status").textContent = next ? `${stops.indexOf(next) + 1} of ${stops.length}` : `No ${noun}.`;
  if (!next) return;
  jump.last = Object.assign(next, { tabIndex: -1 });
  next.focus({ preventScroll: true });
  next.scrollIntoView({ block: "center" });
}

function addJumps() {
  const nav = document.createElement("nav");
  document.querySelector("section").before(nav);
  const rows = [...document.querySelectorAll(".line[id]")];
  const actions = { p: () => actions.n(true), l: (isBackward) => actions.n(isBackward) };
  for (const [key, noun, selector] of JUMPS.slice(0, settings.has_changes ? 4 : 3)) {
    const stops = stopsAt(rows, selector);
    actions[key] = (isBackward) => jump(stops, noun, isBackward);
    const button = append(nav, "button", `Next ${noun} `);
    append(button, "kbd", key);
    button.title = "With Shift, the previous one";
    button.onclick = (event) => actions[key](event.shiftKey);
  }
  Object.assign(append(nav, "span"), { id: "status", role: "status" });
  addEventListener("keydown", (event) => {
    const key = event.key.toLowerCase();
    if (key.length === 1 && !event.ctrlKey && !event.metaKey && !event.altKey) actions[key]?.(event.shiftKey);
  });
}

async function showListings() {
  const sections = [...document.querySelectorAll("section")];
  const files = sections.map((section) => dataOf(section, "file"));
  showFacts(files);
  document.body.style.tabSize = settings.tab_size;
  for (const [i, section] of sections.entries()) {
    if (!byId("index")) section.prepend(append(section, "h2", files[i].path));
    const details = settings.expands_macros ? await unpackDetails(files[i].details) : undefined;
    new FileListing(section, files[i], i ? `F${i}` : "", details).draw();
  }
  if (sections.length) addJumps();
  byId(location.hash.slice(1))?.scrollIntoView({ block: "center" });
}

const subject = byId("files") ? showIndex() : byId("index") && settings.title;
byId("subtitle").textContent = [subject, settings.created].filter(Boolean).join(" \u2013 ");
if (document.querySelector("section")) showListings();
