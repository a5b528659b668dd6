// The table of step kinds: what each is called, what a new one holds, and its form.
// `fields` and `more` take the node and the form, and return elements.

import { h } from "../../kandev/dom.js";
import { argumentFields, mappingFields } from "./arguments.js";
import { edgesFrom, titleOf } from "./edits.js";
import { assign, durationField, numberField, selectField, textField, tickField, ticksField } from "./fields.js";
import { scheduleFields } from "./schedule.js";

const note = (text) => h("small", {}, text);
const missing = (id) => `${id} (not found)`;

function failureFields(node, form) {
  const others = form.graph.nodes.filter((each) => each.kind !== "trigger").map((each) => [each.id, titleOf(each)]);
  return [
    node.kind !== "workflow" && numberField("Retries after an error", form.bind(node, "max_retries"), { min: 0 }),
    selectField("If it fails, go to", form.bind(node, "retry_target"), [[undefined, "No other step"], ...others], { other: missing }),
    tickField("Fail the run if this step cannot run", form.bind(node, "on_error"), { on: "stop" }),
  ];
}

function toolFields(node, form) {
  const { tools } = form.choices;
  const tool = tools.find((each) => each.name === node.tool);
  const choose = (name) => form.change("tool", true, () => {
    const { parameters, writes } = tools.find((each) => each.name === name) ?? { parameters: {} };
    assign(node, "tool", name);
    assign(node, "args", Object.fromEntries(Object.entries(node.args ?? {}).filter(([key]) => key in (parameters.properties ?? {}))));
    delete node[writes ? "only_new" : "min_items"];
  });
  const options = tools.map(({ name, writes }) => [name, `${name} (${writes ? "writes" : "reads"})`]);
  return [
    selectField("Tool", { key: "tool", get: () => node.tool, set: choose }, options, { hint: tool?.description, other: missing }),
    tool?.writes && note("The teammate before this step fills in what you leave empty."),
    tool && argumentFields(form.bind(node, "args"), tool, form),
    tool && !tool.writes && tickField("Only items that this workflow has not handled", form.bind(node, "only_new")),
    tool?.writes && numberField("Fewest writes", form.bind(node, "min_items"), { min: 0, max: 10_000, placeholder: 0 }),
    tool && numberField(tool.writes ? "Most writes" : "Most items", form.bind(node, "max_items"), { max: 10_000, placeholder: tool.writes ? 10 : "All" }),
  ];
}

function destinationFields(node, form) {
  const { channels } = form.choices;
  const kind = node.destination?.kind;
  const inbox = (channels.find(([id]) => id === "inbox") ?? channels[0])?.[0];
  const choose = (to) => form.change("destination", true, () => assign(node, "destination", to && { kind: to, ...(to === "channel" && { target: inbox }) }));
  const kinds = [["channel", "A channel"], ["email", "An email address"], ["owner", "The workflow's owner"], [undefined, "Nowhere: just end the run"]];
  return [
    selectField("Deliver to", { key: "destination", get: () => kind, set: choose }, kinds),
    kind === "channel" && selectField("Channel", form.bind(node.destination, "target"), channels, { other: missing }),
    kind === "email" && textField("Address", form.bind(node.destination, "target"), { inputmode: "email", read: (text) => text.trim() }),
  ];
}

function childFields(node, form) {
  const choose = (id) => form.change("workflow", true, () => {
    assign(node, "workflow", id);
    for (const key of ["version", "pinned"]) delete node[key];
  });
  const others = form.choices.graphs.filter(([id]) => id !== form.workflow);
  return [
    selectField("Workflow", { key: "workflow", get: () => node.workflow, set: choose }, others),
    mappingFields(form.bind(node, "inputs"), { properties: { goal: { description: "Default: this workflow's goal." } } }, form.memory),
  ];
}

const joinPolicy = (node, form) =>
  selectField("Go on", form.bind(node, "join_policy"), [[node.join_policy === "wait_all" ? "wait_all" : undefined, "When every branch is done"], ["first_success", "When one succeeds"]]);

