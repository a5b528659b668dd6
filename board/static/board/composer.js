// The new-card box: it remembers the repository, and can chain each card to the one before.

import { h } from "../kandev/dom.js";
import { composers } from "../kandev/forms.js";
import "./drafts.js";

const form = document.getElementById("new-card");
const PREVIOUS = "previous";

function rememberRepository({ repository, assignee, workflow }) {
  const key = `kandev.new-card.${workflow.value}`;
  const choose = (select, value) => {
    if ([...select.options].some((option) => option.value === value)) select.value = value;
  };
  try {
    const saved = JSON.parse(localStorage.getItem(key));
    choose(repository, saved.repository);
    // A repository is of no use without the coding agent that was chosen with it.
    if (repository.value) choose(assignee, saved.assignee);
  } catch {} // nothing is stored, or the browser allows no storage
  form.addEventListener("change", () => {
    try {
      localStorage.setItem(key, JSON.stringify({ repository: repository.value, assignee: assignee.value }));
    } catch {}
  });
}

function chainCards({ after, step }) {
  const previous = after.querySelector(`[value=${PREVIOUS}]`);
  let added = null;
  const relabel = () => step && (step.textContent = after.value ? "Start after it" : "Start now");
  composers.set("#new-card", (_, values) => ({
    ...values,
    repository: values.repository || null,
    after: values.after ? [values.after === PREVIOUS ? added : Number(values.after)] : [],
  }));
  document.addEventListener("sent", ({ detail: card }) => {
    if (!form.isSending || !card.after) return;
    added = card.id;
    const title = [...card.title].length > 24 ? `${[...card.title].slice(0, 23).join("")}…` : card.title;
    previous.after(h("option", { value: card.id }, `After #${card.id} ${title}`));
    previous.textContent = `After the card I just added (#${card.id})`;
    previous.disabled = after.hidden = false;
  });
  after.addEventListener("change", relabel);
  relabel();
}

// Most cards are one-offs, so the next one does not go to the builder unasked.
document.addEventListener("sent", () => {
  if (form?.isSending && form.elements.deliverable) form.elements.deliverable.value = "once";
});

// A search may leave the new card out. The page then says so, and links to it.
document.addEventListener("sent", ({ detail: card }) => {
  if (!form?.isSending || !document.querySelector(".narrowed")) return;
  const query = new URLSearchParams(location.search);
  query.set("added", card.id);
  history.replaceState(null, "", `?${query}`);
});

if (form) {
  if (form.elements.repository) rememberRepository(form.elements);
  chainCards(form.elements);
}
