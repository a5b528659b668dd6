// A browser says only that a download failed, and not why. So the page fetches the file itself.

import { post } from "./api.js";
import { tell } from "./dialogs.js";
import { h } from "./dom.js";

const MAX_SAVE_MS = 60_000;

export async function download(url) {
  const answer = await post(url, undefined, "GET");
  const [, name] = answer.headers.get("Content-Disposition").match(/filename="(.*)"/);
  const href = URL.createObjectURL(await answer.blob());
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), MAX_SAVE_MS);
}

// On the window, so that a page with its own place for the refusal comes first.
addEventListener("click", (event) => {
  const link = event.target.closest?.("a[download]");
  if (!link || event.defaultPrevented) return;
  event.preventDefault();
  download(link.href).catch((refusal) => tell(refusal.message));
});
