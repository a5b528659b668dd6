import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import kandev.encryption


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("agents", "0001_initial"),
        ("runs", "0001_initial"),
        ("workflows", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="CodingRun",
            fields=[
                (
                    "run",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="coding",
                        serialize=False,
                        to="runs.run",
                    ),
                ),
                ("frozen_plan", models.JSONField()),
                ("executor", models.CharField(max_length=20)),
                (
                    "teammate",
                    models.CharField(
                        blank=True, help_text="Whose settings it took.", max_length=50
                    ),
                ),
                ("executor_config", kandev.encryption.ConfigWithSecrets()),
                ("verification_timeout", models.FloatField()),
                ("vcs", models.CharField(max_length=10)),
                ("baseline", models.JSONField()),
                ("task", models.CharField(blank=True, max_length=200)),
                (
                    "phase",
                    models.CharField(
                        choices=[
                            ("executing", "Executing"),
                            ("awaiting_review", "Awaiting Review"),
                            ("awaiting_scope_resolution", "Awaiting Scope Resolution"),
                            ("awaiting_host", "Awaiting Host"),
                            ("completed", "Completed"),
                            ("needs_human", "Needs Human"),
                            ("blocked", "Blocked"),
                            ("budget_exhausted", "Budget Exhausted"),
                            ("aborted", "Aborted"),
                        ],
                        default="executing",
                        max_length=30,
                    ),
                ),
                (
                    "revision",
                    models.PositiveIntegerField(default=0, help_text="Counts its changes."),
                ),
                (
                    "work",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("execute", "Execute"),
                            ("review", "Review"),
                            ("accept", "Accept"),
                            ("judge", "Judge"),
                        ],
                        max_length=10,
                    ),
                ),
                ("work_is_begun", models.BooleanField(default=False)),
                (
                    "acceptance",
                    models.JSONField(help_text="The decision that is being verified.", null=True),
                ),
                (
                    "refusal",
                    models.JSONField(help_text="Why the last acceptance did not hold.", null=True),
                ),
                ("max_cycles", models.PositiveIntegerField()),
                ("model", models.TextField(blank=True)),
                ("handle", models.TextField(blank=True)),
                ("activity", models.TextField(blank=True)),
                ("stop_code", models.CharField(blank=True, max_length=50)),
                ("stop_reason", models.TextField(blank=True)),
                (
                    "leftovers",
                    models.JSONField(
                        default=dict, help_text="Untracked files that verifying left."
                    ),
                ),
                (
                    "project_config",
                    models.JSONField(default=dict, help_text="As a person last saved it."),
                ),
                (
                    "config_stamps",
                    models.JSONField(default=dict, help_text="Tells who saved it last."),
                ),
                (
                    "taken_at",
                    models.DateTimeField(help_text="When a person took the patch.", null=True),
                ),
            ],
            options={
                "ordering": ["-run_id"],
            },
        ),
        migrations.CreateModel(
            name="Repository",
            fields=[
                (
                    "id",
                    models.SlugField(
                        help_text="What cards call it.", primary_key=True, serialize=False
                    ),
                ),
                ("name", models.CharField(max_length=100)),
                (
                    "path",
                    models.CharField(
                        help_text="The root of a git repository on Kandev's machine.",
                        max_length=1000,
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "repositories",
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="Card",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("title", models.CharField(max_length=500)),
                ("note", models.TextField(blank=True)),
                ("step", models.CharField(max_length=200)),
                (
                    "deliverable",
                    models.CharField(
                        choices=[("once", "Once"), ("workflow", "Workflow")],
                        default="once",
                        max_length=20,
                    ),
                ),
                ("plan", models.JSONField(blank=True, null=True)),
                ("proposal", models.JSONField(blank=True, null=True)),
                ("output", models.JSONField(blank=True, null=True)),
                (
                    "waiting",
                    models.JSONField(
                        blank=True, help_text="A move that cannot fire yet.", null=True
                    ),
                ),
                (
                    "error",
                    models.JSONField(blank=True, help_text="Why its last run stopped.", null=True),
                ),
                (
                    "paused",
                    models.JSONField(blank=True, help_text="Why the fuse stopped it.", null=True),
                ),
                ("unattended_turns", models.PositiveIntegerField(default=0)),
                ("unattended_hops", models.JSONField(blank=True, default=list)),
                ("plan_mode", models.BooleanField(default=False)),
                (
                    "context_after_run",
                    models.BigIntegerField(
                        default=0, help_text="Agents see the conversation from the next run on."
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("updated_at", models.DateTimeField(auto_now=True)),
                (
                    "assignee",
                    models.ForeignKey(
                        default="assistant",
                        on_delete=django.db.models.deletion.SET_DEFAULT,
                        to="agents.teammate",
                    ),
                ),
                ("reviewers", models.ManyToManyField(blank=True, to=settings.AUTH_USER_MODEL)),
                (
                    "workflow",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="cards",
                        to="workflows.workflow",
                        verbose_name="board",
                    ),
                ),
                (
                    "repository",
                    models.ForeignKey(
                        blank=True,
                        help_text="Coding agents work in a worktree of it, made for this card.",
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="cards",
                        to="board.repository",
                    ),
                ),
            ],
            options={
                "ordering": ["-id"],
            },
        ),
        migrations.CreateModel(
            name="Message",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "role",
                    models.CharField(
                        choices=[
                            ("user", "Person"),
                            ("automatic", "Automatic prompt"),
                            ("agent", "Agent's reply"),
                            ("comment", "Sent with an agent's token"),
                            ("notice", "From Kandev"),
                        ],
                        max_length=20,
                    ),
                ),
                (
                    "author",
                    models.CharField(blank=True, help_text="A user or a teammate.", max_length=150),
                ),
                ("text", models.TextField()),
                (
                    "queued",
                    models.BooleanField(
                        default=False, help_text="It starts a turn once the card is free."
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "card",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="messages",
                        to="board.card",
                    ),
                ),
                (
                    "run",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="messages",
                        to="runs.run",
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="TaskBinding",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("task", models.CharField(max_length=200)),
                ("root", models.TextField()),
                ("executor", models.CharField(max_length=20)),
                ("handle", models.TextField()),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        fields=("task", "root", "executor"), name="one_binding_a_task"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Worktree",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=100, unique=True)),
                ("baseline", models.JSONField()),
                (
                    "taken",
                    models.JSONField(
                        default=dict, help_text="Each path, as it was in a patch taken."
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "card",
                    models.OneToOneField(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="worktree",
                        to="board.card",
                    ),
                ),
                (
                    "repository",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="worktrees",
                        to="board.repository",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Cycle",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("number", models.PositiveIntegerField()),
                (
                    "purpose",
                    models.CharField(
                        choices=[
                            ("implement", "Implement"),
                            ("fix", "Fix"),
                            ("remediate", "Remediate"),
                        ],
                        max_length=10,
                    ),
                ),
                (
                    "tree_before",
                    models.TextField(blank=True, help_text="The hash of the tree to be fixed."),
                ),
                ("attempts", models.PositiveIntegerField(default=0)),
                ("started_at", models.DateTimeField(help_text="Of the last attempt.", null=True)),
                ("ended_at", models.DateTimeField(null=True)),
                ("is_executed", models.BooleanField(default=False)),
                ("reply", models.TextField(blank=True)),
                ("violations", models.JSONField(default=list)),
                (
                    "tree_hash",
                    models.TextField(blank=True, help_text="Empty until it has been reviewed."),
                ),
                ("files", models.JSONField(default=list)),
                ("verification", models.JSONField(default=list)),
                ("decision", models.JSONField(null=True)),
                ("decided_by", models.CharField(blank=True, max_length=150)),
                (
                    "coding",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="cycles",
                        to="board.codingrun",
                    ),
                ),
            ],
            options={
                "ordering": ["number"],
                "constraints": [
                    models.UniqueConstraint(fields=("coding", "number"), name="a_cycle_once")
                ],
            },
        ),
        migrations.CreateModel(
            name="Decision",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("approved", models.BooleanField()),
                (
                    "card",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="decisions",
                        to="board.card",
                    ),
                ),
                (
                    "reviewer",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, to=settings.AUTH_USER_MODEL
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        fields=("card", "reviewer"), name="one_decision_a_reviewer"
                    )
                ],
            },
        ),
        migrations.AddIndex(
            model_name="card",
            index=models.Index(fields=["workflow", "step", "-updated_at"], name="cards_by_step"),
        ),
        migrations.AddIndex(
            model_name="card",
            index=models.Index(
                condition=models.Q(("waiting__isnull", False)),
                fields=["workflow"],
                name="waiting_cards",
            ),
        ),
        migrations.AddIndex(
            model_name="card",
            index=models.Index(
                condition=models.Q(
                    ("proposal__isnull", False),
                    ("paused__isnull", False),
                    ("waiting__isnull", False),
                    _connector="OR",
                ),
                fields=["updated_at"],
                name="cards_held_up",
            ),
        ),
    ]
