// A form with `data-api` is sent there as JSON. It, or the pressed button, may also have
// `data-method`, `data-ask` (a question to confirm first), `data-done` (what to say), `data-then`
// (where to go, with `{id}` from the reply), `data-keeps` (the typing stays), `data-on-change`,
// `data-edited-only` and `data-seen` (see conflicts.js).
// A form with `data-filter` sets the page's query instead.

import { csrfToken, submit } from "./api.js";
import { saveEdit } from "./conflicts.js";
import { ask, tell, withConfirmation } from "./dialogs.js";
import { debounced, h } from "./dom.js";
import { clearFaults, showFaults } from "./faults.js";
import { hold, refresh } from "./live.js";

const MAX_DEPARTURE_MS = 10_000;

// By selector: for a form whose body is not simply its fields, what makes the body of them.
export const composers = new Map();

// By selector: what is awaited, with the form, the body and how it goes, before a form is sent.
// Unless it gives true, nothing is sent.
export const checks = new Map();

// By selector: what is awaited, with the form, the body and the refusal, when a form is refused.
// It gives the body to send instead, or null to give up, or it throws the refusal.
export const remedies = new Map();

const entryFor = (table, form) => [...table].find(([selector]) => form.matches(selector))?.[1];

function valuesOf(form, submitter) {
  const data = new FormData(form, submitter);
  const values = Object.fromEntries(data);
  for (const field of form.querySelectorAll("[name][data-type]")) {
    const { name, value } = field;
    if (field.dataset.type === "list") values[name] = data.getAll(name).filter(Boolean);
    else if (name in values) values[name] = value === "" ? null : field.type === "number" ? field.valueAsNumber : JSON.parse(value);
  }
  const isSent = ([name]) => !("editedOnly" in form.dataset) || form.edited?.has(name);
  return Object.fromEntries(Object.entries(values).filter(isSent));
}

// What was typed while the form was being sent stays, and keeps updates away from it.
function clearSent(form, values) {
  form.edited = form.editedMeanwhile;
  for (const field of form.querySelectorAll("[data-clear]")) {
    const sent = values[field.name] ?? "";
    if (field.value.startsWith(sent)) field.value = field.value.slice(sent.length);
  }
}

// Updates leave a form alone while it is edited, so its `data-seen` is what the edit began from.
async function request(form, body, { method, api: path, seen: shown }) {
  if (!shown || !["PATCH", "PUT"].includes(method)) return (await submit(method, path, body)) ?? {};
  const seen = JSON.parse(shown);
  const reply = await saveEdit(method, path, body, seen);
  if (reply) form.dataset.seen = JSON.stringify(seen);
  return reply;
}

// Resolves to the reply, or to null if the person gave up.
async function write(form, body, how) {
  const remedy = entryFor(remedies, form);
  let confirmed = body.confirm ?? [];
  const attempt = (confirm) => request(form, (confirmed = confirm).length ? { ...body, confirm } : body, how);
  try {
    return await withConfirmation(attempt, "Apply anyway", confirmed);
  } catch (refusal) {
    if (!remedy) throw refusal;
    const mended = await remedy(form, { ...body, confirm: confirmed }, refusal);
    return mended && write(form, mended, how);
  }
}

async function send(form, submitter, how) {
  const values = valuesOf(form, submitter);
  form.editedMeanwhile = new Set();
  const actions = [["", "Cancel"], ["yes", submitter?.textContent ?? "Go on", "primary"]];
  if (how.ask && !(await ask("Are you sure?", h("p", {}, how.ask), actions))) return;
  const body = entryFor(composers, form)?.(form, values) ?? values;
  const check = entryFor(checks, form);
  if (check && !(await check(form, body, how))) return;
  const reply = await write(form, body, how).catch((refusal) => {
    if (refusal.code !== "already_done") throw refusal;
    clearSent(form, values);
    tell(refusal.message, "success");
    return null;
  });
  if (reply === null) return;
  tell(how.done ?? "", "success");
  if ("keeps" in how) return;
  clearSent(form, values);
  document.dispatchEvent(new CustomEvent("sent", { detail: reply })); // people.js shows its secret
  if (!how.then) return;
  location.assign(how.then.replace("{id}", reply.id));
  await new Promise((resolve) => setTimeout(resolve, MAX_DEPARTURE_MS)); // busy until it has left
}

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (form.elements.csrfmiddlewaretoken) form.elements.csrfmiddlewaretoken.value = csrfToken();
  if ("filter" in form.dataset) event.preventDefault();
  if (!form.dataset.api) return;
  event.preventDefault();
  if (form.isSending) return; // a double click must not start two runs
  form.isSending = true;
  form.ariaBusy = "true";
  const how = { method: "POST", ...form.dataset, ...event.submitter?.dataset };
  // An update would find that what was deleted is gone, and reload the page instead of leaving it.
  const letGo = how.method === "DELETE" && how.then ? hold() : () => refresh({ force: true });
  clearFaults(form);
  await send(form, event.submitter, how).catch((refusal) => {
    // A page that shows the refusal in its own way cancels this event.
    const refused = new CustomEvent("refused", { detail: refusal, bubbles: true, cancelable: true });
    if (form.dispatchEvent(refused)) showFaults(form, refusal);
  });
  form.isSending = false;
  form.ariaBusy = null;
  if ("onChange" in form.dataset) form.edited = null;
  letGo();
});

// The second click of a double click must not send a form again, however quick the answer was.
// Nor may it press what the first has put under the pointer, such as a dialog's button.
const SENDERS = "button[form], form button:not([type=button]), [data-post], [data-sends], a[download]";
let firstPressed = null;
document.addEventListener("click", (event) => {
  const pressed = event.target.closest?.("button, a");
  if (event.detail === 1) firstPressed = pressed;
  if (event.detail < 2 || !firstPressed) return;
  if (pressed === firstPressed && !pressed.matches(SENDERS)) return;
  event.preventDefault();
  event.stopImmediatePropagation();
}, true);

const refreshSoon = debounced(refresh, 120);

document.addEventListener("input", ({ target }) => {
  const form = target.form;
  if (!form) return;
  (form.edited ??= new Set()).add(target.name); // which keeps updates away from it
  form.editedMeanwhile?.add(target.name);
  if ("onChange" in form.dataset) form.requestSubmit();
  if ("filter" in form.dataset) {
    const query = new URLSearchParams([...new FormData(form)].filter(([, value]) => value));
    history.replaceState(null, "", `?${query}`);
    refreshSoon();
  }
});

document.addEventListener("keydown", (event) => {
  const { target, key } = event;
  const sends = "enterSends" in target.dataset ? !event.shiftKey : event.ctrlKey || event.metaKey;
  if (key === "Enter" && sends && !event.isComposing && target.matches("form[data-api] textarea")) {
    event.preventDefault();
    target.form.requestSubmit(target.form.querySelector(".primary"));
  }
});
