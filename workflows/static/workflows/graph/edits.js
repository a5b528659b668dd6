// Changes to a graph's shape. Each works on the JSON form, in place.

export const nodeOf = (graph, id) => graph.nodes.find((node) => node.id === id);
export const titleOf = (node) => node.name || node.id;
export const edgesFrom = (graph, id) => graph.edges.filter((edge) => edge.from === id);

// The edge that a run takes when all goes well.
export function mainEdge(graph, id) {
  const onward = edgesFrom(graph, id).filter((edge) => edge.to !== id);
  return onward.find((edge) => /=\s*succe/.test(edge.condition ?? "")) ?? onward.find((edge) => !edge.condition && !edge.freeform) ?? onward[0];
}

function addNode(graph, after, stem, fields) {
  let [id, number] = [stem, 1];
  while (nodeOf(graph, id)) id = `${stem}_${++number}`;
  const node = { id, ...fields, name: number > 1 ? `${fields.name} ${number}` : fields.name };
  graph.nodes.splice(graph.nodes.findIndex((each) => each.id === after) + 1, 0, node);
  return id;
}

// Adds a step after `from`, and returns its id. With `to`, it goes on the way between the two.
// `starter` has its `id` and `fields`, and the labels of its `exits` if it has two.
export function insertStep(graph, { from, to }, starter) {
  const id = addNode(graph, from, starter.id, starter.fields);
  if (to === undefined) connect(graph, from, id);
  for (const edge of edgesFrom(graph, from)) if (edge.to === to) edge.to = id;
  const last = starter.fields.kind === "fork" ? addBranches(graph, id) : id;
  const [onward, aside] = starter.exits ?? [];
  if (to !== undefined) graph.edges.push({ from: last, to, ...(onward && { label: onward }) });
  if (aside) addStop(graph, id, aside);
  return id;
}

const addStop = (graph, from, label) => graph.edges.push({ from, to: addNode(graph, from, "stop", { kind: "output", name: "Stop" }), label });

// Makes a step of the kind `before` one of `kind`. `attributes` lists those that each kind uses.
// It keeps its id, its arrows, what both kinds use, and what no kind does.
export function changeKind(graph, node, before, kind, attributes) {
  const { name, ...fields } = structuredClone(kind.starter.fields);
  const used = new Set(["shape", ...Object.values(attributes).flat()]);
  // How long a person is waited for is not how long work may take.
  const isShared = (key) => attributes[before.name]?.includes(key) && attributes[kind.name].includes(key) && !(key === "timeout" && [before.name, kind.name].includes("human"));
  for (const key of Object.keys(node)) if (used.has(key) && !isShared(key)) delete node[key];
  for (const [key, value] of Object.entries(fields)) if (!isShared(key)) node[key] = value;
  if (node.name && node.name === before.starter?.fields.name) node.name = name;
  node.kind = kind.name;

  const edges = edgesFrom(graph, node.id);
  const [exits, earlier] = [kind.starter.exits, before.starter?.exits ?? []];
  for (const edge of edges) {
    delete edge.freeform;
    if (exits && earlier.includes(edge.label)) edge.label = exits[earlier.indexOf(edge.label)];
  }
  // A step that chooses needs two ways.
  if (exits && edges.length === 1 && !edges[0].label && !edges[0].condition) {
    edges[0].label = exits[0];
    addStop(graph, node.id, exits[1]);
  }
}

function addBranches(graph, fork) {
  const first = addNode(graph, fork, "branch", { kind: "agent", name: "Branch" });
  const second = addNode(graph, first, "branch", { kind: "agent", name: "Branch" });
  const join = addNode(graph, second, "join", { kind: "join", name: "Join" });
  for (const id of [first, second]) graph.edges.push({ from: fork, to: id }, { from: id, to: join });
  return join;
}

// Whether an edge into a step that goes should lead on to `next`.
function shouldBridge(graph, edge, next) {
  if (next === undefined || next === edge.from) return false;
  const siblings = edgesFrom(graph, edge.from);
  const isEmptiedBranch = nodeOf(graph, edge.from)?.kind === "fork" && nodeOf(graph, next)?.kind === "join";
  if (isEmptiedBranch) return siblings.length === 1;
  return !siblings.some((other) => other.to === next && other.label === edge.label && other.condition === edge.condition);
}

// Removes a step and closes the gap. An ending that delivers nothing, and that only it led to, goes too.
export function removeStep(graph, id) {
  const next = mainEdge(graph, id)?.to;
  const targets = new Set(edgesFrom(graph, id).map((edge) => edge.to));
  for (const edge of graph.edges) if (edge.to === id && shouldBridge(graph, edge, next)) edge.to = next;
  graph.edges = graph.edges.filter((edge) => edge.from !== id && edge.to !== id);
  const isLeftOver = (node) => targets.has(node.id) && node.kind === "output" && !node.destination
    && !graph.edges.some((edge) => edge.to === node.id);
  graph.nodes = graph.nodes.filter((node) => node.id !== id && !isLeftOver(node));
  for (const holder of [graph, ...graph.nodes]) {
    for (const key of ["retry_target", "fallback_retry_target"]) if (holder[key] === id) delete holder[key];
  }
}

// A second plain edge would never be taken, so it gets the label or condition that is most likely meant.
export function connect(graph, from, to) {
  const { kind } = nodeOf(graph, from);
  const others = edgesFrom(graph, from);
  const edge = { from, to };
  if (kind === "human") edge.label = titleOf(nodeOf(graph, to));
  else if (kind === "condition") edge.label = others.some((other) => other.label === "yes") ? "no" : "yes";
  else if (!["fork", "trigger", "wait"].includes(kind) && others.some((other) => !other.condition)) edge.condition = "outcome=failed";
  graph.edges.push(edge);
}

export function disconnect(graph, edge) {
  graph.edges = graph.edges.filter((each) => each !== edge);
}
