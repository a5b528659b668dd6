import io
from argparse import ArgumentParser
from typing import Any

from django.core.management.base import CommandError

from workflows.management.commands._files import FileCommand, check_paths, refusal
from workflows.validation.reporters import fails, render_text


class Command(FileCommand):
    help = "Prints the IR of a graph workflow. Problems and blocking loops go to standard error."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("path", metavar="PATH", help="a file that holds one graph")
        super().add_arguments(parser)

    def prepare_stdout(self, stdout: io.TextIOWrapper) -> None:
        """Forces UTF-8 and LF, so that the output does not depend on the locale."""
        stdout.reconfigure(encoding="utf-8", newline="\n")

    def handle(self, *args: Any, **options: Any) -> None:
        path = options["path"]
        entries = check_paths([path], options["bound_loops"])
        if len(entries) > 1:
            raise CommandError(
                f"{path} holds {len(entries)} workflows. Name a file with one graph."
            )
        report = entries[0].report
        if report.kind == "pipeline":
            raise CommandError(
                f"{path} is a pipeline, and only a graph has IR. Use check_workflows."
            )
        if fails(report, strict=True):
            self.stderr.write(render_text(entries), style_func=str)
        if report.ir is None and not fails(report):
            self.stderr.write(f"{path} was not compiled, since one of its children is not here.")
        if report.ir is None or fails(report):
            raise refusal(f"{path} was not compiled.", [path])
        self.print_result(report.ir.to_text())
