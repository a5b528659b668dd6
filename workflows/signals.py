"""How the board takes part in a workflow's write. A receiver may refuse it by raising."""

from django.dispatch import Signal

# Sent with `workflow`, its `previous` definition and `move_cards`, in the transaction that gave
# it a new version.
revised = Signal()

# Sent with the stored `workflow` and the `actor` who wants to change it, before any write.
vetting = Signal()

# Sent with `workflow`, in the transaction that is about to delete it.
deleting = Signal()
