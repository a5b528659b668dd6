// A teammate's form. It sends only what was edited, so a colleague's other changes stay.

import { api } from "./api.js";
import { ask } from "./dialogs.js";
import { h } from "./dom.js";
import { checks, composers } from "./forms.js";

const form = document.getElementById("teammate");
const PREFIX = "config.";
const lines = (text) => text.split("\n").map((line) => line.trim()).filter(Boolean);

function variable(line) {
  const [, name, value] = line.match(/^(?:export\s+)?([^=]*?)\s*=\s*(.*)$/) ?? [];
  if (!name) throw { fields: { "config.env": "Write each line as NAME=value." } };
  return [name, value.replace(/^(["'])(.*)\1$/, "$2")];
}

const READERS = { model: String, argv: lines, env: (text) => Object.fromEntries(lines(text).map(variable)), budget: Number, timeoutSeconds: Number };

function configOf(values) {
  const config = JSON.parse(form.dataset.config);
  for (const [key, read] of Object.entries(READERS)) {
    const typed = values[PREFIX + key]?.trim();
    if (typed) config[key] = read(typed);
    else if (typed === "") delete config[key];
  }
  return config;
}

composers.set("#teammate", (_, values) => {
  const body = Object.fromEntries(Object.entries(values).filter(([name]) => !name.startsWith(PREFIX)));
  if (!form.elements.executor?.value) return body.executor === "" && form.dataset.seen ? { ...body, executor_config: {} } : body;
  delete body.tools;
  return Object.keys(values).some((name) => name.startsWith(PREFIX)) ? { ...body, executor_config: configOf(values) } : body;
});

async function mayDelete() {
  const uses = await api("GET", `${form.dataset.api}uses/`);
  const body = [
    h("p", {}, uses.length ? "It is in use. Without it:" : "Nothing uses it. Its settings are deleted for good."),
    uses.length > 0 && h("ul", { class: "list" }, uses.map((use) => h("li", {}, h("a", { href: use.url }, use.name), `. ${use.without_it}`))),
  ];
  return ask(`Delete ${form.elements.name.defaultValue}?`, body, [["", "Cancel"], ["yes", uses.length ? "Delete anyway" : "Delete", "danger"]]);
}

checks.set("#teammate", (_, __, { method }) => method !== "DELETE" || mayDelete());

function showPlayer() {
  const isProgram = Boolean(form.elements.executor.value);
  document.getElementById("as-model").hidden = isProgram;
  document.getElementById("as-program").hidden = !isProgram;
}

form.elements.executor?.addEventListener("change", showPlayer);
if (form.elements.executor) addEventListener("pageshow", showPlayer); // Back restores the choice
