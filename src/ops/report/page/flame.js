// The flame graph. One frame is selected, by a click or by the keys, and its name stays below.

const FRAME_HEIGHT = 18;

// A frame's parent comes before it; a frame without one stands on the root.
function flameTree() {
  const node = (name, weight, index) => ({ name, index, weight, value: Number(weight), children: [] });
  const root = node("all", report.total);
  const nodes = [];
  for (const frame of report.frames) {
    nodes.push(node(label(frame.name, 0), frame.weight, frame.name));
    (nodes[frame.parent] ?? root).children.push(nodes.at(-1));
  }
  return root;
}

function frameShare({ data }) {
  const meaning = isSample && data.index !== undefined ? ", with all that is below it" : "";
  return `${percent(shareOfTotal(data.weight))} (${count(data.weight)} ${report.unit})${meaning}`;
}

const frameName = ({ data }) => (data.index === undefined ? data.name : names[data.index].full);

class FlameGraph {
  constructor(parent) {
    this.parent = parent;
    this.chart = flamegraph
      .default()
      .width(parent.clientWidth)
      .cellHeight(FRAME_HEIGHT)
      .inverted(true)
      .minFrameSize(1)
      .resetHeightOnZoom(true)
      .transitionDuration(0)
      .setColorMapper((frame) => this.colour(frame))
      .setLabelHandler((frame) => `${frameShare(frame)}\n${frameName(frame)}`)
      .setDetailsHandler(() => {})
      .onClick((frame) => {
        this.zoomed = frame;
        this.select(frame);
      });
    this.root = this.zoomed = d3.select(parent).datum(flameTree()).call(this.chart).datum();
    this.select(this.root);
    parent.onkeydown = (event) => this.press(event);
    addEventListener("resize", () => this.chart.width(parent.clientWidth).update());
  }

  colour(frame) {
    if (frame === this.selected && frame.parent) return "#8ec5ff";
    if (frame.data.matches) return "#c9a0f5";
    if (!frame.parent) return "#d5dae0";
    const spread = (frame.data.index * 0.618034) % 1;
    return `hsl(${14 + 32 * spread} 88% ${66 + 6 * spread}%)`;
  }

  select(frame) {
    this.selected = frame;
    byId("flame-details").textContent = frameShare(frame);
    byId("flame-name").textContent = frameName(frame);
    this.recolour();
  }

  recolour() {
    d3.select(this.parent)
      .selectAll("rect")
      .attr("fill", (frame) => this.colour(frame));
  }

  press(event) {
    const frame = this.selected;
    const siblings = frame.parent?.children ?? [frame];
    const moves = {
      ArrowUp: frame.parent,
      ArrowDown: frame.children?.[0],
      ArrowLeft: siblings[siblings.indexOf(frame) - 1],
      ArrowRight: siblings[siblings.indexOf(frame) + 1],
      Enter: frame,
      Escape: this.root,
    };
    if (!(event.key in moves) || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    const next = moves[event.key];
    if (!next) return;
    if (!event.key.startsWith("Arrow")) this.chart.zoomTo(next);
    else if (!next.ancestors().includes(this.zoomed)) this.chart.zoomTo(next.parent ?? next);
    this.select(next);
    const top = next.depth * FRAME_HEIGHT;
    const lowest = top + 2 * FRAME_HEIGHT - this.parent.clientHeight;
    this.parent.scrollTop = Math.min(top, Math.max(this.parent.scrollTop, lowest));
  }

  // The library's own search adds up the widths on screen, which a zoom changes.
  search(term) {
    let [frames, weight] = [0, 0];
    this.root.eachBefore(({ data, parent }) => {
      data.matches = Boolean(term && parent) && nameMatches(data.index, term);
      data.isCounted = data.matches || parent?.data.isCounted;
      frames += data.matches;
      if (data.matches && !parent.data.isCounted) weight += data.value;
    });
    byId("flame-found").textContent = term
      ? `${plural(frames, "matching frame")}: ${percent(shareOfTotal(weight))} of the total`
      : "";
    this.recolour();
  }
}
