import django.core.validators
from django.db import migrations, models

import kandev.agents.models
import kandev.encryption


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Price",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "model",
                    models.CharField(
                        help_text="As KANDEV_MODEL names it, such as openai:gpt-5.",
                        max_length=500,
                        unique=True,
                        validators=[kandev.agents.models.validate_model_spec],
                    ),
                ),
                (
                    "input",
                    models.DecimalField(
                        decimal_places=4,
                        max_digits=10,
                        validators=[django.core.validators.MinValueValidator(0)],
                        verbose_name="a million input tokens",
                    ),
                ),
                (
                    "output",
                    models.DecimalField(
                        decimal_places=4,
                        max_digits=10,
                        validators=[django.core.validators.MinValueValidator(0)],
                        verbose_name="a million output tokens",
                    ),
                ),
            ],
            options={
                "ordering": ["model"],
            },
        ),
        migrations.CreateModel(
            name="Teammate",
            fields=[
                (
                    "id",
                    models.SlugField(
                        help_text="What cards and workflows call it.",
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("name", models.CharField(max_length=100)),
                (
                    "role",
                    models.TextField(
                        blank=True,
                        help_text="What it is for. The model is told this.",
                        max_length=10000,
                    ),
                ),
                (
                    "model",
                    models.CharField(
                        blank=True,
                        help_text="Such as openai:gpt-5. Leave empty for the default model.",
                        max_length=500,
                        validators=[kandev.agents.models.validate_model_spec],
                    ),
                ),
                (
                    "executor",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("reasonix", "reasonix"),
                            ("claude", "claude"),
                            ("agy", "agy"),
                            ("codex", "codex"),
                            ("acp", "acp"),
                            ("command", "command"),
                        ],
                        help_text="The coding agent that plays it. Leave empty for a model.",
                        max_length=20,
                    ),
                ),
                (
                    "executor_config",
                    kandev.encryption.ConfigWithSecrets(
                        blank=True,
                        default=dict,
                        help_text='Such as {"model": "sonnet", "env": {"ANTHROPIC_API_KEY": "…"}}.',
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="Conversation",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("executor", models.CharField(max_length=20)),
                ("handle", models.CharField(max_length=300)),
                ("input_tokens", models.PositiveBigIntegerField()),
                ("output_tokens", models.PositiveBigIntegerField()),
                ("cost", models.DecimalField(decimal_places=8, max_digits=22, null=True)),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        fields=("executor", "handle"), name="one_total_a_conversation"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Provider",
            fields=[
                (
                    "id",
                    models.PositiveSmallIntegerField(
                        default=1, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("model", models.CharField(max_length=500)),
                ("url", models.CharField(blank=True, max_length=500)),
                ("encrypted_key", models.TextField(blank=True, editable=False)),
            ],
            options={
                "default_permissions": ["change"],
                "constraints": [
                    models.CheckConstraint(condition=models.Q(("id", 1)), name="one_provider")
                ],
            },
        ),
    ]
