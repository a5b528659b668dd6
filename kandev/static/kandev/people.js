// A new link or token exists only in the API's reply, so it is shown once, in a dialog.

import { ask } from "./dialogs.js";
import { h } from "./dom.js";

function showOnce(title, advice, secret) {
  const text = h("pre", { id: "secret" }, secret);
  const copy = h("button", {
    onclick: async () => {
      getSelection().selectAllChildren(text); // for where the page may not use the clipboard
      await navigator.clipboard?.writeText(secret).then(() => (copy.textContent = "Copied"), () => {});
    },
  }, "Copy");
  ask(title, h("div", { class: "stack" }, h("p", {}, advice), text, h("p", {}, copy)), [["", "Done", "primary"]]);
}

document.addEventListener("sent", ({ detail: { link, emailed, secret } }) => {
  if (secret) showOnce("Your new token", "Copy it now. It cannot be shown again.", secret);
  if (link) {
    const sending = emailed ? "It was also sent by email." : "It was not emailed, so pass it on yourself.";
    showOnce("The link that sets a password", `It works once, for whoever has it. ${sending}`, link);
  }
});
