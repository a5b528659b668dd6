// A repository's form is posted as a form, but from here, so that a refusal leaves what was typed.

import { csrfToken, reach } from "../kandev/api.js";
import { tell } from "../kandev/dialogs.js";
import { GONE, SIGNED_OUT } from "../kandev/wording.js";

const SUGGESTED = ["setup", "verify", "copy"];
const theForm = (page = document) => page.getElementById("repository");

async function load(url, options) {
  const response = await reach(url, options);
  if (response.url.startsWith(document.querySelector("#signed-out a").href)) throw new Error(SIGNED_OUT);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  if (response.status === 404) throw new Error(GONE);
  if (!response.ok) throw new Error(page.querySelector("h1 + p")?.textContent ?? `Kandev answered ${response.status}. Try again.`);
  return { page, savedAt: response.redirected && response.url };
}

async function save(form) {
  const body = new URLSearchParams(new FormData(form));
  body.set("csrfmiddlewaretoken", csrfToken());
  const { page, savedAt } = await load(location.href, { method: "POST", body });
  if (savedAt) {
    location.assign(savedAt);
    return new Promise((resolve) => addEventListener("pagehide", resolve)); // busy until it has left
  }
  form.replaceWith(theForm(page));
  document.getElementById("faults").scrollIntoView({ block: "nearest" });
  theForm().querySelector("[aria-invalid]")?.focus();
}

async function suggest(form, link) {
  const { page } = await load(link.href);
  const note = page.getElementById("suggested");
  if (!note) throw new Error(page.querySelector("main > .note.error:not(#stalled)").textContent);
  for (const name of SUGGESTED) {
    const [field, { value }] = [form.elements[name], theForm(page).elements[name]];
    if (value !== field.defaultValue) field.value = value;
  }
  link.closest(".row").after(note);
  link.remove();
  form.elements.setup.focus();
}

// One at a time, so that a double click does it once.
async function act(event, work) {
  const form = theForm();
  event.preventDefault();
  if (form.ariaBusy) return;
  form.ariaBusy = "true";
  tell("");
  await work(form, event.target).catch(({ message }) => tell(message));
  form.ariaBusy = null;
}

document.addEventListener("submit", (event) => event.target === theForm() && act(event, save));
document.addEventListener("click", (event) => event.target.id === "suggest" && act(event, suggest));
