import { clearFaults, showFaults } from "../kandev/faults.js";

// Apply takes what is typed in "Another name", though that field belongs to Rename's form.
document.addEventListener("submit", ({ target }) => {
  if (target.id !== "apply") return;
  const url = new URL(target.dataset.api, location);
  const name = document.querySelector("#rename [name=name]")?.value.trim();
  if (name) url.searchParams.set("name", name);
  else url.searchParams.delete("name");
  target.dataset.api = url.pathname + url.search;
}, { capture: true });

// A name that is taken is mended in that field, so the refusal goes there.
document.addEventListener("refused", (event) => {
  const [problem, ...others] = event.detail.problems ?? [];
  if (!event.target.matches("#apply, #rename") || problem?.code !== "name_taken" || others.length) return;
  event.preventDefault();
  const form = document.getElementById("rename");
  clearFaults(form);
  showFaults(form, { fields: { name: problem.message } });
});

// The pressed button goes with its row, so the keyboard carries on from the list.
document.addEventListener("submit", ({ target }) => {
  if (target.id === "leave-out") document.getElementById("differences").focus({ preventScroll: true });
});
