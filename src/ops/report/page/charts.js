// The flame graph and the concentration curve.

const FRAME_HEIGHT = 18;

// A frame's parent comes before it; a frame without one stands on the root.
function flameTree() {
  const root = { name: "all", value: report.total, children: [] };
  const nodes = [];
  for (const frame of report.frames) {
    const node = { name: label(frame.name, 0), index: frame.name, value: frame.weight, children: [] };
    (nodes[frame.parent] ?? root).children.push(node);
    nodes.push(node);
  }
  return root;
}

function frameColour({ highlight, data }) {
  if (highlight) return "#c9a0f5";
  if (data.index === undefined) return "#d5dae0";
  const spread = (data.index * 0.618034) % 1;
  return `hsl(${14 + 32 * spread} 88% ${66 + 6 * spread}%)`;
}

function describeFrame({ data }) {
  const name = data.index === undefined ? data.name : names[data.index].name;
  return `${percent(shareOfTotal(data.value))} (${count(data.value)} ${report.unit})  ${name}`;
}

class FlameGraph {
  constructor(parent, details) {
    this.chart = flamegraph.default()
      .width(parent.clientWidth)
      .cellHeight(FRAME_HEIGHT)
      .inverted(true)
      .minFrameSize(1)
      .resetHeightOnZoom(true)
      .transitionDuration(0)
      .setColorMapper(frameColour)
      .setLabelHandler(describeFrame)
      .setDetailsHandler((text) => (details.textContent = text ?? this.found ?? ""))
      .setSearchMatch(({ data }, term) => term && data.index !== undefined && nameMatches(data.index, term))
      .setSearchHandler((frames, weight) => {
        this.found = `${plural(frames.length, "matching frame")}: ${percent(shareOfTotal(weight))}`;
        details.textContent = this.found;
      });
    d3.select(parent).datum(flameTree()).call(this.chart);
    addEventListener("resize", () => this.chart.width(parent.clientWidth).update());
  }

  search(term) {
    this.found = undefined;
    if (term) this.chart.search(term);
    else this.chart.clear();
  }
}

function drawCurve(parent) {
  const [width, height, left, right, top, bottom] = [900, 270, 46, 30, 12, 42];
  const decades = Math.max(1, Math.log10(report.covered_functions));
  const x = (functions) => left + (Math.log10(functions) / decades) * (width - left - right);
  const y = (share) => top + (1 - share) * (height - top - bottom);
  const add = (into, tag, attributes, text = "") => {
    const child = into.appendChild(document.createElementNS("http://www.w3.org/2000/svg", tag));
    for (const [name, value] of Object.entries(attributes)) child.setAttribute(name, value);
    child.textContent = text;
    return child;
  };
  const svg = add(parent, "svg", { viewBox: `0 0 ${width} ${height}`, role: "img" });
  for (const share of [0, 0.25, 0.5, 0.75, 1]) {
    add(svg, "line", { x1: left, x2: width - right, y1: y(share), y2: y(share) });
    add(svg, "text", { x: left - 6, y: y(share) + 4, "text-anchor": "end" }, `${100 * share}%`);
  }
  for (let functions = 1; Math.log10(functions) <= decades; functions *= 10) {
    add(svg, "line", { x1: x(functions), x2: x(functions), y1: y(0), y2: y(1) });
    add(svg, "text", { x: x(functions), y: y(0) + 16, "text-anchor": "middle" }, count(functions));
  }
  add(svg, "text", { x: width / 2, y: height - 4, "text-anchor": "middle" }, "functions, hottest first");
  const points = report.curve.map((point) => `${x(point.functions)},${y(point.share)}`);
  add(svg, "path", { d: `M${points.join("L")}` });
  for (const { functions, share, first_to_reach: goal } of milestones) {
    const [cx, cy] = [x(functions), y(share)];
    const flip = cx > width - 170;
    add(svg, "circle", { cx, cy, r: 4 });
    add(svg, "text", { x: cx + (flip ? -8 : 8), y: cy + 16, class: "mark", "text-anchor": flip ? "end" : "start" },
      `${Math.round(100 * goal)}%: ${plural(functions, "function")}`);
  }
}
