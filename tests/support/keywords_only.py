"""Tests search by keywords only unless they choose otherwise, since the default model is a download of 213 MB."""

import os

import pytest

lazy from orchestration.models import EmbeddingService


def pytest_configure():
    # For a site that no fixture prepared. Subprocesses inherit it.
    os.environ["HF_HUB_OFFLINE"] = "1"


def keywords_only():
    EmbeddingService.objects.get_or_create(pk=1, defaults={"kind": "none"})


@pytest.fixture
def model_hub(monkeypatch):
    monkeypatch.delenv("HF_HUB_OFFLINE")
