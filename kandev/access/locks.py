from django.contrib.auth.models import User

from kandev.errors import Conflict


def lock_active(person: User) -> None:
    """Before making a token or a link, so that a deactivation either refuses it or ends it."""
    if not User.objects.select_for_update().filter(pk=person.pk, is_active=True).first():
        raise Conflict("deactivated", f"{person} is deactivated. Reactivate the account first.")
