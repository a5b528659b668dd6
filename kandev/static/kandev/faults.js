// Shows a form's refusal beside the fields at fault, or else in the toast.

import { tell } from "./dialogs.js";
import { h } from "./dom.js";

let count = 0;

export function clearFaults(form) {
  form.querySelectorAll("[data-fault]").forEach((note) => note.remove());
  for (const field of form.querySelectorAll("[aria-errormessage]")) {
    field.removeAttribute("aria-invalid");
    field.removeAttribute("aria-errormessage");
  }
}

// A field with `data-for` stands for the API's fields of those names.
function fieldFor(form, path) {
  const name = CSS.escape(form.elements.namedItem(path) ? path : path.match(/^\w*/)[0]);
  const field = name && form.querySelector(`:is([name="${name}"], [data-for~="${name}"]):not([type=hidden], button, :disabled)`);
  return field && !field.closest("[hidden]") ? field : null;
}

function faultsOf(form, { code, fields, message }) {
  if (code === "id_taken") return fieldFor(form, "id") ? { id: message } : { name: "That name is taken. Choose another." };
  if (code === "wrong_password") return { current_password: message };
  if (code === "weak_password") return { new_password: message };
  if (code === "username_taken") return { username: message };
  return fields ?? {};
}

const noteOf = (text) => h("p", { class: "note error", role: "alert", id: `fault-${++count}`, "data-fault": true }, text);

function mark(field, text) {
  const label = field.closest(".fields") && field.labels[0]?.firstChild.textContent.trim();
  const note = noteOf(label ? `${label}: ${text}` : text); // it goes below a whole row of fields
  (field.closest(".fields, .row, fieldset") ?? field.closest("label") ?? field).after(note);
  if (!field.form.contains(note)) field.form.append(note);
  field.setAttribute("aria-invalid", "true");
  field.setAttribute("aria-errormessage", note.id);
  field.closest("details")?.setAttribute("open", "");
  (field.form.edited ??= new Set()).add(field.name); // or the next update would remove the note
  return note;
}

export function showFaults(form, refusal) {
  if (refusal.code === "wrong_password" && !fieldFor(form, "current_password")) {
    return tell("You have set a password since this page was drawn. Reload it, and confirm with that password.");
  }
  const faults = Object.entries(faultsOf(form, refusal)).map(([path, text]) => [fieldFor(form, path), text]);
  const canMark = form.isConnected && !("onChange" in form.dataset) && faults.length && faults.every(([field]) => field);
  if (canMark) {
    tell("");
    const [first] = faults.map(([field, text]) => mark(field, text));
    faults[0][0].focus();
    first.scrollIntoView({ block: "nearest" });
  } else if (form.closest("dialog[open]")) {
    form.appendChild(noteOf(refusal.message)).scrollIntoView({ block: "nearest" }); // a dialog covers the toast
  } else {
    tell(refusal.message);
  }
}
