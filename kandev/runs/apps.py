from django.apps import AppConfig


class RunsConfig(AppConfig):
    name = "kandev.runs"
    verbose_name = "Runs and spending"
