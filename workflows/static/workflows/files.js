// Files that are dropped on the page, or chosen with a button that has `data-choose-file`.

import { tell } from "../kandev/dialogs.js";
import { h } from "../kandev/dom.js";

const MAX_BYTES = 2 * 1024 * 1024;

async function read(file) {
  if (file.size > MAX_BYTES) throw new Error(`${file.name} is over the limit of 2 MB.`);
  const bytes = new Uint8Array(await file.arrayBuffer());
  const encoding = { "255,254": "utf-16le", "254,255": "utf-16be" }[bytes.slice(0, 2).join()] ?? "utf-8";
  try {
    return { file_name: file.name, text: new TextDecoder(encoding, { fatal: true }).decode(bytes) };
  } catch {
    throw new Error(`${file.name} is not UTF-8 or UTF-16 text. Save it as UTF-8.`);
  }
}

export function onFile(take) {
  const open = (files) => {
    if (files.length > 1) tell("Drop one file at a time. `kandev import_workflows` takes many.");
    else if (files.length) read(files[0]).then(take).catch((error) => tell(error.message));
  };
  const carriesFiles = (event) => event.dataTransfer.types.includes("Files");
  document.addEventListener("dragover", (event) => {
    if (!carriesFiles(event)) return;
    event.preventDefault();
    document.body.classList.add("dropping");
  });
  document.addEventListener("dragleave", () => document.body.classList.remove("dropping"));
  document.addEventListener("drop", (event) => {
    if (!carriesFiles(event)) return;
    event.preventDefault();
    document.body.classList.remove("dropping");
    open(event.dataTransfer.files);
  });
  document.addEventListener("click", ({ target }) => {
    if (target.closest("[data-choose-file]")) h("input", { type: "file", onchange: (event) => open(event.target.files) }).click();
  });
}
