// The drafts that an editor's Undo and Redo go back and forth between.

const MAX_KEPT = 200;

export class History {
  past = [];
  future = [];
  field = null; // that of the last edit

  // Called before an edit. Edits in a row of one `field`, such as the letters of a prompt, are undone as one.
  remember(draft, field = null) {
    if (!field || field !== this.field) this.past = [...this.past, structuredClone(draft)].slice(-MAX_KEPT);
    this.field = field;
    this.future = [];
  }

  // Trades `draft` for the last of `from`, which is "past" or "future".
  travel(from, draft) {
    this[from === "past" ? "future" : "past"].push(structuredClone(draft));
    this.field = null;
    return this[from].pop();
  }
}

// Calls `travel` with "past" or "future" at their keys. By default a text field keeps the browser's own undo.
export function onUndoKeys(travel, holder = document, isIgnored = (target) => target.closest("input:not([type=checkbox]), textarea, dialog")) {
  holder.addEventListener("keydown", (event) => {
    const key = event.key.toLowerCase();
    if (!(event.ctrlKey || event.metaKey) || !["z", "y"].includes(key) || isIgnored(event.target)) return;
    event.preventDefault();
    travel(key === "y" || event.shiftKey ? "future" : "past");
  });
}
