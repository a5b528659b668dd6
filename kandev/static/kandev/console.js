import "./downloads.js";
import "./forms.js";
import "./live.js";
import "./times.js";
import "./unsent.js";

// An element with `data-key` is focused by that key, unless it is being typed into a field.
document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target.closest("input, textarea, select, dialog")) return;
  const wanted = [...document.querySelectorAll("[data-key]")].find((each) => each.dataset.key === event.key);
  if (wanted) {
    event.preventDefault();
    wanted.focus();
  }
});
