from django.db import models

from orchestration.engine import workflow_spec

from .base import Shareable


class Workflow(Shareable):
    description = models.TextField("Description", blank=True)
    published = models.BooleanField("Publish as an MCP tool", default=False)

    def to_spec(self) -> workflow_spec.Workflow:
        raise NotImplementedError
