// The API names things by field and path, for programs. These put its refusals in a page's words.

export const GONE = "That is gone: someone may have deleted it meanwhile. Nothing was changed. Copy what you need, and reload the page.";
export const NO_REPLY = "Kandev is not answering, so that may or may not have been done. If the page does not show it, try again.";
export const SIGNED_OUT = "You are signed out, so that was not done. Sign in, and try again.";

const LABELS = {
  wip_limit: "most cards at once", agent: "teammate", assignee: "teammate", url: "URL", webhook_url: "webhook URL", max_calls: "most model calls",
  config: "settings", executor: "coding agent", executor_config: "coding agent's settings", max_completion_tokens: "name for the limit",
  cache_read: "price of reading the cache", cache_write: "price of writing the cache",
};
const SENTENCES = [
  [/Ensure this value is greater than or equal to (\S+)\./g, "Enter $1 or more."],
  [/Ensure this value is less than or equal to (\S+)\./g, "Enter $1 or less."],
  [/Ensure this field has no more than (\d+) characters\./g, "Shorten it to $1 characters."],
  [/Ensure that there are no more than (\d+) decimal places\./g, "Round it to $1 decimal places."],
  [/Ensure that there are no more than \d+ digits[^.]*\./g, "Enter a smaller number."],
  [/This field (may not be blank|may not be null|is required|cannot be blank)\./g, "Fill this in."],
  [/A valid integer is required\./g, "Enter a whole number."],
  [/^There is nothing at \/api\/\S+$/, GONE],
  [/^You do not have permission to perform this action\.$/, "Your role does not allow this. Ask an operator."],
  [/^after: There is no card (\d+)\.$/, "#$1 has been deleted, so nothing was done. Choose another card to wait for."],
  [/^There is no card (\d+)\.$/, "#$1 has been deleted, so nothing was done."],
  [/There is no '([^']*)'\.$/, "“$1” is not there any more. Choose another."],
  [/^step: (.*) has no step '.*/, "That step is no longer on $1, so nothing was done. Reload the page, and choose another."],
  [/^(after|deliverable|repository|teammate): /, ""],
  [/^This card has not failed and is not paused\.$/, "This card has been dealt with meanwhile, so there was nothing to start again."],
  [/^A choice is needed at .* It takes free text, as `text`\.$/, "Write your answer first."],
  [/^A choice is needed at .*/, "Press one of the answers. Your remark goes with it."],
  [/^Card \d+ has no worktree\.$/, "Its worktree has been removed meanwhile."],
  [/^The worktree stays\. Nobody has taken .*/, "$& Download the unverified patch first."],
  [/^Kandev failed to handle this\. The cause/, "Kandev failed to handle this. Try again. If it goes on failing, the cause"],
  [/^CSRF Failed: .*/, "This page is too old to send that. Copy what you typed, and reload it."],
  [/^argv: The executor '\w+' needs the program to run\./, "Name the program to run."],
  [/ --on_turn_(start|complete)--> /g, " → "],
];

export const plainly = (text) => SENTENCES.reduce((sofar, [pattern, words]) => sofar.replace(pattern, words), String(text));

const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);

// `steps[0].wip_limit` as "most cards at once".
export function labelOf(path) {
  const key = path.replace(/\[\d+\]/g, "").split(".").at(-1);
  return Object.hasOwn(LABELS, key) ? LABELS[key] : key.replaceAll("_", " ");
}

// `workflow` is the JSON form that was sent, if one was, and gives the steps' names.
export function problemInWords({ message, field, node_id: id }, workflow) {
  if (!field || !message.startsWith(`${field} `)) return plainly(message);
  const [, list, index, rest] = field.match(/^(steps|nodes|edges)\[(\d+)\]\.?(.*)$/) ?? [];
  const fault = message.slice(field.length);
  if (!list) return `The ${labelOf(field)}${fault}`;
  const name = list !== "edges" && (workflow?.[list]?.[index]?.name || (list === "nodes" && id));
  const place = name ? `“${name}”` : `${list === "edges" ? "Arrow" : "Step"} ${Number(index) + 1}`;
  return rest ? `${place}: ${labelOf(rest)}${fault}` : `${place}${fault}`;
}

export function refusalInWords({ message = "", fields = {}, problems = [] }, sent) {
  let words = message;
  for (const [path, fault] of Object.entries(fields)) {
    words = words.replace(`${path || "The body"}: ${fault}`, () => (path ? `${capitalised(labelOf(path))}: ${fault}` : fault));
  }
  for (const problem of problems) words = words.replace(problem.message, () => problemInWords(problem, sent));
  return plainly(words);
}
