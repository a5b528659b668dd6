// A button with `data-rehearse` walks the graph whose picture it names, with outcomes to pick.

import { api } from "../kandev/api.js";
import { ask, tell } from "../kandev/dialogs.js";
import { counted, h } from "../kandev/dom.js";
import { inputFields } from "./run-inputs.js";

const MAX_STEPS_SHOWN = 200;
const TOLD = { command: "Script", tool_call: "Call" };

function stepItem(step, kinds) {
  const kind = kinds.get(step.kind)?.label ?? step.kind;
  return h("li", { class: "stack tight" },
    h("p", { class: "row" },
      h("strong", {}, step.name),
      h("span", { class: "muted" }, step.visit > 1 ? `${kind}, visit ${step.visit}` : kind),
      h("span", { class: `badge end ${step.outcome === "failed" ? "failed" : ""}` }, step.label || step.outcome)),
    step.prompt && h("details", {}, h("summary", { class: "muted" }, TOLD[step.kind] ?? "Prompt"), h("pre", {}, step.prompt)));
}

function sourceItem({ tool, titles, words }) {
  return h("div", { class: "message stack tight" },
    h("strong", {}, `${tool} gives ${words}`),
    titles.length ? h("ul", {}, titles.slice(0, MAX_STEPS_SHOWN).map((title) => h("li", { class: "text" }, title))) : "");
}

function verdictOf({ error, turns, ceiling, nothing_new }) {
  const cost = `It takes ${counted(turns, "agent turn")}; the ceiling is ${ceiling}.`;
  return h("p", { class: `note ${error ? "error" : "success"}` },
    error ? `This path fails. ${error.message} ${cost}` : `${nothing_new ? "There is nothing new, so the run ends early." : "This path comes to its end."} ${cost}`);
}

function report({ steps, deliveries, sources, warnings }, kinds) {
  return [
    ...warnings.map(({ message }) => h("p", { class: "note warning" }, message)),
    ...sources.map(sourceItem),
    h("ol", { class: "list" }, steps.slice(0, MAX_STEPS_SHOWN).map((step) => stepItem(step, kinds))),
    steps.length > MAX_STEPS_SHOWN ? h("p", { class: "muted" }, `And ${steps.length - MAX_STEPS_SHOWN} more steps.`) : "",
    ...deliveries.map(({ kind, target, text }) =>
      h("div", { class: "message" }, h("strong", {}, `Would send to ${kind} ${target ?? ""}`), h("p", { class: "text" }, text))),
  ];
}

async function rehearse(button) {
  const { nodes } = JSON.parse(document.getElementById(button.dataset.picture).dataset.picture);
  const { KINDS } = await import("./graph/kinds.js");
  const verdict = h("div", { class: "in-view", role: "status" }), result = h("div", { class: "stack" });
  const show = (summary, details = []) => {
    verdict.replaceChildren(summary);
    result.replaceChildren(...details);
  };
  const picks = new Map();
  const readsReally = "realReads" in button.dataset;
  const inputs = inputFields(JSON.parse(button.dataset.inputs ?? "{}"));
  let latest = 0;
  const walk = async () => {
    const number = ++latest;
    const asked = { outcomes: Object.fromEntries(picks), inputs: inputs.values(), real_reads: readsReally };
    const walked = await api("POST", button.dataset.rehearse, asked);
    if (number === latest) show(verdictOf(walked), report(walked, KINDS));
    return walked;
  };
  const walkAgain = () => walk().catch((refusal) => show(h("p", { class: "note error" }, refusal.message)));
  const tested = new Map(Object.entries((await walk()).picks));
  const picker = (node) => {
    const onchange = ({ target }) => {
      if (target.value) picks.set(node.id, JSON.parse(target.value));
      else picks.delete(node.id);
      walkAgain();
    };
    const option = (words, text) => h("option", { value: JSON.stringify(words) }, text);
    const words = new Set([...node.picks, ...(tested.get(node.id) ?? [])]);
    return words.size ? h("label", {}, node.title, h("select", { onchange },
      h("option", { value: "" }, "Goes to plan"),
      [...words].map((word) => [option([word, "*"], `${word}, once`), option([word], `${word}, every time`)]))) : "";
  };
  await ask("Rehearsal", [
    h("p", { class: "muted" }, `No model is called, no command runs, and nothing is written or sent.${readsReally ? " The reads are real, and mark nothing as handled." : ""}`),
    h("details", {}, h("summary", {}, "Pick the outcomes"), h("div", { class: "fields" }, nodes.map(picker))),
    h("details", { onchange: ({ target }) => target.reportValidity() && walkAgain() }, h("summary", {}, "Give inputs"), inputs.element),
    verdict,
    result,
  ], [["", "Close"]]);
}

let isOpen = false; // or on its way, when a second click must not open another

document.addEventListener("click", async ({ target }) => {
  const button = target.closest("[data-rehearse]");
  if (!button || isOpen) return;
  isOpen = true;
  button.ariaBusy = "true";
  await rehearse(button).catch((refusal) => tell(refusal.message));
  button.ariaBusy = null;
  isOpen = false;
});
