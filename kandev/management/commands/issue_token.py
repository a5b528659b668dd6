from argparse import ArgumentParser
from typing import Any

from kandev.commands import HomeCommand, named_user
from kandev.models import Token


class Command(HomeCommand):
    help = "Print a new API token for the user. It cannot be shown again."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("user")
        parser.add_argument(
            "--agent",
            action="store_true",
            help="a token that can never apply, confirm, approve, answer or reset the fuse",
        )

    def handle(self, *args: Any, **options: Any) -> None:
        self.stdout.write(Token.issue(named_user(options["user"]), is_agent=options["agent"]))
