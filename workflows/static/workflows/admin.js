// Optional enhancements for the workflow editors, which also work without JavaScript.
(() => {
  const editor = document.getElementById("editor");
  if (!editor) return;

  let unsaved = "unsaved" in editor.dataset;
  editor.addEventListener("input", () => (unsaved = true));
  editor.addEventListener("submit", () => (unsaved = false));
  addEventListener("beforeunload", (event) => unsaved && event.preventDefault());

  editor.addEventListener("input", ({ target }) => {
    const index = target.name?.match(/^step-(\d+)-name$/)?.[1];
    if (!index) return;
    const id = editor.elements[`step-${index}-id`].defaultValue;
    for (const option of editor.querySelectorAll("select:is([name$=-target], [name^=cards-of-]) option")) {
      if (option.value === id) option.textContent = target.value || id;
    }
  });

  editor.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && event.target.name === "new_step") {
      event.preventDefault();
      editor.querySelector('button[value="add"]').click();
    }
  });

  editor.addEventListener("click", (event) => {
    const line = Number(event.target.dataset.line);
    const source = document.getElementById("id_text");
    if (!line || !source) return;
    event.preventDefault();
    const lines = source.value.split("\n");
    const start = lines.slice(0, line - 1).reduce((sum, text) => sum + text.length + 1, 0);
    source.focus();
    source.setSelectionRange(start, start + (lines[line - 1] ?? "").length);
    source.scrollTop = (line - 4) * parseFloat(getComputedStyle(source).lineHeight);
  });
})();
