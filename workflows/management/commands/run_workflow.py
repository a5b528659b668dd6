import json
import signal
import threading
from pathlib import Path
from typing import Any

from django.core.management.base import CommandError, CommandParser
from rest_framework.utils.encoders import JSONEncoder

from kandev.access.roles import Actor
from kandev.runs.advice import with_settings
from kandev.runs.models import Kind, Run, Status
from kandev.runs.serializers import RunSerializer
from kandev.utils.terminal import escape_controls
from workflows.management.commands._output import WorkflowCommand
from workflows.management.commands._stored import add_graph_arguments, stored_or_read
from workflows.models import Delivery, Workflow
from workflows.runner.foreground import follow
from workflows.runner.starting import RunOptions, retry_run, start_checked, start_run
from workflows.runner.terminal import Keyboard, Terminal
from workflows.services.directory import current_directory
from workflows.validation.reporters import printable

STILL_WAITING = 3


class Command(WorkflowCommand):
    help = (
        "Runs a graph in the foreground. Exits 0 if it succeeds, 1 if it does not, and 3 if it is "
        "left waiting for an answer."
    )

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("workflow", nargs="?", metavar="PATH_OR_ID")
        parser.add_argument(
            "--resume", type=int, metavar="RUN", help="go on with a run that waits or has stopped"
        )
        parser.add_argument("--model", default="", help="the model for every step")
        parser.add_argument("--repository", metavar="FOLDER", help="where commands work")
        add_graph_arguments(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        def say(text: str) -> None:
            (self.stderr if options["json"] else self.stdout).write(
                escape_controls(text), style_func=str
            )

        run = self._start(options) if options["resume"] is None else self._resume(options)
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, signal.default_int_handler)
        say(printable(f"{run}: {run.order['name']}"))
        follow(run, Terminal(say, Keyboard()), say)
        for delivery in run.deliveries.filter(status=Delivery.Status.PENDING):
            say(printable(f"`kandev up` will keep trying {delivery}. {delivery.error}"))
        for message in run.warnings.values_list("message", flat=True):
            say(printable(f"Warning: {message}"))
        if options["json"]:
            self.stdout.write(json.dumps(RunSerializer(run).data, cls=JSONEncoder, indent=2))
        go_on = f"To go on: kandev run_workflow --resume {run.pk}"
        if run.is_live:
            raise CommandError(f"{run} waits for an answer. {go_on}", returncode=STILL_WAITING)
        if run.status == Status.FAILED:
            why = with_settings(run.error_code, run.error_message)
            raise CommandError(printable(f"{run} failed ({run.error_code}). {why} {go_on}"))
        if run.status == Status.CANCELLED:
            raise CommandError(f"{run} was cancelled. {go_on}")
        say(f"{run} succeeded. Its folder is {run.folder}")

    def _start(self, options: dict[str, Any]) -> Run:
        if not options["workflow"]:
            raise CommandError("Name a file or a stored workflow, or give --resume.", returncode=2)
        repository = str(Path(options["repository"]).absolute()) if options["repository"] else ""
        how = RunOptions(dict(options["input"]), options["model"], repository, in_foreground=True)
        found = stored_or_read(options["workflow"], options["bound_loops"], current_directory())
        if isinstance(found, Workflow):
            return start_run(found.pk, Actor(), how)
        return start_checked(found, Actor(), how)

    def _resume(self, options: dict[str, Any]) -> Run:
        if options["input"] or options["model"] or options["repository"]:
            self.stderr.write(
                "A run keeps the inputs, the model and the folder that it began with."
            )
        run = Run.objects.filter(pk=options["resume"], kind=Kind.WORKFLOW).first()
        if run is None:
            raise CommandError(f"There is no workflow run {options['resume']}.")
        if run.status in (Status.FAILED, Status.CANCELLED):
            retry_run(run, Actor())
        return run
