// The console's graph editor: forms beside a picture, with the source one click away.

import { api } from "../kandev/api.js";
import { ask, renderDiagnostics, tell, withConfirmation } from "../kandev/dialogs.js";
import { h } from "../kandev/dom.js";
import { problemInWords } from "../kandev/wording.js";
import { $, markDirty, offerToCreate, showCeiling, showChecked, showError, showRefusal, showUnchecked } from "./editing.js";
import { onFile } from "./files.js";
import { bindSource, Draft } from "./graph/draft.js";
import { GraphForms } from "./graph/forms.js";

const MAX_FINDINGS = 100;
const SOURCE_IS_WANTED = "graph-editor-shows-source";
const source = $("source");
const workflow = $("editor").dataset.workflow || undefined;
const draft = new Draft(source.value, workflow);
const forms = new GraphForms(draft);
let version = Number($("editor").dataset.version) || undefined;
let savedText = workflow ? draft.text : null;
let hasSaved = false;
let savedKind = "graph";
let refusedText = null; // the text that the refusal on show is about
let findings = [];
let nodeLines = new Map();

const showDirty = () => markDirty(draft.isAhead || draft.text !== savedText);

function showSource(isShown) {
  $("source-frame").hidden = !isShown;
  $("show-source").ariaExpanded = isShown;
  $("show-source").textContent = isShown ? "Hide source" : "Show source";
  for (const line of $("findings").querySelectorAll(".line")) line.hidden = !isShown;
}

function drawGutter() {
  const marks = new Map(findings.toReversed().filter((each) => each.tone).map((each) => [each.line, each]));
  const count = source.value.split("\n").length;
  const parts = [[]];
  for (let line = 1; line <= count; line++) {
    if (!marks.has(line)) parts.at(-1).push(line);
    else parts.push(h("mark", { class: marks.get(line).tone, title: marks.get(line).message }, String(line)), []);
  }
  $("gutter").replaceChildren(...parts.map((part) => (Array.isArray(part) ? h("span", {}, part.join("\n")) : part)));
  $("gutter").scrollTop = source.scrollTop;
}

function scrollToLine(line) {
  if (line) source.scrollTop = (line - 3) * parseFloat(getComputedStyle(source).lineHeight);
}

function goToLine(line) {
  const lines = source.value.split("\n");
  const start = lines.slice(0, line - 1).reduce((length, text) => length + text.length + 1, 0);
  showSource(true);
  source.focus();
  source.setSelectionRange(start, start + (lines[line - 1]?.length ?? 0));
  scrollToLine(line);
}

// A finding leads to its line if the source is open, or if no form can mend it. Else to its form.
function findingItem(finding) {
  const { tone, line, node_id } = finding;
  const onclick = () => {
    const isInSource = line && !($("source-frame").hidden && draft.graph);
    forms.pick(node_id, { focus: !isInSource });
    if (isInSource) goToLine(line);
  };
  return h("li", {}, h("button", { class: "finding", onclick },
    h("span", { class: `badge ${tone}` }, tone ? "Problem" : "Notice"), " ",
    line && h("span", { class: "line", hidden: $("source-frame").hidden }, `Line ${line}: `), problemInWords(finding, draft.graph)));
}

function show(report) {
  nodeLines = new Map(Object.entries(report.lines));
  const listed = [...report.problems.map((each) => ({ ...each, tone: "error" })), ...report.notices.map((each) => ({ ...each, tone: "" }))];
  const loops = report.diagnostics.map((each) => ({ tone: each.severity, line: nodeLines.get(each.step_id), message: "A loop with no limit starts here." }));
  findings = [...listed, ...loops];
  $("findings").replaceChildren(...listed.slice(0, MAX_FINDINGS).map(findingItem));
  $("findings").hidden = !listed.length;
  $("limit").hidden = !(report.kind === "graph" && report.diagnostics.length);
  const canBeAdded = ({ code, field }) => ["unknown_teammate", "unknown_channel"].includes(code) && !field?.includes(".args.");
  $("missing").hidden = Boolean(workflow) || !report.problems.some(canBeAdded);
  showCeiling(report.kind && !report.problems.length ? report.ceiling : undefined, report.ceiling_a_month, report.writes);
  drawGutter();
}

async function checked() {
  const { report } = draft;
  showChecked();
  if (refusedText !== null && refusedText !== draft.text) {
    refusedText = null;
    showError(""); // what is still wrong is among the findings
  }
  if (savedText !== null || draft.history.past.length) showDirty();
  show(report);
  const alert = await renderDiagnostics(report.diagnostics).catch((refusal) => h("p", { class: "note error" }, refusal.message));
  if (report === draft.report) $("diagnostics").replaceChildren(alert);
}

async function mayBecomeABoard() {
  const body = h("p", {}, "Saving it here replaces this graph with a board, and ends any schedule that it has. To keep both, import the file on the Workflows page.");
  return Boolean(await ask("This is a board, not a graph", body, [["", "Cancel"], ["yes", "Replace the graph", "danger"]]));
}

// Returns whether the page is being left.
async function create(text) {
  const write = (confirm) => api("POST", "workflows/import/", { text, file_name: draft.fileName, confirm, create_missing: $("create-missing").checked });
  const saved = await withConfirmation(write, "Create anyway");
  if (!saved) return false;
  markDirty(false);
  location.assign(`/workflows/${saved.results[0].workflow.id}/`);
  return true;
}

