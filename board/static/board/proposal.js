// Apply takes what is typed in "Another name", though that field belongs to Rename's form.
document.addEventListener("submit", ({ target }) => {
  if (target.id !== "apply") return;
  const url = new URL(target.dataset.api, location);
  const name = document.querySelector("#rename [name=name]")?.value.trim();
  if (name) url.searchParams.set("name", name);
  else url.searchParams.delete("name");
  target.dataset.api = url.pathname + url.search;
}, { capture: true });

// The pressed button goes with its row, so the keyboard carries on from the list.
document.addEventListener("submit", ({ target }) => {
  if (target.id === "leave-out") document.getElementById("differences").focus({ preventScroll: true });
});
