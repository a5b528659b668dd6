// An update may take away a form that someone is writing in, as when a colleague answers first.
// What they wrote is then shown, to copy.

import { h } from "./dom.js";

const watched = new Set();

const writtenIn = (form) => [...form.querySelectorAll("textarea")]
  .filter((field) => form.edited?.has(field.name) && field.value.trim())
  .map((field) => field.value);

function show(texts) {
  const earlier = document.getElementById("unsent-text");
  const text = [earlier?.querySelector("textarea").value, ...texts].filter(Boolean).join("\n\n");
  const note = h("div", { class: "note warning stack", id: "unsent-text", role: "status" },
    h("label", {}, "Things moved on while you were writing, so this was not sent. Copy it if you still need it.",
      h("textarea", { rows: 3, readonly: true }, text)),
    h("p", {}, h("button", { onclick: () => note.remove() }, "Close")));
  earlier?.remove();
  document.getElementById("main").append(note);
}

document.addEventListener("input", ({ target }) => target.form?.closest("#live") && watched.add(target.form));

// A form that is being sent waits for the update that follows its answer.
document.addEventListener("htmx:afterSettle", () => {
  const gone = [...watched].filter((form) => !form.isConnected && !form.isSending);
  gone.forEach((form) => watched.delete(form));
  const texts = gone.flatMap(writtenIn);
  if (texts.length) show(texts);
});
