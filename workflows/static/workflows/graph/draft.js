// A graph that is being edited: its source, the same graph as data, and the way back.
// Forms change the data, and the server writes each change into the source. Typing does the reverse.

import { api } from "../../kandev/api.js";
import { debounced } from "../../kandev/dom.js";
import { History, onUndoKeys } from "../history.js";

const TYPING = Symbol("typing in the source");

// Events: "edited" at each change, "replaced" when `graph` is another object, "checked" when
// `report` is of the present draft, and "unchecked", with the refusal as its detail.
export class Draft extends EventTarget {
  graph = null; // null while the source has not been read, or holds no graph
  report = null;
  fileName = "";
  isAhead = false; // the graph has changes that the source lacks
  history = new History();
  #revision = 0;
  #checking = null;
  #checkSoon = debounced(() => this.settle().catch(() => {}), 250);

  constructor(text, workflow) {
    super();
    Object.assign(this, { text, workflow });
  }

  on(type, listener) { this.addEventListener(type, listener); }

  // Changes in a row that have the same key are undone as one.
  change(mutate, key = null) {
    this.history.remember(this.#state, key);
    const result = mutate(this.graph);
    this.isAhead = true;
    this.#edited(key);
    return result;
  }

  write(text, key = null) {
    this.history.remember(this.#state, key);
    Object.assign(this, { text, graph: null, isAhead: false });
    this.#edited(key);
  }

  // `from` is "past" to undo, or "future" to redo.
  travel(from) {
    if (!this.history[from].length) return;
    Object.assign(this, this.history.travel(from, this.#state));
    this.#edited(null);
    this.#emit("replaced");
  }

  async ask(extra) {
    try {
      return await api("POST", "sources/check/", { text: this.text, file_name: this.fileName, workflow: this.workflow, ...extra });
    } catch (refusal) {
      if (!refusal.fields?.workflow) throw refusal;
      this.workflow = undefined; // someone has deleted it, so the draft goes on as a new one
      return this.ask(extra);
    }
  }

  // Resolves to the report, once the source holds every change.
  async settle() {
    while (!this.report) await (this.#checking ??= this.#check().finally(() => (this.#checking = null)));
    return this.report;
  }

  async #check() {
    const revision = this.#revision;
    let report;
    try {
      report = await this.ask(this.isAhead ? { graph: this.graph } : {});
    } catch (refusal) {
      if (revision !== this.#revision) return;
      this.#emit("unchecked", refusal);
      throw refusal;
    }
    if (revision !== this.#revision) return;
    const isNew = !this.graph;
    Object.assign(this, { report, text: report.text ?? this.text, graph: this.graph ?? report.graph, isAhead: false });
    if (isNew) this.#emit("replaced");
    this.#emit("checked");
  }

  get #state() {
    return { text: this.text, graph: this.graph, isAhead: this.isAhead };
  }

  #edited(key) {
    this.#revision++;
    this.report = null;
    this.#emit("edited");
    if (key === null) this.settle().catch(() => {}); // "unchecked" reports a failure
    else this.#checkSoon();
  }

  #emit(type, detail) { this.dispatchEvent(new CustomEvent(type, { detail })); }
}

// Keeps a text area and the draft's source alike.
export function bindSource(draft, area) {
  const show = () => {
    area.readOnly = draft.isAhead; // typing now would lose a form's change
    if (area.value === draft.text) return;
    const { scrollTop } = area;
    Object.assign(area, { value: draft.text, scrollTop });
  };
  area.addEventListener("input", () => draft.write(area.value, TYPING));
  // The browser can undo typing, but not a text that was put there.
  onUndoKeys((from) => draft.travel(from), area, () => draft.history.field === TYPING);
  draft.on("edited", show);
  draft.on("checked", show);
}
