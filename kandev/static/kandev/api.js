// Every write and every analysis goes through the API, with the console's cookie.

import { NO_REPLY, SIGNED_OUT, plainly, refusalInWords } from "./wording.js";
import { timeZone } from "./zone.js";

// `sent` is the body of the request that was refused.
class Refusal extends Error {
  constructor(body, sent) {
    super();
    Object.assign(this, { problems: [], diagnostics: [] }, body, { sent, message: refusalInWords(body, sent) });
    this.fields &&= Object.fromEntries(Object.entries(this.fields).map(([path, fault]) => [path, plainly(fault)]));
  }
}

// From the cookie, since signing in again in another tab changes it.
export const csrfToken = () => document.cookie.match(/(?:^|; )csrftoken=([^;]*)/)?.[1] ?? "";

export const reach = (url, options) => fetch(url, options).catch(() => {
  throw new Refusal({ code: "unreachable", message: "Kandev is not answering. Is it still running?" });
});

export async function post(url, body, method = "POST", extraHeaders = {}) {
  const headers = { "Content-Type": "application/json", "X-CSRFToken": csrfToken(), "Time-Zone": timeZone, ...extraHeaders };
  const response = await reach(url, { method, headers, body: JSON.stringify(body) });
  if (response.status === 401 || response.redirected) {
    throw new Refusal({ code: "not_authenticated", message: SIGNED_OUT });
  }
  if (response.ok) return response;
  const fallback = { code: "failed", message: `Kandev answered ${response.status}. Reload the page, and try again.` };
  throw new Refusal(await response.json().catch(() => fallback), body);
}

export async function api(method, path, body, headers) {
  const response = await post(path.startsWith("/") ? path : `/api/v1/${path}`, body, method, headers);
  return response.status === 204 ? null : response.json();
}

// The keys of requests that have not been seen to succeed. Sending one again repeats its key.
const keys = new Map();

// For what a person sends. If its reply is lost, pressing again does not add or start it twice.
export async function submit(method, path, body) {
  const request = JSON.stringify([method, path, body]);
  if (!keys.has(request)) keys.set(request, crypto.getRandomValues(new Uint32Array(4)).join("-"));
  try {
    const reply = await api(method, path, body, { "Idempotency-Key": keys.get(request) });
    keys.delete(request);
    return reply;
  } catch (refusal) {
    if (refusal.code === "already_done") keys.delete(request);
    if (refusal.code === "unreachable") refusal.message = NO_REPLY;
    throw refusal;
  }
}
