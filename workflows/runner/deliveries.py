"""Where an output's text goes. All of it is written in the output step's own transaction."""

from kandev.runs import ledger
from kandev.runs.models import Run
from workflows.compiler import ir
from workflows.models import Channel, Delivery
from workflows.runner.notifications import tell_owner
from workflows.runner.outbox import enqueue


def deliver(run: Run, destination: ir.Delivery, key: str, text: str) -> None:
    target = destination.target or ""
    match destination.kind:
        case "channel":
            _post(run, target, key, text)
        case "email":
            enqueue(run, Delivery.Kind.EMAIL, target, text, run.order["name"])
        case "owner":
            tell_owner(run, run.order["name"], text)


def _post(run: Run, channel_id: str, key: str, text: str) -> None:
    channel = Channel.objects.filter(pk=channel_id).first()
    if channel is None:
        message = f"The channel '{channel_id}' was deleted. Add it again, and retry the run."
        raise ledger.Failure("unknown_channel", message)
    channel.messages.create(run=run, key=key, text=text)
    ledger.log(run, "delivered", f"To the channel {channel_id}.")
    if channel.webhook_url:
        enqueue(run, Delivery.Kind.WEBHOOK, channel_id, text)
