// A file that imports cleanly is stored, and an edit of a stored one is offered as a new version.
// A new workflow with faults opens in the editor, with them on their lines.

import { api } from "../kandev/api.js";
import { ask, renderDiagnostics, withConfirmation } from "../kandev/dialogs.js";
import { h } from "../kandev/dom.js";
import { problemInWords } from "../kandev/wording.js";
import { askWhereCardsGo, homelessIn } from "./card-moves.js";
import { onFile } from "./files.js";

const MAX_PROBLEMS = 50;
const OTHER_KIND = {
  pipeline: "This is a board, not a graph. Saving replaces the graph, and ends any schedule that it has. To keep both, give it another name in the file.",
  graph: "This is a graph, not a board. Saving replaces the board. To keep both, give it another name in the file.",
};
const has = ({ problems }, code) => problems.some((problem) => problem.code === code);

// Resolves to the reply and the cycles that were confirmed, or to null if the person cancels.
const send = (body, label) =>
  withConfirmation(async (confirm) => ({ confirm, ...(await api("POST", "workflows/import/", { ...body, confirm })) }), label, body.confirm);

const leaveFor = ({ results }) => location.assign(results.length === 1 ? `/workflows/${results[0].workflow.id}/` : "/workflows/");

function preview({ outcome, workflow, before, differences, disarms, warnings }) {
  if (outcome === "created") return h("p", {}, h("strong", {}, workflow.name), " is new, and is added.");
  const line = (text) => h("tr", { class: { "+": "added", "-": "removed", "@": "hunk" }[text[0]] }, h("td", {}, text));
  const notes = warnings.map((each) => each.message);
  if (before.kind !== workflow.kind) notes.unshift(OTHER_KIND[workflow.kind]);
  else if (disarms) notes.push("Its schedule changes, so it is switched off until an operator switches it on.");
  const ceiling = before.ceiling !== workflow.ceiling && ` Its ceiling goes from ${before.ceiling ?? "none"} to ${workflow.ceiling ?? "none"}.`;
  return h("div", { class: "stack tight" },
    h("p", {}, h("strong", {}, workflow.name), ` becomes version ${workflow.version}.`, ceiling),
    notes.map((note) => h("p", { class: "note warning" }, note)),
    h("table", { class: "diff" }, differences.map(line)));
}

async function offerNewVersion(file, remark = null) {
  const trial = await send({ ...file, replace: true, dry_run: true }, "Go on");
  if (!trial) return;
  const changed = trial.results.filter((each) => each.outcome !== "unchanged");
  const actions = [["", "Cancel"], ["yes", "Save as a new version", "primary"]];
  if (!(await ask(`${file.file_name} changes what is stored`, [remark, changed.map(preview)], actions))) return;
  const versions = Object.fromEntries(trial.results.map(({ outcome, workflow }) => [workflow.id, workflow.version - (outcome === "replaced" ? 1 : 0)]));
  try {
    const imported = await send({ ...file, replace: true, confirm: trial.confirm, versions }, "Apply anyway");
    if (imported) leaveFor(imported);
  } catch (refusal) {
    if (refusal.code !== "version_conflict") throw refusal;
    const text = "Not saved: someone has changed what is stored meanwhile. This is what the file would change now.";
    await offerNewVersion(file, h("p", { class: "note warning", role: "alert" }, text));
  }
}

// A board's file may lack a step that holds cards. Anything else that is wrong is listed.
async function mendOrShow(file, refusal) {
  if (refusal.code !== "workflow_invalid") throw refusal;
  const homeless = homelessIn(refusal);
  const canMend = homeless.length > 0 && homeless.length === refusal.problems.length && !file.move_cards;
  const named = canMend ? (await api("POST", "sources/check/", file)).step_names : []; // none for several workflows
  if (!named.length) return showFaults(file, refusal);
  const steps = named.map(([id, name]) => ({ id, name }));
  const move_cards = await askWhereCardsGo(homeless, null, steps, "Go on");
  if (move_cards) await offerNewVersion({ ...file, move_cards }).catch((next) => mendOrShow({ ...file, move_cards }, next));
}

async function showFaults(file, { problems, diagnostics }) {
  const lines = file.text.split(/\r\n|\r|\n/);
  const item = (problem) => h("li", { class: "stack tight" },
    h("p", {}, problem.line ? `Line ${problem.line}: ` : "", problemInWords(problem)),
    lines[problem.line - 1]?.trim() ? h("pre", {}, lines[problem.line - 1].trim().slice(0, 200)) : null);
  const body = [
    h("p", {}, "Nothing was stored. Mend the file, and drop it again."),
    problems.length > 0 && h("ul", { class: "list" }, problems.slice(0, MAX_PROBLEMS).map(item)),
    await renderDiagnostics(diagnostics),
  ];
  await ask(`${file.file_name} has faults`, body, [["", "Close", "primary"]]);
}

async function importFile(file) {
  try {
    const imported = await send(file, "Create anyway");
    if (imported) leaveFor(imported);
  } catch (refusal) {
    if (refusal.code !== "workflow_invalid") throw refusal;
    if (has(refusal, "name_taken")) {
      return offerNewVersion(file).catch((second) => mendOrShow(file, second));
    }
    // The editor holds one workflow.
    if (has(await api("POST", "sources/check/", file), "several_workflows")) return showFaults(file, refusal);
    sessionStorage.setItem("dropped", JSON.stringify(file));
    location.assign("/workflows/new/graph/");
  }
}

let isImporting = false;

onFile(async (file) => {
  if (isImporting) return;
  isImporting = true;
  await importFile(file).finally(() => (isImporting = false));
});
