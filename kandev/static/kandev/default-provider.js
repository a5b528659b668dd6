// The default model's form. A key never follows to another server, and Connect tests first.

import { api } from "./api.js";
import { ask } from "./dialogs.js";
import { h } from "./dom.js";
import { checks } from "./forms.js";

const UNTESTABLE = ["no_model", "model_not_ready"];
const providerOf = (model) => model.split(":")[0].trim().toLowerCase();
const bare = (url) => url.trim().replace(/\/+$/, "");

function losesKey({ dataset, elements: { model, url } }) {
  const provider = providerOf(model.value);
  const hasMoved = provider !== providerOf(dataset.keyOf ?? "") || bare(url.value) !== bare(url.defaultValue);
  return "keyOf" in dataset && ["openai", "anthropic"].includes(provider) && hasMoved;
}

async function agreesToNoKey(form) {
  const text = "The stored key is for the present server, and is never sent to another. Enter the key for the new one.";
  const answer = await ask("This server has no key yet", h("p", {}, text), [["", "Enter the key", "primary"], ["yes", "It needs none"]]);
  if (!answer) form.elements.key.focus();
  return answer;
}

async function passesTest(body) {
  try {
    return await api("POST", "provider/test/", body);
  } catch (refusal) {
    if (UNTESTABLE.includes(refusal.code)) return true;
    if (["invalid", "model_not_configured", "unreachable", "not_authenticated", "permission_denied"].includes(refusal.code)) throw refusal;
    const text = [h("p", { class: "text" }, refusal.message), h("p", {}, "Nothing has been changed yet.")];
    return ask("The test failed", text, [["", "Back to the settings", "primary"], ["yes", "Connect anyway"]]);
  }
}

checks.set("#provider", async (form, body, { method }) => {
  if (method === "DELETE") return true;
  if (losesKey(form) && !body.key && !(await agreesToNoKey(form))) return false;
  return method !== "PUT" || passesTest(body);
});

document.addEventListener("input", ({ target: { form } }) => {
  if (!form?.matches("#provider[data-key-of]")) return;
  form.elements.key.placeholder = losesKey(form) ? "Enter it for the new server" : "Kept unless you enter another";
});
