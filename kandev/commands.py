"""The base of every command that uses the database."""

import io
import sys
from typing import Any

from django.contrib.auth.models import User
from django.core.management.base import BaseCommand, CommandError

from kandev.errors import Refusal
from kandev.home import prepare_home


class HomeCommand(BaseCommand):
    """Works in a new home too, and reports a refusal without a traceback."""

    requires_system_checks = []

    def execute(self, *args: Any, **options: Any) -> str | None:
        prepare_home()
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace", line_buffering=True)
        try:
            return super().execute(*args, **options)
        except Refusal as refusal:
            raise CommandError(refusal.message) from refusal


def named_user(username: str) -> User:
    user = User.objects.filter(username=username, is_active=True).first()
    if user is None:
        raise CommandError(f"There is no active user '{username}'. Add one at /admin/auth/user/.")
    return user
