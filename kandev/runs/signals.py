"""How the apps above the ledger take part in its transactions."""

from django.dispatch import Signal

# Sent with `run` before its row is written. Whoever the run belongs to takes their lock here, so
# that locks are always taken in one order.
locking = Signal()

# Sent with `run` in the transaction in which it failed or was cancelled.
stopped = Signal()

# Sent with `now` at each sweep, for the timers and the housekeeping of the apps above.
sweeping = Signal()

# Sent with `before`, now and then: records older than that are no longer kept.
pruning = Signal()
