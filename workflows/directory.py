"""What a workflow may name. Pickers, the builder's grounding and the validator all ask here."""

from kandev.agents.models import Teammate
from workflows.draft import Directory
from workflows.models import Channel

INBOX = "inbox"


def deliverable_channels() -> dict[str, str]:
    return dict(Channel.objects.values_list("id", "name"))


def current_directory() -> Directory:
    return Directory(dict(Teammate.objects.values_list("id", "name")), deliverable_channels())
