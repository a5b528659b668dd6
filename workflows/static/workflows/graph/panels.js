// What stands beside the picture: the workflow's form, a step's form, or the choice of a kind of step.

import { h } from "../../kandev/dom.js";
import { connect, disconnect, edgesFrom, nodeOf, titleOf } from "./edits.js";
import { assign, button, folded, labelled, numberField, selectField, textField, tickField } from "./fields.js";
import { kindOf, KINDS } from "./kinds.js";

const OUTCOMES = [[undefined, "Always"], ["outcome=succeeded", "If it succeeded"], ["outcome=failed", "If it failed"], ["outcome=nothing_new", "If it found nothing new"]];
const OWN_CONDITION = "approved=true";

const heading = (text, ...beside) => h("header", {}, h("h2", { tabindex: -1, "data-field": "heading" }, text), beside);
const problems = () => h("ul", { class: "faults", "aria-live": "polite" });
const targets = (graph) => graph.nodes.filter((node) => node.kind !== "trigger").map((node) => [node.id, titleOf(node)]);

export function workflowPanel(form) {
  const { graph, bind } = form;
  return [
    heading("Workflow"),
    h("small", {}, "Pick a step in the picture to change it, or a + to insert one."),
    problems(),
    textField("Name", bind(graph, "name"), { required: true, maxlength: 200 }),
    textField("Description", bind(graph, "description"), { rows: 2 }),
    textField("Goal", bind(graph, "goal"), { rows: 3, hint: "Every teammate in it is shown this." }),
    numberField("Most visits to each step", bind(graph, "max_node_visits"), { min: 0, hint: "In one run. This limits every loop." }),
  ];
}

function conditionFields(edge, bind) {
  const isOwn = !OUTCOMES.some(([value]) => value === edge.condition);
  return [
    selectField("When", bind("condition"), [...OUTCOMES, [isOwn ? edge.condition : OWN_CONDITION, "If a value says so…"]], { redraws: true }),
    isOwn && textField("Condition", { ...bind("condition"), key: `${bind("condition").key}.text` }, { hint: "Such as score>80, or approved=true." }),
  ];
}

function arrow(node, edge, number, form) {
  const bind = (key) => form.bind(edge, key, `arrow.${number}.${key}`);
  const isAnswer = ["human", "condition"].includes(node.kind);
  const isPlain = ["trigger", "wait", "fork", "human", "condition"].includes(node.kind) && !edge.condition;
  const label = {
    ...bind("label"),
    set: (text) => form.change(`arrow.${number}.label`, false, () => {
      if (edge.label && node.default_choice === edge.label) assign(node, "default_choice", text);
      assign(edge, "label", text);
    }),
  };
  const remove = () => form.change(null, true, (graph) => disconnect(graph, edge));
  return h("fieldset", { class: "entries group" }, h("legend", {}, `Arrow ${number}`),
    h("div", { class: "pair" },
      (isAnswer || edge.label) && !edge.freeform && textField(isAnswer ? "Answer" : "Label", label),
      !isPlain && conditionFields(edge, bind),
      selectField("Goes to", bind("to"), targets(form.graph)),
      edge.max_visits && numberField("Most times", bind("max_visits"))),
    node.kind === "human" && tickField("Take this for a typed answer", bind("freeform"), { redraws: true }),
    h("div", { class: "buttons" },
      button("Insert a step", () => form.offerSteps({ from: edge.from, to: edge.to }), { "data-field": `arrow.${number}.insert` }),
      button("Remove the arrow", remove, { class: "danger" })));
}

function connector(node, form) {
  const others = targets(form.graph).filter(([id]) => id !== node.id);
  const target = h("select", { "data-field": "connect" }, h("option", {}, "A new step…"), others.map(([, title]) => h("option", {}, title)));
  const add = () => (target.selectedIndex
    ? form.change(null, true, (graph) => connect(graph, node.id, others[target.selectedIndex - 1][0]))
    : form.offerSteps({ from: node.id }));
  return h("div", { class: "connector" }, labelled("Add an arrow to", target), button("Connect", add, { "data-field": "connect.add" }));
}

export function stepPanel(node, form) {
  const kind = kindOf(node);
  const isEnd = node.kind === "output";
  const isStart = node.kind === "trigger";
  const more = [kind.more?.(node, form), !isEnd && !isStart && numberField("Most visits in one run", form.bind(node, "max_visits"))].flat(2).filter(Boolean);
  const arrows = edgesFrom(form.graph, node.id).map((edge, index) => arrow(node, edge, index + 1, form));
  return [
    heading(kind.label, !isStart && button("Change kind", form.offerKinds), !isStart && button("Remove step", () => form.remove(node.id), { class: "danger" }), button("Done", form.close)),
    problems(),
    textField("Name", form.bind(node, "name"), { placeholder: node.id }),
    kind.fields(node, form),
    more.length > 0 && folded("More", ...more),
    (!isEnd || arrows.length > 0) && h("h3", {}, "What comes next"),
    arrows,
    !isEnd && connector(node, form),
  ];
}

// A button for each kind that fits, and that this person may add.
function offers(form, fits, choose) {
  const isOffered = (kind) => kind.starter && fits(kind) && (kind.starter.isAllowed?.(form.choices) ?? true);
  const offer = (kind) => button([h("strong", {}, kind.label), " ", h("small", {}, kind.starter.about)], () => choose(kind), { class: "offer" });
  return h("div", { class: "offers" }, [...KINDS.values()].filter(isOffered).map(offer));
}

export function newStepPanel(place, form) {
  const [from, to] = [place.from, place.to].map((id) => nodeOf(form.graph, id));
  const insert = ({ name, starter }) => form.insert(place, { ...starter, fields: { kind: name, ...structuredClone(starter.fields) } });
  return [
    heading("New step", button("Cancel", form.close)),
    h("small", {}, to ? `Between “${titleOf(from)}” and “${titleOf(to)}”.` : `After “${titleOf(from)}”.`),
    offers(form, ({ starter }) => !starter.comesWithBranches && !(starter.isLast && to), insert),
  ];
}

export function kindPanel(node, form) {
  const leadsOn = edgesFrom(form.graph, node.id).length > 0;
  return [
    heading("Change kind", button("Cancel", form.close)),
    h("small", {}, `“${titleOf(node)}” keeps its arrows, and what both kinds share.${leadsOn ? " To make it an End, first remove the arrows that leave it." : ""}`),
    offers(form, (kind) => kind !== kindOf(node) && !(kind.starter.isLast && leadsOn), form.changeKind),
  ];
}
