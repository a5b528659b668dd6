"""Short ways to write graphs that call tools, and the replies of the agents in them."""

import json

from tests.factories import WorkflowFactory, line
from tests.support.outside_tools import connect

INBOX = {"kind": "channel", "target": "inbox"}


def tool(id, name, **attributes):
    return {"id": id, "kind": "tool_call", "tool": name, **attributes}


def offer_tool(properties, **definitions):
    """Adds a reading tool with this schema, and returns its name. Its server is never started."""
    schema = {"type": "object", "properties": properties, "$defs": definitions}
    connect("mcp", command="unused", reads=["find"], tools={"find": {"parameters": schema}}).save()
    return "far.find"


def agent(id, prompt="Sort these.", **attributes):
    return {"id": id, "kind": "agent", "prompt": prompt, **attributes}


def graph(*nodes, name="Triage", trigger=(), destination=INBOX):
    """The JSON form of a line from a trigger, through these nodes, to the inbox."""
    start = {"id": "start", "kind": "trigger", **dict(trigger)}
    end = {"id": "send", "kind": "output", "destination": destination}
    return {"name": name, **line(start, *nodes, end)}


def saved(*nodes, **options):
    return WorkflowFactory(**graph(*nodes, **options))


def items(*asked, prose="Here they are."):
    return f"{prose}\n{json.dumps({'items': asked})}"


def data_in(prompt):
    """The items that a prompt gives, from each of its reading steps."""
    blocks = (part.partition("\n</data>")[0] for part in prompt.split("<data>\n")[1:])
    return [item for block in blocks for item in json.loads(block)]


def warned(run):
    return dict(run.warnings.values_list("code", "message"))
