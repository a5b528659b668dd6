"""How the board takes part in a workflow's write. A receiver may refuse it by raising."""

from django.dispatch import Signal

# Sent with `workflow`, its `previous` definition and `move_cards`, in the transaction that gave
# it a new version.
revised = Signal()

# Sent with `workflow`, in the transaction that is about to delete it.
deleting = Signal()
