import django.core.validators
from django.apps.registry import Apps
from django.db import migrations, models

import kandev.encryption


def encrypt(apps: Apps, schema_editor: object) -> None:
    for channel in apps.get_model("workflows", "Channel").objects.exclude(webhook_url=""):
        channel.save(update_fields=["webhook_url"])


def decrypt(apps: Apps, schema_editor: object) -> None:
    channels = apps.get_model("workflows", "Channel").objects
    for channel in channels.exclude(webhook_url=""):
        channels.filter(pk=channel.pk).update(webhook_url=models.Value(channel.webhook_url))


class Migration(migrations.Migration):
    dependencies = [
        ("workflows", "0001_initial"),
    ]

    operations = [
        migrations.AlterField(
            model_name="channel",
            name="webhook_url",
            field=kandev.encryption.SecretText(
                blank=True,
                help_text="Each message is also posted here, as Slack's incoming webhooks take it.",
                max_length=2000,
                validators=[django.core.validators.URLValidator(["http", "https"])],
                verbose_name="webhook URL",
            ),
        ),
        migrations.RunPython(encrypt, decrypt),
    ]
