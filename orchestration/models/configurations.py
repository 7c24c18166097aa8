from django.db import models

from .base import Timestamped
from .fields import Secret


class LLMConfiguration(Timestamped):
    name = models.CharField("Name", max_length=200)
    provider = models.CharField("Provider", max_length=30, default="other")
    base_url = models.CharField("Base URL", max_length=500, blank=True)
    encrypted_api_key = models.TextField(blank=True, editable=False)
    model = models.CharField("Model", max_length=200, blank=True)
    wire_format = models.CharField("Wire format", max_length=20, default="chat")

    api_key = Secret()

    def __str__(self) -> str:
        return self.name

    @property
    def simulated(self) -> bool:
        return self.provider == "rehearsal"

    @property
    def failed_tool_test(self) -> bool:
        return False
