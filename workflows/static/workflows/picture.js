// <graph-picture data-picture="…">: a graph, laid out by dagre and drawn as SVG.

import { h, svg } from "../kandev/dom.js";

const MAX_NODES_UNASKED = 250; // laying out more can take seconds
const SMALLEST_READABLE = 0.8;
const LINE = 16;
const ruler = document.createElement("canvas").getContext("2d");

function widthOf(text, font) {
  ruler.font = `${font} ${getComputedStyle(document.body).fontFamily}`;
  return ruler.measureText(text).width;
}

function wrapped(text, length, most) {
  const words = text.trim().split(/\s+/).flatMap((word) => word.match(new RegExp(`.{1,${length}}`, "gu")) ?? []);
  const lines = [];
  for (const word of words) {
    if (lines.length && lines.at(-1).length + word.length < length) lines.push(`${lines.pop()} ${word}`);
    else lines.push(word);
  }
  return lines.length > most ? [...lines.slice(0, most - 1), `${lines[most - 1]}…`] : lines;
}

// dagre leaves room for an edge from a node to itself, but its points are not a loop.
function loopPoints(node, label, direction) {
  const [along, out, length, depth] = direction === "LR" ? ["x", "y", node.width, node.height] : ["y", "x", node.height, node.width];
  const side = node[out] + depth / 2;
  const far = Math.max(label[out], side + 16);
  return [[1, side], [1, far], [-1, far], [-1, side]].map(([sign, reach]) => ({ [along]: node[along] + sign * length * 0.3, [out]: reach }));
}

function layOut({ nodes, edges }, direction, hasMarks, isEditable) {
  const graph = new dagre.graphlib.Graph({ multigraph: true });
  graph.setGraph({ rankdir: direction, nodesep: 24, ranksep: isEditable ? 26 : 38, edgesep: 14, marginx: 18, marginy: 18 });
  // Key nodes by index, since an author's id may clash with a property of Object.
  const keys = new Map(nodes.map((node, index) => [node.id, `n${index}`]));
  for (const node of nodes) {
    const lines = wrapped(node.title, 22, 2);
    const caption = wrapped(node.caption, 34, 1)[0] ?? "";
    const text = Math.max(...lines.map((line) => widthOf(line, "600 13px")), widthOf(caption, "11px"));
    const height = (lines.length + (hasMarks ? 2 : 1)) * LINE + 14;
    graph.setNode(keys.get(node.id), { lines, caption, height, width: Math.max(hasMarks ? 124 : 84, text + 28) });
  }
  edges.forEach((edge, index) => {
    const lines = wrapped(edge.label, 24, 2);
    const width = Math.max(0, ...lines.map((line) => widthOf(line, "11px")));
    const room = isEditable && !edge.is_jump ? 20 : 0; // for a button below the label
    const label = { lines, room, width: Math.max(width, room), height: lines.length * 13 + room, labelpos: "c", weight: edge.is_jump ? 1 : 3 };
    graph.setEdge(keys.get(edge.from), keys.get(edge.to), label, `e${index}`);
  });
  dagre.layout(graph);
  for (const edge of graph.edges().filter(({ v, w }) => v === w)) {
    graph.edge(edge).points = loopPoints(graph.node(edge.v), graph.edge(edge), direction);
  }
  return {
    ...graph.graph(),
    nodes: nodes.map((node) => graph.node(keys.get(node.id))),
    edges: edges.map((edge, index) => graph.edge(keys.get(edge.from), keys.get(edge.to), `e${index}`)),
  };
}

function drawNode(node, { x, y, width, height, lines, caption }) {
  const rows = [...lines.map((line) => [line]), [caption, "kind"], ...(node.mark ? [[node.mark, "mark"]] : [])];
  const top = y - (rows.length * LINE) / 2 + 12;
  const rx = ["trigger", "output"].includes(node.kind) ? 20 : 7;
  return svg("g", { class: `node ${node.kind} ${node.tone}`, "data-node": node.id },
    svg("title", {}, node.title === node.id ? node.id : `${node.title} (${node.id})`),
    svg("rect", { x: x - width / 2, y: y - height / 2, width, height, rx }),
    rows.map(([text, style], row) => svg("text", { x, y: top + row * LINE, class: style }, text)));
}

function drawEdge(edge, { points, lines, room, x, y }) {
  const [before, end] = points.slice(-2);
  const bends = points.slice(1, -1).map((point, index) => {
    const next = points[index + 2];
    const to = next === end ? end : { x: (point.x + next.x) / 2, y: (point.y + next.y) / 2 };
    return `Q${point.x},${point.y} ${to.x},${to.y}`;
  });
  const angle = (Math.atan2(end.y - before.y, end.x - before.x) * 180) / Math.PI;
  return svg("g", { class: `way ${edge.tone} ${edge.is_jump ? "jump" : ""}` },
    edge.label && svg("title", {}, edge.label),
    svg("path", { d: `M${points[0].x},${points[0].y} ${bends.join(" ")} L${end.x},${end.y}` }),
    svg("polygon", { points: "1,0 -8,-4 -8,4", transform: `translate(${end.x} ${end.y}) rotate(${angle})` }),
    lines.map((line, row) => svg("text", { x, y: y + (row - lines.length / 2) * 13 + 10 - room / 2 }, line)));
}

