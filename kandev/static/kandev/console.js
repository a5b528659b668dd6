// Forms with `data-api` are sent to the API as JSON; htmx then redraws the page's live part.

const toast = document.getElementById("toast");
const UNREACHABLE = "Kandev is not answering. Is it still running?";

function tell(message) {
  toast.textContent = message;
}

async function send(form, submitter) {
  const response = await fetch(form.dataset.api, {
    method: form.dataset.method ?? "POST",
    headers: { "Content-Type": "application/json", "X-CSRFToken": document.body.dataset.csrf },
    body: JSON.stringify(Object.fromEntries(new FormData(form, submitter))),
  });
  if (!response.ok) return tell((await response.json()).message);
  tell("");
  for (const name of form.dataset.clear?.split(" ") ?? []) form.elements[name].value = "";
}

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (!form.dataset.api) return;
  event.preventDefault();
  if (form.ariaBusy) return; // a double click must not start two runs
  form.ariaBusy = "true";
  await send(form, event.submitter).catch(() => tell(UNREACHABLE));
  form.ariaBusy = null;
  htmx.trigger(document.body, "changed");
});

let unfolded = [];

document.addEventListener("htmx:beforeSwap", (event) => {
  // A redirect means that the session has ended.
  if (new URL(event.detail.xhr.responseURL).pathname !== location.pathname) {
    event.preventDefault();
    location.reload();
  }
  if (toast.textContent === UNREACHABLE) tell("");
  unfolded = [...document.querySelectorAll("details[open][id]")].map((details) => details.id);
});

document.addEventListener("htmx:afterSettle", () => {
  for (const id of unfolded) document.getElementById(id)?.setAttribute("open", "");
});

document.addEventListener("htmx:sendError", () => tell(UNREACHABLE));
toast.addEventListener("click", () => tell(""));
