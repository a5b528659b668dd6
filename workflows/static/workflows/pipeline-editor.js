// Edits a draft that only Save persists. The guard checks a structural edit before it is applied.

import { api } from "../kandev/api.js";
import { confirmCycles, renderDiagnostics, tell, withConfirmation } from "../kandev/dialogs.js";
import { counted, debounced, h } from "../kandev/dom.js";
import { problemInWords } from "../kandev/wording.js";
import { askWhereCardsGo, homelessIn } from "./card-moves.js";
import { $, markDirty, offerToCreate, showCeiling, showChecked, showError, showRefusal, showUnchecked } from "./editing.js";
import { History, onUndoKeys } from "./history.js";
import * as edits from "./pipeline-edits.js";
import { stepPanel } from "./pipeline-steps.js";

const MAX_STEPS_UNFOLDED = 8;
const { workflow: workflowId, teammates, starter } = $("editor").dataset;
const editor = { draft: null, teammates: JSON.parse(teammates), unfolded: new Set(), write, propose };
let stored = null; // the last saved form; null for a pipeline that does not exist yet
let analysis = null; // of the draft, against what is stored
let savedDraft = null; // as JSON
let isRefused = false; // whether the error on show is about a draft that an edit may mend
const confirmed = new Set();
const history = new History();
const undo = h("button", { id: "undo", disabled: true, onclick: () => travel("past") }, "Undo");
const redo = h("button", { id: "redo", disabled: true, onclick: () => travel("future") }, "Redo");
const attention = h("button", { id: "attention", class: "danger", hidden: true, onclick: showObstacle });

const analyse = ({ steps }, baseline) => api("POST", "workflows/analyze/", { steps, baseline: baseline?.steps });
const identities = (diagnostics) => diagnostics.map((each) => each.identity);
const isBlocking = (diagnostic) => diagnostic.severity === "blocking";

// Queue edits, so that each is checked with all the earlier ones applied.
let queue = Promise.resolve();
function inTurn(task) {
  const mine = (queue = queue.then(task).finally(() => queue === mine && ($("editor").ariaBusy = "false")));
  $("editor").ariaBusy = "true";
}

function drawSteps() {
  const focused = document.activeElement;
  const { selectionStart, selectionEnd } = focused;
  $("steps").replaceChildren(...editor.draft.steps.map((step, index) => stepPanel(step, index, editor)));
  if (focused.isConnected) return;
  const twin = [...$("steps").querySelectorAll("[data-field]")].find((each) => each.dataset.field === focused.dataset.field);
  (twin && !twin.disabled ? twin : $("add-step")).focus({ preventScroll: true });
  if (twin && selectionStart != null) twin.setSelectionRange(selectionStart, selectionEnd);
}

async function showAnalysis() {
  const affected = new Set(analysis.diagnostics.flatMap((each) => each.affected_step_ids));
  for (const panel of $("steps").children) {
    const { id, name } = edits.stepOf(editor.draft, panel.dataset.step);
    panel.ariaLabel = panel.querySelector("[data-name]").textContent = name;
    panel.classList.toggle("affected", affected.has(id));
    panel.querySelector("[data-mark]").hidden = !affected.has(id);
  }
  const wasBlocked = $("save").disabled;
  const isBlocked = !stored && analysis.introduced.some(isBlocking);
  $("save").disabled = isBlocked;
  showRemarks(analysis, isBlocked);
  showCeiling(analysis.ceiling);
  $("diagnostics").replaceChildren(await renderDiagnostics(analysis.diagnostics, { cures: true }));
  if (isBlocked && !wasBlocked) showObstacle();
}

