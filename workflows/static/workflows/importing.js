// A file that imports cleanly is stored. Any other opens in the editor, with its faults on their lines.

import { api } from "../kandev/api.js";
import { withConfirmation } from "../kandev/dialogs.js";
import { onFile } from "./files.js";

onFile(async (file) => {
  try {
    const imported = await withConfirmation((confirm) => api("POST", "workflows/import/", { ...file, confirm }), "Create anyway");
    if (imported) location.assign(imported.results.length === 1 ? `/workflows/${imported.results[0].workflow.id}/` : "/workflows/");
  } catch (refusal) {
    if (refusal.code !== "workflow_invalid") throw refusal;
    sessionStorage.setItem("dropped", JSON.stringify(file));
    location.assign("/workflows/new/graph/");
  }
});
