import pytest

from tests.factories import WorkflowFactory


@pytest.fixture(autouse=True)
def long_lease(settings):
    """A renewal comes from another thread, and would wait for the test's own transaction."""
    settings.KANDEV_LEASE = 600


@pytest.fixture
def card_on(api, model):
    """A new card in the first of these steps, on a board of its own."""

    def add(*steps, board=None, **fields):
        return api.add_card(workflow=WorkflowFactory(steps=[*steps], **board or {}).pk, **fields)

    return add
