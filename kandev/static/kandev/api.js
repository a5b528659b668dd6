// Every write and every analysis goes through the API, with the console's cookie.

import { plainly, refusalInWords } from "./wording.js";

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

export async function post(url, body, method = "POST") {
  const zone = Intl.DateTimeFormat().resolvedOptions().timeZone ?? "";
  const headers = { "Content-Type": "application/json", "X-CSRFToken": csrfToken(), "Time-Zone": zone };
  let response;
  try {
    response = await fetch(url, { method, headers, body: JSON.stringify(body) });
  } catch {
    throw new Refusal({ code: "unreachable", message: "Kandev is not answering. Is it still running?" });
  }
  if (response.status === 401 || response.redirected) {
    throw new Refusal({ code: "not_authenticated", message: "You are signed out, so that was not done. Sign in, and try again." });
  }
  if (response.ok) return response;
  const fallback = { code: "failed", message: `Kandev answered ${response.status}. Reload the page, and try again.` };
  throw new Refusal(await response.json().catch(() => fallback), body);
}

export async function api(method, path, body) {
  const response = await post(path.startsWith("/") ? path : `/api/v1/${path}`, body, method);
  return response.status === 204 ? null : response.json();
}