async function revise(text, kind) {
  if (hasSaved && text === savedText) return tell(`Saved as version ${version}. Nothing has changed since.`, "success");
  if (kind === "pipeline" && savedKind === "graph" && !(await mayBecomeABoard())) return;
  const saved = await withConfirmation((confirm) => api("PUT", `workflows/${workflow}/source/`, { text, version, confirm }), "Apply anyway");
  if (!saved) return;
  [version, savedText, savedKind, hasSaved] = [saved.version, text, saved.kind, true];
  showDirty();
  tell(`Saved as version ${version}.`, "success");
  const isOff = !saved.enabled && saved.nodes?.some((node) => node.schedule);
  $("switched-off").hidden = !(isOff && (saved.disarmed_because || !$("switched-off").hidden));
  $("why-off").textContent = saved.disarmed_because;
  $("switched-off").scrollIntoView({ block: "center" });
}

async function save({ asNew = !workflow } = {}) {
  if ($("save").ariaBusy || !forms.reportValidity()) return;
  $("save").ariaBusy = "true";
  showError("");
  refusedText = null;
  let text = null;
  try {
    const { kind } = await draft.settle();
    text = draft.text;
    if (!asNew) await revise(text, kind);
    else if (await create(text)) return;
  } catch (refusal) {
    if (!["version_conflict", "not_found"].includes(refusal.code)) refusedText = text ?? "";
    if (refusal.code === "not_found") offerToCreate("graph", () => save({ asNew: true }));
    else showRefusal(refusal, workflow, (newer) => (version = newer) && save());
  }
  $("save").ariaBusy = null;
}

async function switchOn() {
  try {
    await api("POST", `workflows/${workflow}/arm/?version=${version}`, {});
    $("switched-off").hidden = true;
    $("save").focus();
    tell("Its schedule is on.", "success");
  } catch (refusal) {
    const link = refusal.code === "version_conflict" ? [h("p", {}, h("a", { href: `/workflows/${workflow}/` }, "Go to its page"))] : [];
    showError(`Not switched on. ${refusal.message}`, ...link);
  }
}

async function describe() {
  const description = h("textarea", { rows: 4, placeholder: "Every Monday at 9, post a digest of the week to the inbox" }, $("describe").value);
  const body = h("label", {}, "What should it do, and when? This takes one model call.", description);
  const isWanted = await ask("Describe it", body, [["", "Cancel"], ["yes", "Draft it", "primary"]]);
  $("describe").value = description.value;
  if (!isWanted) return;
  $("describe").disabled = true;
  $("standing").textContent = "The builder is drafting…";
  const before = draft.text;
  try {
    const verdict = await api("POST", "workflows/draft/", { description: description.value });
    if (!verdict.workflow) throw new Error(`The builder made no workflow: ${verdict.reason}`);
    const { text } = await draft.ask({ text: JSON.stringify(verdict.workflow), file_name: "", rewrite: "dot" });
    const actions = [["", "Keep mine"], ["yes", "Replace", "primary"]];
    const question = h("p", {}, `The builder has drafted “${verdict.workflow.name}”. Undo brings yours back.`);
    const isUntouched = draft.text === before && !draft.isAhead;
    if (isUntouched || (await ask("Replace what you changed meanwhile?", question, actions))) draft.write(text);
    showError("");
  } catch (refusal) {
    showError(refusal.message);
  }
  showDirty();
  $("describe").disabled = false;
}

async function limitLoops() {
  const report = await draft.settle();
  const { text } = await draft.ask({ bound_loops: $("rounds").valueAsNumber });
  return draft.report === report ? draft.write(text) : limitLoops(); // with what was changed meanwhile
}

function load(file) {
  draft.fileName = file.file_name;
  draft.write(file.text.replace(/\r\n?/g, "\n")); // as a text area would
  showSource(true);
}

bindSource(draft, source);
draft.on("edited", () => {
  showDirty();
  drawGutter();
});
draft.on("checked", checked);
draft.on("unchecked", ({ detail }) => showUnchecked("This draft has not been checked.", detail));
forms.addEventListener("picked", () => scrollToLine(nodeLines.get(forms.picked)));
$("show-source").addEventListener("click", () => {
  showSource($("source-frame").hidden);
  localStorage.setItem(SOURCE_IS_WANTED, $("source-frame").hidden ? "" : "yes");
  scrollToLine(nodeLines.get(forms.picked));
});
$("switch-on")?.addEventListener("click", switchOn);
source.addEventListener("scroll", () => ($("gutter").scrollTop = source.scrollTop));
$("save").addEventListener("click", () => save());
$("save").disabled = false;
$("describe").addEventListener("click", describe);
$("rounds").addEventListener("input", ({ target }) => ($("rounds-shown").textContent = target.value));
$("limit").addEventListener("submit", (event) => {
  event.preventDefault();
  limitLoops().catch((refusal) => showError(refusal.message));
});
onFile(load);

const dropped = sessionStorage.getItem("dropped");
sessionStorage.removeItem("dropped");
showSource(Boolean(localStorage.getItem(SOURCE_IS_WANTED)));
if (dropped) load(JSON.parse(dropped));
drawGutter();
draft.settle().catch(() => {}); // "unchecked" shows a failure
