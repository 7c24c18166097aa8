from importlib import import_module

from django.apps import AppConfig


class OrchestrationConfig(AppConfig):
    name = "orchestration"
    default_auto_field = "django.db.models.BigAutoField"

    def ready(self) -> None:
        # These receive signals from the layers below them.
        for module in ("comparisons.results", "notifications.outbox"):
            import_module(f"orchestration.{module}")
