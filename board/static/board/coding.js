// The buttons of a coding run, its plan form, and landing several cards.
// A button with `data-post` sends its `data-body` there, after its `data-warning` is confirmed.

import { api } from "../kandev/api.js";
import { ask, tell } from "../kandev/dialogs.js";
import { counted, h } from "../kandev/dom.js";
import { download } from "../kandev/downloads.js";
import { refresh } from "../kandev/live.js";
import { forgetComments, typedComments } from "./comments.js";

const MAX_REDRAW_MS = 2000;
const MOVED_ON = "The run has moved on since this page was drawn, so nothing was done. It now shows where the run stands.";
// The API words these for the command line.
const REFUSALS = {
  wrong_state: MOVED_ON,
  run_changed: MOVED_ON,
  run_busy: MOVED_ON,
  not_executed: MOVED_ON,
  already_reviewed: MOVED_ON,
  tree_changed: "The files have changed since they were verified. Choose Verify again, under More.",
  stale_binding: "The agent's earlier conversation is gone. Start afresh.",
};
// After these the page changes under the button, and would take a note beside it away.
const isOvertaken = ({ code }) => REFUSALS[code] === MOVED_ON || ["stale_question", "card_busy", "working_copy_in_use"].includes(code);
const PLAN_FIELDS = { title: "The title", planMarkdown: "What to do", scope: "Scope", acceptanceCriteria: "Done when", verificationCommands: "Verification" };
let isPressed = false;

const confirmed = async (warning, label) =>
  (await ask("Are you sure?", h("p", { class: "text" }, warning), [["", "Cancel"], ["yes", label, "primary"]])) === "yes";

function inPlainWords({ code, message, fields }) {
  if (!fields) return REFUSALS[code] ?? message.replace(/,? or use --vcs none/, "");
  return Object.entries(fields).map(([place, fault]) => {
    const [, name, index] = place.match(/(\w*)(?:\[(\d+)\])?/);
    const where = PLAN_FIELDS[name] && `${PLAN_FIELDS[name]}${index ? `, line ${Number(index) + 1}` : ""}: `;
    return (where ?? "") + fault.replace(/^No shell reads it\..*/, "No shell reads it. Put each program on a line of its own.");
  }).join(" ");
}

const redrawn = () => new Promise((resolve) => {
  document.getElementById("live").addEventListener("htmx:afterRequest", resolve, { once: true });
  setTimeout(resolve, MAX_REDRAW_MS);
  refresh({ force: true });
});

// Does one thing at a time, and shows a refusal beside the button that was pressed.
async function press(button, work) {
  if (isPressed) return;
  isPressed = true;
  const label = button.textContent, place = button.closest("[data-actions]")?.querySelector("[data-refusal]")?.id;
  let fault = "", isBeside = true;
  button.closest("details.more")?.removeAttribute("open");
  button.ariaBusy = "true";
  try {
    if (!button.dataset.warning || (await confirmed(button.dataset.warning, label))) await work();
  } catch (refusal) {
    fault = inPlainWords(refusal);
    isBeside = !isOvertaken(refusal);
  }
  await redrawn();
  const note = document.getElementById(place);
  if (note) note.textContent = isBeside ? fault : "";
  if (note?.textContent) note.scrollIntoView({ block: "nearest" });
  tell(note?.textContent ? "" : fault);
  button.ariaBusy = null;
  isPressed = false;
}

async function sendBack(url, comments) {
  try {
    await api("POST", url, { comments });
  } catch (refusal) {
    if (refusal.code === "nothing_to_send") document.getElementById("remark")?.focus();
    if (refusal.code !== "repeated_finding") throw refusal;
    if (!(await confirmed(refusal.message, "Send it again"))) return;
    await api("POST", url, { comments, again: true });
  }
  forgetComments(comments);
}

// Comments that are not sent to the agent stay in the run's record.
async function decide(url, decision, comments) {
  const findingDecisions = comments.map(({ text, path, line, side }, index) =>
    ({ findingId: `note-${index + 1}`, disposition: "followup", summary: text, path, line: side === "old" ? null : line }));
  const reason = decision.outcome === "needs_human" ? comments.find((each) => !each.path)?.text : "";
  await api("POST", url, { ...decision, findingDecisions, reason });
  forgetComments(comments);
}

const chosen = () => [...document.querySelectorAll("[data-chosen]:checked")].map((box) => JSON.parse(box.dataset.chosen));

function countChosen() {
  const button = document.querySelector("[data-lands-chosen]");
  if (!button) return;
  button.textContent = `Land ${counted(chosen().length, "card")}`;
  button.disabled = !chosen().length;
}

document.addEventListener("change", countChosen);
document.addEventListener("htmx:afterSettle", countChosen);
countChosen();

document.addEventListener("click", ({ target }) => {
  const more = document.querySelector("details.more[open]");
  if (more && !more.contains(target)) more.open = false;
  const button = target.closest("button[data-post]");
  if (!button) return;
  // Read now, so that what is sent is what was on the page, whatever changes behind a dialog.
  const { post, comments: use } = button.dataset, label = button.textContent, comments = typedComments();
  const body = "landsChosen" in button.dataset ? { cards: chosen() } : JSON.parse(button.dataset.body ?? "{}");
  press(button, async () => {
    if (use === "send") return sendBack(post, comments);
    const warns = comments.length && use && body.outcome !== "needs_human";
    if (warns && !(await confirmed(`The agent will not get the ${counted(comments.length, "comment")} that you wrote.`, label))) return;
    if (use === "record") return decide(post, body, comments);
    await api("POST", post, body);
    if (use) forgetComments(comments);
  });
});

document.addEventListener("click", (event) => {
  const link = event.target.closest(":is(.coding, #worktree) a[download]");
  if (!link) return;
  event.preventDefault();
  press(link, () => download(link.href));
});

const lines = (text) => text.split("\n").map((line) => line.trim()).filter(Boolean);

// Quotes group words, as in a shell. Other shell syntax is literal, since no shell runs it.
const words = (line) =>
  line.match(/(?:"[^"]*"|'[^']*'|\S)+/g).map((word) => word.replace(/"([^"]*)"|'([^']*)'/g, "$1$2"));

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (!("plan" in form.dataset)) return;
  event.preventDefault();
  const { title, teammate, planMarkdown, scope, acceptanceCriteria, verificationCommands } = Object.fromEntries(new FormData(form));
  const plan = {
    version: "1",
    title,
    planMarkdown,
    scope: lines(scope),
    acceptanceCriteria: lines(acceptanceCriteria),
    verificationCommands: lines(verificationCommands).map(words),
  };
  const url = `${event.submitter.dataset.url}?${form.closest("[data-as-seen]").dataset.asSeen}`;
  press(event.submitter, async () => {
    form.isSending = true;
    await api("POST", url, { teammate, plan }).finally(() => (form.isSending = false));
    form.edited = null;
  });
});
