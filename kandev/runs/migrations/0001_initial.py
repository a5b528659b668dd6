import django.core.validators
import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Budget",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "scope",
                    models.CharField(
                        choices=[
                            ("installation", "the whole installation, each day"),
                            ("teammate", "one teammate, each day"),
                            ("run", "each run"),
                        ],
                        max_length=20,
                    ),
                ),
                (
                    "target",
                    models.SlugField(
                        blank=True,
                        default="",
                        help_text="The teammate's id. For runs, a workflow's id, or empty for every run.",
                        max_length=100,
                    ),
                ),
                ("turns", models.PositiveIntegerField(blank=True, null=True)),
                ("tokens", models.PositiveBigIntegerField(blank=True, null=True)),
                (
                    "cost",
                    models.DecimalField(
                        blank=True,
                        decimal_places=4,
                        max_digits=12,
                        null=True,
                        validators=[django.core.validators.MinValueValidator(0)],
                    ),
                ),
            ],
            options={
                "ordering": ["scope", "target"],
                "constraints": [
                    models.UniqueConstraint(fields=("scope", "target"), name="one_budget_a_target")
                ],
            },
        ),
        migrations.CreateModel(
            name="Pause",
            fields=[
                (
                    "id",
                    models.PositiveSmallIntegerField(
                        default=1, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("by", models.CharField(max_length=150)),
                ("since", models.DateTimeField(default=django.utils.timezone.now)),
            ],
            options={
                "constraints": [
                    models.CheckConstraint(condition=models.Q(("id", 1)), name="one_pause")
                ],
            },
        ),
        migrations.CreateModel(
            name="Run",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("turn", "Turn"),
                            ("build", "Build"),
                            ("workflow", "Workflow"),
                            ("coding", "Coding"),
                            ("test", "provider test"),
                        ],
                        max_length=20,
                    ),
                ),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("pending", "Pending"),
                            ("running", "Running"),
                            ("waiting", "Waiting"),
                            ("succeeded", "Succeeded"),
                            ("failed", "Failed"),
                            ("cancelled", "Cancelled"),
                        ],
                        default="pending",
                        max_length=20,
                    ),
                ),
                (
                    "card_id",
                    models.BigIntegerField(
                        blank=True, db_index=True, null=True, verbose_name="card"
                    ),
                ),
                (
                    "workflow_id",
                    models.CharField(
                        blank=True, db_index=True, max_length=100, verbose_name="workflow"
                    ),
                ),
                (
                    "cause",
                    models.CharField(
                        choices=[
                            ("request", "Request"),
                            ("schedule", "Schedule"),
                            ("webhook", "Webhook"),
                        ],
                        default="request",
                        max_length=20,
                    ),
                ),
                (
                    "working_copy",
                    models.TextField(blank=True, help_text="The repository that it works in."),
                ),
                (
                    "order",
                    models.JSONField(default=dict, help_text="What was asked. It never changes."),
                ),
                (
                    "checkpoint",
                    models.JSONField(default=dict, help_text="How far the work has come."),
                ),
                ("partial_reply", models.TextField(blank=True, editable=False)),
                ("waiting_for", models.TextField(blank=True)),
                (
                    "wake_at",
                    models.DateTimeField(blank=True, help_text="When a wait is over.", null=True),
                ),
                ("error_code", models.CharField(blank=True, max_length=50)),
                ("error_message", models.TextField(blank=True)),
                ("claim_token", models.UUIDField(editable=False, null=True)),
                ("lease_expires_at", models.DateTimeField(editable=False, null=True)),
                (
                    "sent_at",
                    models.DateTimeField(default=django.utils.timezone.now, editable=False),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("retried_at", models.DateTimeField(blank=True, null=True)),
                ("finished_at", models.DateTimeField(blank=True, db_index=True, null=True)),
                (
                    "started_by",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "ordering": ["-id"],
                "permissions": [("run_programs", "Can save and start what runs a program")],
            },
        ),
        migrations.CreateModel(
            name="Question",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("number", models.PositiveIntegerField()),
                ("node", models.CharField(max_length=200)),
                (
                    "kind",
                    models.CharField(
                        choices=[("gate", "Gate"), ("interruption", "Interruption")], max_length=20
                    ),
                ),
                ("prompt", models.TextField()),
                (
                    "subject",
                    models.TextField(blank=True, help_text="The text that is being decided on."),
                ),
                ("choices", models.JSONField(default=list)),
                ("takes_text", models.BooleanField(default=False)),
                ("choice", models.TextField(blank=True)),
                ("text", models.TextField(blank=True)),
                ("answered_by", models.CharField(blank=True, max_length=150)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "closed_at",
                    models.DateTimeField(help_text="When it was answered or withdrawn.", null=True),
                ),
                (
                    "run",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="questions",
                        to="runs.run",
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="ProcessGroup",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("claim_token", models.UUIDField()),
                ("host", models.CharField(max_length=255)),
                ("leader", models.PositiveIntegerField()),
                ("leader_started", models.FloatField()),
                (
                    "marker",
                    models.UUIDField(
                        help_text="In the environment of each, to find those that left."
                    ),
                ),
                (
                    "run",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="process_groups",
                        to="runs.run",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="RunEvent",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("kind", models.CharField(max_length=50)),
                ("text", models.TextField(blank=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "run",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="events",
                        to="runs.run",
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="RunStep",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("node", models.CharField(max_length=200)),
                ("visit", models.PositiveIntegerField()),
                ("outcome", models.CharField(max_length=200)),
                ("prompt", models.TextField(blank=True)),
                ("output", models.TextField(blank=True)),
                (
                    "detail",
                    models.TextField(
                        blank=True, help_text="Why it failed, or what else it printed."
                    ),
                ),
                ("finished_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "run",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="steps",
                        to="runs.run",
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="Usage",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("teammate", models.CharField(max_length=50)),
                ("model", models.CharField(max_length=500)),
                ("node", models.CharField(blank=True, max_length=200)),
                ("visit", models.PositiveIntegerField(blank=True, null=True)),
                (
                    "input_tokens",
                    models.PositiveBigIntegerField(help_text="Empty until reported.", null=True),
                ),
                ("output_tokens", models.PositiveBigIntegerField(null=True)),
                (
                    "cost",
                    models.DecimalField(
                        decimal_places=8,
                        help_text="Empty where the price is unknown.",
                        max_digits=22,
                        null=True,
                    ),
                ),
                ("reserved_tokens", models.PositiveBigIntegerField(default=0, editable=False)),
                (
                    "reserved_cost",
                    models.DecimalField(decimal_places=8, default=0, editable=False, max_digits=22),
                ),
                ("claim_token", models.UUIDField(editable=False, null=True)),
                (
                    "created_at",
                    models.DateTimeField(db_index=True, default=django.utils.timezone.now),
                ),
                (
                    "run",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="calls",
                        to="runs.run",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "usage",
                "ordering": ["id"],
            },
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["status", "wake_at"], name="runs_by_status"),
        ),
        migrations.AddConstraint(
            model_name="run",
            constraint=models.UniqueConstraint(
                condition=models.Q(("status__in", ("pending", "running", "waiting"))),
                fields=("card_id",),
                name="one_live_run_a_card",
            ),
        ),
        migrations.AddConstraint(
            model_name="run",
            constraint=models.UniqueConstraint(
                condition=models.Q(
                    ("status__in", ("pending", "running", "waiting")),
                    models.Q(("working_copy", ""), _negated=True),
                ),
                fields=("working_copy",),
                name="one_live_run_a_working_copy",
            ),
        ),
        migrations.AddConstraint(
            model_name="run",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(
                        ("claim_token__isnull", False),
                        ("lease_expires_at__isnull", False),
                        ("status", "running"),
                    ),
                    models.Q(
                        models.Q(("status", "running"), _negated=True),
                        ("claim_token__isnull", True),
                    ),
                    _connector="OR",
                ),
                name="claimed_only_while_running",
            ),
        ),
        migrations.AddConstraint(
            model_name="question",
            constraint=models.UniqueConstraint(fields=("run", "number"), name="asked_once"),
        ),
        migrations.AddConstraint(
            model_name="runstep",
            constraint=models.UniqueConstraint(
                fields=("run", "node", "visit"), name="a_visit_finishes_once"
            ),
        ),
    ]
