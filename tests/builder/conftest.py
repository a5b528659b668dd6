import pytest

from tests.factories import proposal
from tests.support.work import work


@pytest.fixture(autouse=True)
def long_lease(settings):
    """A renewal comes from another thread, and would wait for the test's own transaction."""
    settings.KANDEV_LEASE = 600


@pytest.fixture
def start_build(api, model):
    """Moves a new workflow card to In Progress, where its build is then pending."""

    def start(**fields):
        card = api.add_card(deliverable="workflow", **fields)
        card.move("in_progress")
        return card

    return start


@pytest.fixture
def build(start_build, model):
    """A card whose build the model has answered so."""

    def build(answer=None, **fields):
        model.reply(proposal() if answer is None else answer)
        card = start_build(**fields)
        work()
        return card

    return build
