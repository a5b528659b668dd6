"""The card admin. Its form only collects input: `board.services.cards` does every write."""

from copy import copy
from typing import Any

from django import forms
from django.contrib import admin
from django.contrib.auth.models import User
from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.template.loader import render_to_string

from board.coding import admin as coding_admin  # noqa: F401
from board.models import DEFAULT_BOARD, MAX_PARENTS, Card, Message
from board.services import cards
from kandev.api.authentication import actor_of
from kandev.edits.forms import DELETED, their_change
from kandev.exceptions import Refusal
from kandev.utils.text import as_number
from workflows.admin.fields import Line, Text
from workflows.admin.mixins import RefusableDeletion
from workflows.models import Workflow

SETTINGS = ["title", "note", "assignee", "reviewers", "deliverable", "repository", "after"]
TEXTS = ("title", "note", "message")
LATEST_MESSAGES = 100
REFUSAL = "kandev.refusal"  # a key of the request's META


class CardNumbers(forms.Field):
    """Typed, since a list of every card would be too long to choose from."""

    def prepare_value(self, value: Any) -> str:
        if isinstance(value, str):
            return value
        return ", ".join(str(card.pk) for card in value or ())

    def to_python(self, value: Any) -> list[int]:
        words = str(value or "").replace(",", " ").split()
        numbers = [as_number(word.removeprefix("#")) for word in words]
        if not all(numbers) or len(numbers) > MAX_PARENTS:
            raise forms.ValidationError(f"Give the numbers of up to {MAX_PARENTS} cards.")
        return sorted(set(filter(None, numbers)))

    def has_changed(self, initial: Any, data: Any) -> bool:
        try:
            return bool(self.to_python(data) != initial)
        except forms.ValidationError:
            return True


class CardForm(forms.ModelForm[Card]):
    note = Text(rows=6, help_text="With the title, the task description that agents are given.")
    reviewers = forms.ModelMultipleChoiceField(
        User.objects.none(), required=False, widget=forms.CheckboxSelectMultiple
    )
    after = CardNumbers(
        required=False, help_text="It starts no work until these cards are ready, such as 12, 14."
    )
    message = Text(label="Send a message", strip=True, help_text="It starts a turn.")

    refusal: Refusal | None = None

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        card, fields = self.instance, self.fields
        people = Q(is_active=True) | (Q(pk__in=card.reviewers.all()) if card.pk else Q())
        self._offer("reviewers", User.objects.filter(people).order_by("username"))
        if not card.pk:
            self._offer("workflow", Workflow.objects.filter(kind=Workflow.Kind.PIPELINE))
            self.initial.setdefault("workflow", DEFAULT_BOARD)
        elif "step" in fields:
            fields["step"] = Line(
                required=True,
                help_text="Changing it is a move: it cancels a running turn.",
                widget=forms.Select(choices=[(step.id, step.name) for step in card.pipeline.steps]),
            )
        # Detect edits against the values shown, so saving keeps an agent's concurrent changes.
        for name in fields.keys() & {*SETTINGS, "step"}:
            fields[name].show_hidden_initial = True

    def _offer(self, name: str, rows: QuerySet[Any]) -> None:
        if isinstance(field := self.fields.get(name), forms.ModelChoiceField):
            field.queryset = rows

    @property
    def seen(self) -> dict[str, str]:
        """The texts as the page showed them."""
        keys = {name: self.add_initial_prefix(name) for name in ("title", "note")}
        return {name: self.data[key] for name, key in keys.items() if key in self.data}

    def _show_conflict(self, theirs: dict[str, str]) -> None:
        """Shows the other edit, and lets the next save replace it."""
        data: Any = copy(self.data)
        for name, text in theirs.items():
            data[self.add_initial_prefix(name)] = text
            self.add_error(name, their_change(text))
        self.data = data

    def clean(self) -> None:
        if self.refusal and self.refusal.code == "edit_conflict":
            self._show_conflict(self.refusal.details["current"])
        elif self.refusal:
            name, _, reason = self.refusal.message.partition(": ")
            if name in self.fields:
                self.add_error(name, reason)
            else:
                self.add_error(None, self.refusal.message)


