// Editing a graph by forms: ties the picture and the panel beside it to a draft.
// The console and the admin both use it, with the markup of _graph_forms.html.

import { h } from "../../kandev/dom.js";
import { problemInWords } from "../../kandev/wording.js";
import { onUndoKeys } from "../history.js";
import { Canvas } from "./canvas.js";
import { changeKind, connect, insertStep, mainEdge, nodeOf, removeStep, titleOf } from "./edits.js";
import { assign } from "./fields.js";
import { kindOf } from "./kinds.js";
import { kindPanel, newStepPanel, stepPanel, workflowPanel } from "./panels.js";

const $ = (id) => document.getElementById(id);

export class GraphForms extends EventTarget {
  picked = null; // a step's id, or null for the workflow
  #place = null; // where a new step is being chosen for
  #isChoosingKind = false; // for the picked step
  #memory = {}; // what the open form remembers that is not in the graph
  #panel = $("graph-panel");
  #choices = JSON.parse($("graph-choices").textContent);

  constructor(draft) {
    super();
    this.draft = draft;
    // The picture can be a moment behind the draft, so each step that it names is looked up.
    const known = (action) => (...ids) => draft.graph && ids.every((id) => nodeOf(draft.graph, id)) && action(...ids);
    this.canvas = new Canvas($("picture"), {
      pick: known((id) => this.pick(id)),
      insert: known((from, to) => this.#offerSteps({ from, to })),
      insertAfter: known((from) => nodeOf(draft.graph, from).kind !== "output" && this.#offerSteps({ from, to: mainEdge(draft.graph, from)?.to })),
      remove: known((id) => this.#remove(id)),
      connect: known((from, to) => this.#connect(from, to)),
    });
    draft.on("edited", () => this.#onEdited());
    draft.on("replaced", () => this.#draw());
    draft.on("checked", () => this.#onChecked());
    $("undo").addEventListener("click", () => this.#travel("past"));
    $("redo").addEventListener("click", () => this.#travel("future"));
    $("graph-step").addEventListener("change", ({ target }) => this.pick(target.value || null, { focus: false }));
    this.#panel.addEventListener("keydown", (event) => this.#onKey(event));
    onUndoKeys((from) => this.#travel(from));
  }

  pick(id, { focus = true } = {}) {
    [this.picked, this.#place, this.#isChoosingKind, this.#memory] = [id, null, false, {}];
    this.#draw({ isNew: true });
    if (id !== null) $("picture").reveal(id);
    if (focus) this.#focusPanel();
    this.dispatchEvent(new Event("picked"));
  }

  // False, with the browser's own message at the field, if something typed is not in the draft.
  reportValidity() {
    const field = this.#panel.querySelector(":is(input, textarea):invalid");
    field?.closest("details")?.setAttribute("open", "");
    return field?.reportValidity() ?? true;
  }

  get #form() {
    const change = (key, redraws, mutate) => {
      this.draft.change(mutate, key && `${this.picked}/${key}`);
      if (redraws) this.#draw();
    };
    return {
      graph: this.draft.graph,
      workflow: this.draft.workflow,
      choices: this.#choices,
      memory: this.#memory,
      change,
      bind: (holder, name, key = name) => ({ key, get: () => holder[name], set: (value, redraws, undoKey = key) => change(undoKey, redraws, () => assign(holder, name, value)) }),
      offerSteps: (place) => this.#offerSteps(place),
      insert: (place, starter) => this.#insert(place, starter),
      offerKinds: () => this.#offerKinds(),
      changeKind: (kind) => this.#changeKind(kind),
      remove: (id) => this.#remove(id),
      close: () => this.#close(),
    };
  }

  #offerSteps(place) {
    this.#place = place;
    this.#draw({ isNew: true });
    this.#focusPanel();
  }

  #insert(place, starter) {
    const id = this.draft.change((graph) => insertStep(graph, place, starter));
    this.pick(id);
    this.#say(`Added “${titleOf(nodeOf(this.draft.graph, id))}”.`);
  }

  #offerKinds() {
    this.#isChoosingKind = true;
    this.#offerSteps(null);
  }

  #changeKind(kind) {
    const node = nodeOf(this.draft.graph, this.picked);
    const [title, before] = [titleOf(node), kindOf(node)];
    this.draft.change((graph) => changeKind(graph, node, before, kind, this.#choices.attributes));
    this.pick(node.id);
    this.#say(`Changed “${title}” from ${before.label} to ${kind.label}. Undo brings back all that it had.`);
  }

  #connect(from, to) {
    if (nodeOf(this.draft.graph, to).kind === "trigger") return this.#say("Nothing can lead to the start.");
    this.draft.change((graph) => connect(graph, from, to));
    this.pick(from, { focus: false });
  }

  #remove(id) {
    const node = nodeOf(this.draft.graph, id);
    if (node.kind === "trigger") return this.#say("The start cannot be removed.");
    const before = this.draft.graph.edges.find((edge) => edge.to === id)?.from;
    this.draft.change((graph) => removeStep(graph, id));
    this.#leave(before);
    this.#say(`Removed “${titleOf(node)}”. Undo brings it back.`);
  }

  #close() {
    if (this.#isChoosingKind && !this.#place) this.pick(this.picked);
    else this.#leave(this.#place?.from ?? this.picked);
  }

  #leave(id) {
    this.pick(null, { focus: false });
    if (!this.canvas.focus(id)) $("graph-step").focus();
    $("picture").scrollIntoView({ block: "nearest" }); // on a phone it is above the form
  }

  #travel(from) {
    this.#memory = {};
    this.draft.travel(from);
  }

  #onKey(event) {
    if (event.key === "Escape") this.#close();
    if (event.key === "Enter" && event.target.matches("input")) event.preventDefault(); // in the admin it would save
  }

  #onEdited() {
    // Not `disabled`, which would drop the focus from the button that was just pressed.
    $("undo").ariaDisabled = !this.draft.history.past.length;
    $("redo").ariaDisabled = !this.draft.history.future.length;
    this.#panel.inert = !this.draft.graph; // until the typed source has been read
    this.#say("");
  }

  #onChecked() {
    const { picture, is_rewritten } = this.draft.report;
    if (picture) this.canvas.draw(picture); // the last one stays while the source cannot be read
    if (is_rewritten) this.#say("The source had to be laid out afresh. Any comments are now at its top.");
    this.#listSteps();
    this.#showProblems();
  }

  // Draws the panel again. Unless it is a new one, its focus and open folds stay.
  #draw({ isNew = false } = {}) {
    const { graph, report } = this.draft;
    const panel = this.#panel;
    if (!graph && !report) return;
    const hadFocus = panel.contains(document.activeElement);
    const field = document.activeElement?.dataset.field;
    const open = isNew ? [] : [...panel.querySelectorAll("details[open]")].map((each) => each.dataset.fold);
    panel.inert = false;
    panel.replaceChildren(h("div", { class: "entries" }, [this.#content()].flat(4).filter(Boolean)));
    for (const fold of panel.querySelectorAll("details")) fold.open = open.includes(fold.dataset.fold);
    if (isNew) panel.scrollTop = 0;
    else if (hadFocus) ([...panel.querySelectorAll("[data-field]")].find((each) => each.dataset.field === field) ?? panel.querySelector("h2"))?.focus();
    this.canvas.mark(this.picked);
    this.#listSteps();
    this.#showProblems();
  }

  #content() {
    const { graph, report } = this.draft;
    if (!graph) return h("p", {}, report.kind === "pipeline" ? "This is a board, and these forms edit graphs." : "The source has a fault that these forms cannot mend. Mend it there, or undo.");
    if (!nodeOf(graph, this.picked)) this.picked = null;
    if (this.#place && !nodeOf(graph, this.#place.from)) this.#place = null;
    if (this.#place) return newStepPanel(this.#place, this.#form);
    if (this.picked === null) return workflowPanel(this.#form);
    return (this.#isChoosingKind ? kindPanel : stepPanel)(nodeOf(graph, this.picked), this.#form);
  }

  #focusPanel() {
    this.#panel.querySelector("h2")?.focus({ preventScroll: true });
    this.#panel.scrollIntoView({ block: "nearest" });
  }

  #listSteps() {
    const steps = (this.draft.graph?.nodes ?? []).map((node) => h("option", { value: node.id, selected: node.id === this.picked }, titleOf(node)));
    $("graph-step").replaceChildren(h("option", { value: "" }, "The whole workflow"), ...steps);
  }

  #showProblems() {
    const { report, graph } = this.draft;
    const list = this.#panel.querySelector(".faults");
    if (!report || !list) return;
    const texts = report.problems.filter((problem) => problem.node_id === this.picked).slice(0, 5).map((problem) => problemInWords(problem, graph));
    if (texts.join("") !== list.textContent) list.replaceChildren(...texts.map((text) => h("li", {}, text)));
  }

  #say(text) {
    $("graph-said").textContent = text;
  }
}
