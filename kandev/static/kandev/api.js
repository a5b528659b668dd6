// Every write and every analysis goes through the API, with the console's cookie.

import { SIGNED_OUT, plainly, refusalInWords } from "./wording.js";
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

export async function post(url, body, method = "POST") {
  const headers = { "Content-Type": "application/json", "X-CSRFToken": csrfToken(), "Time-Zone": timeZone };
  const response = await reach(url, { method, headers, body: JSON.stringify(body) });
  if (response.status === 401 || response.redirected) {
    throw new Refusal({ code: "not_authenticated", message: SIGNED_OUT });
  }
  if (response.ok) return response;
  const fallback = { code: "failed", message: `Kandev answered ${response.status}. Reload the page, and try again.` };
  throw new Refusal(await response.json().catch(() => fallback), body);
}

export async function api(method, path, body) {
  const response = await post(path.startsWith("/") ? path : `/api/v1/${path}`, body, method);
  return response.status === 204 ? null : response.json();
}