// Lists the remarks, puts each problem at its field too, and counts them in the bar, which stays in view.
function showRemarks({ problems, notices = [] }, isBlocked = false) {
  const remarks = [...problems.map((each) => [each, "error"]), ...notices.map((each) => [each, ""])];
  $("findings").replaceChildren(...remarks.map(([remark, tone]) =>
    h("li", {}, h("span", { class: `badge ${tone}` }, tone ? "Problem" : "Notice"), " ", problemInWords(remark, editor.draft))));
  $("findings").hidden = !remarks.length;
  $("steps").querySelectorAll(".fault").forEach((note) => note.remove());
  const fields = new Map([...$("steps").querySelectorAll("[data-field]")].map((each) => [each.dataset.field, each]));
  for (const problem of problems) {
    const field = fields.get(`${problem.node_id} ${problem.field?.split(".").at(-1)}`);
    (field?.closest(".fields") ?? field?.closest("label"))?.after(h("p", { class: "note error fault" }, problemInWords(problem, editor.draft)));
  }
  attention.textContent = isBlocked ? "Blocked: see why" : counted(problems.length, "problem");
  attention.hidden = !isBlocked && !problems.length;
}

function showObstacle() {
  const obstacle = $("save").disabled ? $("diagnostics") : $("findings");
  obstacle.focus({ preventScroll: true });
  scrollBy(0, obstacle.getBoundingClientRect().top - bar.offsetHeight - 8);
}

async function review() {
  try {
    analysis = await analyse(editor.draft, stored);
    await showAnalysis();
    showChecked();
  } catch (refusal) {
    if (refusal.code !== "workflow_invalid") return showUnchecked("This draft has not been checked for cycles.", refusal);
    showCeiling(undefined);
    showRemarks(refusal);
  }
}

const reviewSoon = debounced(() => inTurn(review), 400);

function showEdited() {
  markDirty(JSON.stringify(editor.draft) !== savedDraft);
  undo.disabled = !history.past.length;
  redo.disabled = !history.future.length;
  if (isRefused) showError("");
  isRefused = false;
}

function write(change, field) {
  history.remember(editor.draft, field);
  change();
  showEdited();
  reviewSoon();
}

// The cycles that this edit adds: those that neither the stored pipeline nor the draft has.
async function addedBy(candidate, { introduced }) {
  if (!introduced.length) return [];
  const steps = new Set(introduced.map((each) => each.step_id));
  const overDraft = (await analyse(candidate, editor.draft)).introduced.filter((each) => steps.has(each.step_id));
  return introduced.some(isBlocking) ? introduced.filter(isBlocking) : overDraft;
}

let chosenCure = null;

// `record` puts the draft into the history, just before the edit is made.
async function judge(edit, record) {
  const candidate = structuredClone(editor.draft);
  edit(candidate);
  const found = await analyse(candidate, stored);
  // A new pipeline's cycles are confirmed once, when it is created.
  const added = stored ? await addedBy(candidate, found) : [];
  chosenCure = null;
  if (added.length && !(await confirmCycles(added, "Apply anyway", { cures: true }))) {
    const cure = chosenCure;
    return cure && judge((pipeline) => [edit(pipeline), edits.cure(pipeline, cure)], record);
  }
  record(editor.draft);
  edit(editor.draft); // not the candidate, which lacks what was typed meanwhile
  if (stored) identities(found.introduced).forEach((identity) => confirmed.add(identity));
  analysis = found;
  showEdited();
}

async function attempt(edit, record = (draft) => history.remember(draft)) {
  try {
    showError("");
    await judge(edit, record).finally(drawSteps);
    await showAnalysis();
  } catch (refusal) {
    showCeiling(undefined);
    showError(`That edit could not be checked for cycles, so it was not made. ${refusal.message}`);
    isRefused = true;
  }
}

function propose(edit) {
  inTurn(() => attempt(edit));
}

const isMalformed = (draft) => analyse(draft, stored).then(() => false, (refusal) => refusal.code === "workflow_invalid");

// Undo and Redo pass the guard too, since a save may have removed a cycle that they bring back.
function travel(from) {
  inTurn(async () => {
    const wanted = history[from].at(-1);
    if (!wanted) return;
    const edit = (pipeline) => edits.replaceWith(pipeline, wanted);
    const record = (draft) => history.travel(from, draft);
    if (await isMalformed(wanted)) {
      // It was half typed, so it has no cycles to judge, and cannot be saved.
      record(editor.draft);
      edit(editor.draft);
      showEdited();
      drawSteps();
      await review();
    } else {
      await attempt(edit, record);
    }
    showHeading();
  });
}

