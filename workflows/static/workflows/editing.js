// What the two editors have in common: the bar with Save, and what can go wrong with a save.

import { counted, h } from "../kandev/dom.js";

export const $ = (id) => document.getElementById(id);

let isDirty = false;
addEventListener("beforeunload", (event) => isDirty && event.preventDefault());

export function markDirty(dirty) {
  isDirty = dirty;
  $("standing").textContent = dirty ? "Unsaved changes" : "";
}

// `undefined` means not checked, which must not look safe.
export function showCeiling(ceiling, aMonth, writes = {}) {
  const written = Object.entries(writes).map(([noun, most]) => `, ${counted(most, noun)}`).join("");
  const monthly = aMonth == null ? "" : `, ${aMonth.toLocaleString("en")} a month`;
  const text = ceiling === null ? "No ceiling" : ceiling === undefined ? "Not checked" : `Ceiling: ${counted(ceiling, "turn")}${monthly}${written && `; writes at most${written.slice(1)}`}`;
  $("ceiling").textContent = text;
  $("ceiling").className = `badge ${ceiling == null ? "warning" : "success"}`;
}

export function showError(message, ...actions) {
  $("error").replaceChildren(...(message ? [h("p", {}, message), ...actions] : []));
  if (message) $("error").scrollIntoView({ block: "center" });
}

let uncheckedNote = null;

export function showUnchecked(what, refusal) {
  showCeiling(undefined);
  showError(`${what} ${refusal.message}`);
  uncheckedNote = $("error").firstChild;
}

// Removes only the "not checked" note, so that a refused save stays visible.
export const showChecked = () => uncheckedNote?.remove();

export function offerToCreate(noun, create) {
  showError(`Not saved: someone has deleted this ${noun} meanwhile. Your draft is still here.`,
    h("p", {}, h("button", { onclick: ({ detail }) => detail > 1 || create() }, `Save it as a new ${noun}`)));
}

// Shows a refusal and keeps the draft. After a conflict, offers to overwrite the newer version.
export function showRefusal(refusal, workflowId, saveOver) {
  if (refusal.code !== "version_conflict") return showError(`Not saved. ${refusal.message}`);
  showError(`Not saved: someone else has saved version ${refusal.version} meanwhile. Your draft is still here.`,
    h("div", { class: "row" },
      h("a", { class: "button", href: `/workflows/${workflowId}/versions/${refusal.version}/?since=${refusal.sent?.version ?? ""}`, target: "_blank" }, "See what they changed"),
      h("button", { onclick: () => saveOver(refusal.version) }, "Save mine over it")));
}