@admin.register(Card)
class CardAdmin(RefusableDeletion[Card]):
    form = CardForm
    list_display = ["title", "workflow", "step_name", "assignee", "status", "updated_at"]
    list_filter = [("workflow", admin.RelatedOnlyFieldListFilter), "assignee", "deliverable"]
    list_select_related = ["assignee"]
    search_fields = ["title", "note"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Card]:
        return Card.objects.for_display()

    def get_fields(self, request: HttpRequest, obj: Card | None = None) -> list[Any]:
        if obj is None:
            return [*SETTINGS, "workflow"]
        if not self.has_change_permission(request, obj):
            return [*SETTINGS, "workflow", "step_name", "status", "conversation"]
        return [*SETTINGS, "workflow", "step", "status", "conversation", "message"]

    def get_readonly_fields(self, request: HttpRequest, obj: Card | None = None) -> list[str]:
        return ["workflow", "step_name", "status", "conversation"] if obj else []

    def get_form(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        form: Any = super().get_form(request, *args, **kwargs)  # a new class each time
        form.refusal = request.META.get(REFUSAL)
        return form

    def formfield_for_dbfield(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        """Omits the admin's pop-ups for related rows, which the workflow editor cannot serve."""
        if db_field.is_relation:
            return db_field.formfield(**kwargs)
        return super().formfield_for_dbfield(db_field, request, **kwargs)

    def change_view(self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any) -> Any:
        """Gives back what was typed for a card that has been deleted meanwhile."""
        typed = {name: text for name in TEXTS if (text := request.POST.get(name))}
        if typed and self.get_object(request, object_id) is None:
            context = {**self.admin_site.each_context(request), "reason": DELETED, "typed": typed}
            context["title"] = "This card is gone"
            return render(request, "admin/board/card/deleted.html", context)
        return super().change_view(request, object_id, *args, **kwargs)

    def changeform_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        try:
            return super().changeform_view(request, *args, **kwargs)
        except Refusal as refusal:
            # The write was rolled back. Submit again, so the form shows the refusal as its error.
            request.META[REFUSAL] = refusal
            return super().changeform_view(request, *args, **kwargs)

    def save_model(self, request: HttpRequest, obj: Card, form: CardForm, change: bool) -> None:
        actor, typed = actor_of(request), form.cleaned_data
        if not change:
            fields = {name: typed[name] for name in [*SETTINGS, "workflow"]}
            obj.pk = cards.create_card(actor, **fields).pk
            return
        changed = {name: typed[name] for name in form.changed_data if name != "message"}
        cards.edit_card(obj.pk, actor, seen=form.seen, **changed)
        if typed["message"]:
            cards.send_message(obj.pk, typed["message"], actor)

    def save_related(self, request: HttpRequest, form: Any, formsets: Any, change: bool) -> None:
        """Does nothing, since `save_model` has already set the reviewers and `after`."""

    def delete_model(self, request: HttpRequest, obj: Card) -> None:
        cards.delete_card(obj.pk, actor_of(request))

    @admin.display(description="step")
    def step_name(self, card: Card) -> str:
        return card.current_step.name

    def status(self, card: Card) -> str:
        stop = card.paused or card.error or card.blocked
        return card.status.capitalize() + (f": {stop['message']}" if stop else "")

    def conversation(self, card: Card) -> str:
        newest_first = Message.objects.filter(card=card).in_order().reverse()
        latest = list(newest_first[:LATEST_MESSAGES])[::-1]
        context = {"card": card, "latest": latest, "is_cut": len(latest) == LATEST_MESSAGES}
        return render_to_string("admin/board/card/_conversation.html", context)