function showHeading() {
  for (const input of $("form").querySelectorAll("[data-writes]")) input.value = editor.draft[input.dataset.writes] ?? "";
}

async function create() {
  const { introduced } = await analyse(editor.draft, null);
  if (introduced.length && !(await confirmCycles(introduced, "Create anyway"))) return;
  const created = await api("POST", "workflows/", { ...editor.draft, confirm: identities(introduced) });
  markDirty(false);
  $("save").disabled = true;
  stored = created;
  location.assign(`/workflows/${created.id}/`);
}

async function revise(options) {
  const sent = JSON.stringify(editor.draft);
  if (sent === savedDraft && !options.version) return tell(`Saved as version ${stored.version}. You have changed nothing since.`, "success");
  const put = (confirm) => api("PUT", `workflows/${workflowId}/`, { ...JSON.parse(sent), version: stored.version, ...options, confirm });
  const saved = await withConfirmation(put, "Apply anyway", [...confirmed]);
  if (!saved) return;
  stored = saved;
  confirmed.clear();
  savedDraft = sent;
  showEdited();
  tell(`Saved as version ${saved.version}.`, "success");
  await review();
}

async function save(options = {}) {
  showError("");
  try {
    await (workflowId ? revise(options) : stored || create());
  } catch (refusal) {
    if (refusal.code === "not_found") return offerToCreate("board", () => inTurn(() => create().catch(showRefusal)));
    const homeless = homelessIn(refusal);
    const chosen = homeless.length && (await askWhereCardsGo(homeless, stored.steps, editor.draft.steps, "Move them and save"));
    if (chosen) return save({ ...options, move_cards: { ...options.move_cards, ...chosen } });
    isRefused = refusal.code !== "version_conflict";
    showRefusal(refusal, workflowId, (version) => inTurn(() => save({ version })));
  }
}

function newStepId() {
  const taken = new Set([...editor.draft.steps, ...(stored?.steps ?? [])].map((step) => step.id));
  let number = editor.draft.steps.length + 1;
  while (taken.has(`step-${number}`)) number += 1;
  return `step-${number}`;
}

async function load() {
  try {
    stored = workflowId ? await api("GET", `workflows/${workflowId}/`) : null;
  } catch (refusal) {
    return showUnchecked("The steps could not be loaded, so nothing is known of their cycles.", refusal);
  }
  editor.draft = structuredClone(stored) ?? JSON.parse(starter);
  if (editor.draft.steps.length <= MAX_STEPS_UNFOLDED) editor.draft.steps.forEach(({ id }) => editor.unfolded.add(`${id} panel`));
  for (const input of $("form").querySelectorAll("[data-writes]")) {
    input.addEventListener("input", () => write(() => (editor.draft[input.dataset.writes] = input.value), input.dataset.writes));
  }
  savedDraft = JSON.stringify(editor.draft);
  showHeading();
  $("form").hidden = $("save").disabled = false;
  drawSteps();
  await review();
}

const bar = $("save").parentElement;
bar.append(h("div", { class: "row" }, attention, undo, redo, $("save")));
$("save").addEventListener("click", ({ detail }) => detail > 1 || inTurn(save));
onUndoKeys(travel);
$("add-step").addEventListener("click", ({ detail }) =>
  detail > 1 || propose((pipeline) => {
    const id = newStepId();
    editor.unfolded.add(`${id} panel`);
    edits.addStep(pipeline, id);
  }));
$("steps").addEventListener("toggle", ({ target }) => editor.unfolded[target.open ? "add" : "delete"](target.dataset.field), true);
document.addEventListener("click", ({ target }) => {
  const button = target.closest("[data-cure]");
  if (!button) return;
  const cure = { ...button.dataset };
  const dialog = button.closest("dialog");
  if (!dialog) return propose((pipeline) => edits.cure(pipeline, cure));
  chosenCure = cure;
  dialog.close("");
});

inTurn(load);
