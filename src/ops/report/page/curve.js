// The concentration curve.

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
    add(
      svg,
      "text",
      { x: cx + (flip ? -8 : 8), y: cy + 16, class: "mark", "text-anchor": flip ? "end" : "start" },
      `${Math.round(100 * goal)}%: ${plural(functions, "function")}`,
    );
  }
}