export const KINDS = new Map(Object.entries({
  trigger: {
    label: "Start",
    fields: scheduleFields,
    more: (node, form) => [
      node.schedule && tickField("Skip a run that was missed", form.bind(node, "missed"), { on: "skip" }),
      textField("A webhook starts it only if", form.bind(node, "condition"), { hint: "Such as action=opened." }),
      numberField("Most steps in one run", form.bind(node, "recursion_limit")),
    ],
  },
  agent: {
    label: "Teammate",
    starter: { id: "ask", about: "An agent writes, from what came before.", fields: { name: "Ask", on_error: "stop" } },
    fields: (node, form) => [
      selectField("Teammate", form.bind(node, "agent"), [[undefined, "The default teammate"], ...form.choices.teammates], { other: missing }),
      textField("Prompt", form.bind(node, "prompt"), { rows: 6, placeholder: node.summary, hint: "It is also shown what the steps before it read or wrote." }),
    ],
    more: (node, form) => [
      ticksField("Tools that it may call", form.bind(node, "tools"), form.choices.tools.filter((tool) => !tool.writes).map(({ name }) => [name, name])),
      textField("Model", form.bind(node, "model"), { placeholder: "The teammate's" }),
      durationField("Time allowed", form.bind(node, "timeout")),
      failureFields(node, form),
    ],
  },
  human: {
    label: "Approval",
    starter: { id: "approval", about: "The run waits for a person's answer.", fields: { name: "Approval", prompt: "Go ahead?" }, exits: ["Approve", "Reject"] },
    fields: (node, form) => [textField("Question", form.bind(node, node.question && !node.prompt ? "question" : "prompt"), { rows: 3, placeholder: titleOf(node) })],
    more(node, form) {
      const answers = edgesFrom(form.graph, node.id).filter((edge) => !edge.freeform).map((edge) => [edge.label ?? edge.to, edge.label ?? edge.to]);
      return [
        durationField("Wait at most", form.bind(node, "timeout"), "Such as 2h or 1d. If empty, it waits for as long as it takes."),
        selectField("Then answer", form.bind(node, "default_choice"), [[undefined, "Nothing: the step fails"], ...answers]),
      ];
    },
  },
  tool_call: {
    label: "Tool",
    starter: { id: "tool", about: "Reads from the board or a connection, or writes to it.", fields: { name: "Tool", tool: "board.cards" } },
    fields: toolFields,
    more: failureFields,
  },
  condition: {
    label: "Condition",
    starter: { id: "check", about: "Takes one way for yes, and another for no.", fields: { name: "Check", field: "=item.go_on" }, exits: ["yes", "no"] },
    fields: (node, form) => [textField("Yes if this is true", form.bind(node, "field"), {
      hint: "A name such as is_urgent. The teammate before this step is asked for it.",
      show: (field) => field.replace(/^=item\./, ""),
      read: (text) => (text.startsWith("=") ? text : `=item.${text.trim().replace(/\s+/g, "_")}`),
    })],
  },
  wait: {
    label: "Wait",
    starter: { id: "wait", about: "Pauses the run.", fields: { name: "Wait", duration: "1h" } },
    fields: (node, form) => [durationField("Wait for", form.bind(node, "duration"))],
  },
  fork: {
    label: "Branches",
    starter: { id: "fork", about: "Runs several steps at once, and joins them.", fields: { name: "Fork" } },
    fields: (node, form) => [numberField("Most branches at once", form.bind(node, "max_parallel")), node.join_policy && joinPolicy(node, form)],
  },
  join: {
    label: "Join",
    starter: { id: "join", about: "Waits for branches, and goes on.", fields: { name: "Join" }, comesWithBranches: true },
    fields: (node, form) => [joinPolicy(node, form)],
  },
  workflow: {
    label: "Another workflow",
    starter: { id: "child", about: "Runs a stored graph as one step.", fields: { name: "Workflow" } },
    fields: childFields,
    more: failureFields,
  },
  command: {
    label: "Command",
    starter: { id: "command", about: "Runs a shell script.", fields: { name: "Command", on_error: "stop" }, isAllowed: (choices) => choices.may_run_programs },
    fields: (node, form) => [
      textField("Script", form.bind(node, "script"), { rows: 6, class: "code", spellcheck: "false", hint: "It reads the last step's text, and exit status 0 is success." }),
      !form.choices.may_run_programs && note("Only an operator can save a workflow that runs commands."),
    ],
    more: (node, form) => [
      durationField("Time allowed", form.bind(node, "timeout")),
      tickField("Run it in the sandbox", form.bind(node, "sandbox")),
      tickField("It is safe to repeat after a crash", form.bind(node, "idempotent")),
      failureFields(node, form),
    ],
  },
  output: {
    label: "End",
    starter: { id: "send", about: "Delivers the text, and ends the run.", fields: { name: "Send", destination: { kind: "owner" } }, isLast: true },
    fields: destinationFields,
  },
}).map(([name, kind]) => [name, { name, ...kind }]));

// As in a run, a prompt makes an agent of a condition, of a command with no script, and of an unknown kind.
export function kindOf(node) {
  const yields = !KINDS.has(node.kind) || node.kind === "condition" || (node.kind === "command" && !node.script);
  return KINDS.get(yields && node.prompt ? "agent" : node.kind) ?? { label: "Unknown kind", fields: KINDS.get("agent").fields };
}
