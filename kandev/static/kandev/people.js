// A new link or token exists only in the API's reply, so it is shown once, in a dialog.

import { showOnce, tell } from "./dialogs.js";

document.addEventListener("sent", ({ detail: { link, emailed, secret } }) => {
  if (secret) showOnce("Your new token", "Copy it now. It cannot be shown again.", secret);
  if (link) {
    const sending = emailed ? "It was also sent by email." : "It was not emailed, so pass it on yourself.";
    showOnce("The link that sets a password", `It works once, for whoever has it. ${sending}`, link);
  }
});

// To someone who may not see a token any more, it is as if it were gone.
document.addEventListener("refused", (event) => {
  if (event.detail.code !== "not_found" || !("ofAnother" in event.target.dataset)) return;
  event.preventDefault();
  tell("Either it was revoked already, or you are no longer an operator. In that case it still works: ask an operator to revoke it.");
});