function inWords({ nodes, edges }) {
  const titles = new Map(nodes.map((node) => [node.id, node.title]));
  const ways = edges.slice(0, 40).map((edge) =>
    `${titles.get(edge.from)} to ${titles.get(edge.to)}${edge.label && ` (${edge.label})`}`);
  return `A graph of ${nodes.length} nodes: ${ways.join("; ")}`;
}

class GraphPicture extends HTMLElement {
  static observedAttributes = ["data-picture"];

  attributeChangedCallback(_, before, now) {
    if (before !== now) this.draw();
  }

  draw() {
    const picture = JSON.parse(this.dataset.picture || "null");
    if (!picture?.nodes.length) return this.replaceChildren(h("p", { class: "muted" }, "Nothing to draw yet."));
    if (!this.isWanted && picture.nodes.length + picture.edges.length / 3 > MAX_NODES_UNASKED) {
      const onclick = () => (this.isWanted = true) && this.draw();
      return this.replaceChildren(h("p", {}, h("button", { onclick }, `Draw all ${picture.nodes.length} nodes`)));
    }
    try {
      this.layout = this.layoutOf(picture);
    } catch {
      return this.replaceChildren(h("p", { class: "muted" }, "This graph could not be laid out."));
    }
    const { width, height, nodes, edges } = this.layout;
    this.drawing = svg("svg", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": inWords(picture) },
      picture.edges.map((edge, index) => drawEdge(edge, edges[index])),
      picture.nodes.map((node, index) => drawNode(node, nodes[index])));
    const isFirst = !this.viewport?.isConnected;
    if (isFirst) this.frame();
    this.viewport.replaceChildren(this.drawing);
    this.zoom(this.chosenScale);
    if (isFirst) this.show(picture.nodes.find((node) => ["working", "waiting"].includes(node.tone)) ?? picture.nodes[0]);
    this.dispatchEvent(new Event("drawn"));
  }

  // Reuses the layout if only marks and colours changed, so that nothing moves during a run.
  layoutOf(picture) {
    const hasMarks = picture.is_run || picture.nodes.some((node) => node.mark);
    const shape = JSON.stringify([hasMarks, picture], (key, value) => (key === "tone" || key === "mark" ? undefined : value));
    if (shape === this.shape) return this.layout;
    const isEditable = "editable" in this.dataset;
    const across = picture.nodes.length <= 12 && layOut(picture, "LR", hasMarks, isEditable);
    const fits = across && across.width * SMALLEST_READABLE <= this.clientWidth;
    const layout = fits ? across : layOut(picture, "TB", hasMarks, isEditable);
    this.shape = shape;
    return layout;
  }

  frame() {
    this.viewport = h("div", { class: "scroll", tabindex: 0, role: "group", "aria-label": "Picture of the workflow" });
    const button = (text, label, scale) => h("button", { type: "button", "aria-label": label, onclick: () => this.zoom(scale()) }, text);
    this.controls = h("div", { class: "row zoom" },
      button("−", "Zoom out", () => this.scale / 1.3),
      button("+", "Zoom in", () => this.scale * 1.3),
      button("Fit", "Fit the whole graph", () =>
        Math.min(this.viewport.clientWidth / this.layout.width, this.viewport.clientHeight / this.layout.height, 1)));
    this.replaceChildren(this.viewport, this.controls);
  }

  zoom(scale) {
    const { viewport, layout } = this;
    this.chosenScale = scale;
    this.scale = scale ?? Math.min(1, Math.max(SMALLEST_READABLE, (this.clientWidth - 18) / layout.width));
    this.drawing.setAttribute("width", Math.floor(layout.width * this.scale));
    this.drawing.setAttribute("height", Math.floor(layout.height * this.scale));
    const isWhole = viewport.scrollWidth <= viewport.clientWidth && viewport.scrollHeight <= viewport.clientHeight;
    this.controls.hidden = isWhole && scale === undefined;
  }

  boxOf(id) {
    return [...this.querySelectorAll("[data-node]")].find((each) => each.dataset.node === id)?.getBoundingClientRect();
  }

  // Scrolls to a node only if it is out of view.
  reveal(id) {
    const [node, frame] = [this.boxOf(id), this.getBoundingClientRect()];
    if (node && (node.top < frame.top || node.bottom > frame.bottom || node.left < frame.left || node.right > frame.right)) this.show({ id });
  }

  show({ id }) {
    const node = this.boxOf(id);
    if (!node) return;
    const frame = this.viewport.getBoundingClientRect();
    this.viewport.scrollBy(node.x + node.width / 2 - frame.x - frame.width / 2, node.y - frame.y - frame.height / 2);
  }
}

customElements.define("graph-picture", GraphPicture);
