import hashlib
import json
from datetime import datetime, timedelta

from django.conf import settings
from django.contrib.auth.models import User
from django.db.models import F
from django.utils import timezone

from kandev.access.login_links import base_url
from kandev.access.roles import FIRST_OPERATOR, Actor
from kandev.exceptions import Refusal
from kandev.runs import ledger
from kandev.runs.models import Question, Run
from kandev.utils.text import cut_middle
from workflows.deliveries.alerts import Matter, record_failure, without_numbers
from workflows.deliveries.chat.markup import plain_to_markdown
from workflows.deliveries.outbox import enqueue
from workflows.deliveries.sources import caveats
from workflows.models import Delivery, Notification, Workflow
from workflows.runner.cuts import NOTIFICATION_CUT

MAX_QUOTE_LENGTH = 4_000
FOLDING_WINDOW = timedelta(hours=1)  # from the first of the like notifications
OF_THE_LATEST = ("run", "card_id", "subject", "text", "markdown", "is_result", "is_read")


def notify_owner(run: Run, subject: str, text: str, markdown: str = "") -> None:
    """Stores a notification, and also emails it if email is set up. A repeat is only counted.

    The text is plain. If a part of it is Markdown, `markdown` gives the whole as that.
    """
    _notify(run, subject, text, _fold_key(run, subject, text), markdown)


def notify_failure(run: Run) -> None:
    subject = f"{run.order['name']} failed"
    key = _fold_key(run, subject, without_numbers(run.error_message))
    _notify(run, subject, run.error_message, key)


def notify_refused_delivery(workflow: Workflow, refusal: Refusal) -> None:
    """Tells the owner and the channels, since a forge does not send a delivery again."""
    subject = f"{workflow} refused a webhook delivery"
    text = f"{refusal.message}\n\nNo run was started. Once that is mended, redeliver it."
    key = fold_key_of(workflow.pk, subject, refusal.code)
    hourly = f"{key}:{timezone.now():%Y%m%d%H}"
    path = workflow.get_absolute_url()
    record_failure(Matter(subject, text, path, hourly, alike=key))
    if owner := _owner(workflow.pk):
        linked = f"{plain_to_markdown(text)}\n\n[Open the workflow]({base_url()}{path})"
        notify(Notification(user=owner, subject=subject, text=text, markdown=linked), key)


def notify_question(run: Run, question: Question) -> None:
    asked = _paragraphs(question.prompt, question.asked_by)
    parts = [asked, question.subject, question.choices_in_words]
    quotes = [cut_middle(part, MAX_QUOTE_LENGTH) for part in parts]
    if quotes != parts:
        quotes.append("This was cut. Read the whole on the run's page before you answer.")
        message = f"The notification of the question at '{question.node}' was cut to an excerpt."
        run.warnings.get_or_create(code=NOTIFICATION_CUT, message=message)
    subject = f"{run.order['name']} is waiting for an answer"
    prompt, decided_on, *rest = [*quotes, *caveats(run)]
    text = _paragraphs(prompt, decided_on, *rest)
    # As on the run's page, only what is being decided on is Markdown.
    markdown = _paragraphs(plain_to_markdown(prompt), decided_on, *map(plain_to_markdown, rest))
    key = _fold_key(run, subject, text)
    # Whoever has answered the last such question must be told that there is another.
    still_asking = Question.objects.filter(closed_at=None).exclude(pk=question.pk).values("run")
    Notification.objects.filter(fold_key=key).exclude(run__in=still_asking).update(fold_key=None)
    _notify(run, subject, text, key, markdown)


def notify_result(run: Run, text: str) -> None:
    """Delivers a workflow's result to its owner."""
    subject = run.order["name"]
    if owner := owner_of(run):
        result = Notification(user=owner, run=run, subject=subject, text=text, is_result=True)
        notify(result, _fold_key(run, subject, text))
        ledger.log(run, "delivered", f"To its owner, {owner}.")


def notify(new: Notification, key: str) -> None:
    """Stores and emails an unsaved notification, or folds it into a recent one with that key.

    Its text is plain, unless it is a result or comes with its `markdown`.
    """
    if not (new.is_result or new.markdown):
        new.markdown = plain_to_markdown(new.text)
    user = new.user
    now, like = timezone.now(), Notification.objects.filter(user=user, fold_key=key)
    # The window reaches forward too, since machines' clocks differ.
    window = (now - FOLDING_WINDOW, now + FOLDING_WINDOW)
    like.exclude(created_at__range=window).update(fold_key=None)
    latest = {name: getattr(new, name) for name in OF_THE_LATEST}
    _, is_first = Notification.objects.get_or_create(user=user, fold_key=key, defaults=latest)
    if not is_first:
        like.update(count=F("count") + 1, repeated_at=now, **latest)
    elif user.email and settings.EMAIL_HOST:
        link = f"{base_url()}{new.path}"
        enqueue(
            new.run,
            Delivery.Kind.EMAIL,
            user.email,
            f"{new.text}\n\n{link}",
            new.subject,
            is_notification=True,
            markdown=new.markdown and f"{new.markdown}\n\n{link}",
        )


def mark_read(actor: Actor, until: datetime | None = None, only: int | None = None) -> None:
    """Marks the actor's own notifications as read. One that came after `until` stays unread."""
    actor.require_person("mark notifications as read")
    unread = Notification.objects.filter(user=actor.user, is_read=False)
    if until:
        unread = unread.alias(last=Notification.LAST_AT).filter(last__lte=until)
    (unread if only is None else unread.filter(pk=only)).update(is_read=True)


def fold_key_of(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


def _paragraphs(*texts: str) -> str:
    return "\n\n".join(filter(None, texts))


def _notify(run: Run, subject: str, text: str, key: str, markdown: str = "") -> None:
    if owner := owner_of(run):
        notify(
            Notification(user=owner, run=run, subject=subject, text=text, markdown=markdown), key
        )


def _fold_key(run: Run, subject: str, text: str) -> str:
    return fold_key_of(run.workflow_id, subject, text)


def owner_of(run: Run) -> User | None:
    return _owner(run.workflow_id, run.started_by_id)


def _owner(workflow_id: str, starter_id: int | None = None) -> User | None:
    active = User.objects.filter(is_active=True)
    owners = Workflow.objects.filter(pk=workflow_id).values("owner")
    return (
        active.filter(pk__in=owners).first()
        or active.filter(pk=starter_id or 0).first()
        or active.filter(username=FIRST_OPERATOR).first()
    )
