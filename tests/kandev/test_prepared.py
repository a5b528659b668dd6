import uuid
from datetime import timedelta
from decimal import Decimal

import pytest
from django.contrib.auth.backends import ModelBackend
from django.contrib.auth.models import Permission, User
from django.db.models import F
from django.utils import timezone

from kandev.prepared import Prepared
from kandev.runs.models import Run, Usage
from kandev.statements import insert, update

pytestmark = pytest.mark.django_db

ODD_TEXT = "100% 'odd' %s"


def values(row):
    return [getattr(row, field.attname) for field in row._meta.concrete_fields]


def test_it_gives_the_orms_objects_and_is_built_once(django_assert_num_queries):
    built = []

    def calls(since, teammate):
        built.append(teammate)
        found = Usage.objects.filter(teammate=teammate, created_at__gte=since, node__contains="%")
        return found.select_related("run").annotate(asked=F("run__order"))

    now = timezone.now()
    run = Run.objects.create(kind="turn", order={"a": [1, None, "é"]})
    for teammate, age in ((ODD_TEXT, 0), (ODD_TEXT, 2), ("other", 0)):
        fields = {"cost": Decimal("0.00000125"), "claim_token": uuid.uuid4(), "node": "5%"}
        run.calls.create(teammate=teammate, created_at=now - timedelta(seconds=age), **fields)

    prepared = Prepared(calls)
    with django_assert_num_queries(2):
        [got] = prepared(now, ODD_TEXT)
        assert (values(got.run), got.asked) == (values(run), run.order)
        assert prepared.first(now, "nobody") is None
    assert len(built) == 1
    assert values(got) == values(calls(now, ODD_TEXT).get())


def test_it_gives_tuples_in_the_order_asked_and_defers_fields():
    run = Run.objects.create(kind="turn", order={"a": 1})
    some = Prepared(lambda pk: Run.objects.filter(pk=pk).values_list("sent_at", "order", "id"))
    assert some(run.pk) == [(run.sent_at, {"a": 1}, run.pk)]
    [light] = Prepared(lambda: Run.objects.defer("order"))()
    assert (light.get_deferred_fields(), light.order) == ({"order"}, {"a": 1})


def test_plain_writes_store_what_the_orm_would():
    token, now = uuid.uuid4(), timezone.now()
    held = {"status": "running", "claim_token": token, "lease_expires_at": now}
    insert(run := Run(kind="turn", order={"text": ODD_TEXT}, **held))
    assert values(Run.objects.get(**held)) == values(run)
    assert update(Run, {"id": run.pk, "claim_token": uuid.uuid4()}, checkpoint={"n": 1}) == 0
    assert update(Run, {"id": run.pk, "claim_token": token}, checkpoint={"n": 2}, wake_at=now) == 1
    assert Run.objects.values_list("checkpoint", "wake_at").get() == ({"n": 2}, now)


@pytest.mark.parametrize("account", [{}, {"is_active": False}, {"is_superuser": True}])
def test_permissions_are_those_of_djangos_own_backend(viewer, member, account):
    viewer.user_permissions.add(Permission.objects.get(codename="run_programs"))
    User.objects.filter(pk=viewer.pk).update(**account)
    for pk in (viewer.pk, member.pk):
        expected = ModelBackend().get_all_permissions(User.objects.get(pk=pk))
        assert User.objects.get(pk=pk).get_all_permissions() == expected
