from django.apps import AppConfig


class RunsConfig(AppConfig):
    name = "kandev.runs"
    verbose_name = "Runs and spending"

    def ready(self) -> None:
        from kandev.home import seeding
        from kandev.runs.budgets import seed_budget

        seeding.connect(seed_budget)
