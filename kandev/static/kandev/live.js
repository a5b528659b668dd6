// The server says only that something changed. Each live part then fetches itself again with htmx,
// so a dropped event costs nothing, and a new connection catches up by itself.

import { tell } from "./dialogs.js";

const RECONNECT_AFTER = 1000;
const RECONNECT_SIGNED_OUT_AFTER = 10_000; // coming back to the tab connects at once
const offline = document.getElementById("offline");
const signedOut = document.getElementById("signed-out");
let stream, reconnecting, warning;
let holds = 0;

export function refresh({ force = false } = {}) {
  if (force) document.getElementById("live")?.removeAttribute("data-seen");
  if (!holds) htmx.trigger(document.body, "changed");
}

// Keeps the page still, as while a card is in the hand. Call what it returns to let go.
export function hold() {
  holds += 1;
  return () => {
    holds -= 1;
    refresh({ force: true });
  };
}

// Reloading would lose what is being typed, so then the page stays.
function showDeleted() {
  const fields = [...document.querySelectorAll("textarea, input:not([type]), input[type=text]")];
  if (!fields.some((field) => field.value.trim() && field.value !== field.defaultValue)) return location.reload();
  tell("Someone has deleted this, so nothing more can be sent or saved. What you typed is still here: copy it before you leave.");
}

function connect() {
  stream?.close();
  clearTimeout(reconnecting);
  // A browser has only six connections to a host, so a hidden tab gives its own back.
  if (document.hidden || !document.body.dataset.events) return;
  stream = new EventSource(document.body.dataset.events);
  stream.onmessage = () => {
    clearTimeout(warning);
    warning = null;
    offline.hidden = true;
    refresh();
  };
  stream.onerror = () => {
    if (stream.readyState === EventSource.CLOSED) refresh(); // which notices an ended session
    stream.close();
    warning ??= setTimeout(() => (offline.hidden = !signedOut.hidden), 3 * RECONNECT_AFTER);
    reconnecting = setTimeout(connect, signedOut.hidden ? RECONNECT_AFTER : RECONNECT_SIGNED_OUT_AFTER);
  };
}

Idiomorph.defaults.callbacks.beforeNodeMorphed = (shown, fresh) => {
  if (shown.dataset?.drawsItself !== undefined && fresh.dataset) {
    Object.assign(shown.dataset, fresh.dataset);
    return false;
  }
  return !(shown instanceof HTMLFormElement && shown.edited?.size);
};
Idiomorph.defaults.callbacks.beforeAttributeUpdated = (name) => name !== "open";

document.addEventListener("htmx:configRequest", ({ detail }) => {
  detail.headers["X-Seen"] = detail.elt.dataset.seen ?? "";
  if (detail.elt.id === "live") detail.path = location.pathname + location.search;
});

// htmx forgets a request under way when it sets a changed element up again, so answers can cross.
const turns = new WeakMap(); // by request, its number; by element, that of its newest answer
let requests = 0;
document.addEventListener("htmx:beforeRequest", ({ detail }) => turns.set(detail.xhr, ++requests));

document.addEventListener("htmx:beforeSwap", (event) => {
  const { xhr, pathInfo, target } = event.detail;
  if (turns.get(xhr) < turns.get(target)) return event.preventDefault();
  turns.set(target, turns.get(xhr));
  const answeredAt = new URL(xhr.responseURL).pathname;
  const wasRedirected = answeredAt !== pathInfo.finalRequestPath.split("?")[0];
  signedOut.hidden = answeredAt !== signedOut.querySelector("a").pathname;
  if (wasRedirected || holds) event.preventDefault();
  if (!signedOut.hidden) offline.hidden = true;
  else if (wasRedirected) location.reload();
  else if (xhr.status === 404 && !holds) showDeleted();
});

// Or a search that failed would look as if every card matched.
document.addEventListener("htmx:beforeOnLoad", ({ detail: { elt, xhr } }) => {
  if (elt.id === "live") document.getElementById("outdated").hidden = xhr.status < 500;
});

// For what changes outside the database, such as a download.
setInterval(() => !document.hidden && document.querySelector("[data-polls]") && refresh(), 1500);

document.addEventListener("visibilitychange", connect);
addEventListener("focus", () => signedOut.hidden || connect());
// htmx listens only from then on, and would miss the first event of a page that is slow to load.
document.addEventListener("DOMContentLoaded", connect);
