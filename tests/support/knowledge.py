"""A knowledge base as its owner uses it, through the REST API."""

import io
import zipfile
from pathlib import Path

import pytest
from django.conf import settings
from django.core.files.uploadedfile import SimpleUploadedFile

from orchestration.adapters.documents import reader
from orchestration.adapters.documents.reading import TEXT_FILE, Reading
from orchestration.knowledge import indexing

from .keywords_only import keywords_only


class Base:
    def __init__(self, api, name="Handbook", **fields):
        self.api, self.pk = api, api.create("/knowledge-bases", name=name, **fields)["id"]
        self.path = f"/knowledge-bases/{self.pk}"

    def upload(self, files, **fields):
        uploads = [SimpleUploadedFile(name, as_bytes(content)) for name, content in files.items()]
        return self.api.client.post(f"/api/v1{self.path}/documents", {"files": uploads, **fields})

    def add(self, files, **fields):
        response = self.upload(files, **fields)
        assert response.status_code == 201, response.content
        return response.json()

    def index(self, files):
        added = self.add(files)
        index_all()
        return added

    def state(self):
        return self.api.get(self.path).json()

    def counts(self):
        state = self.state()
        return state["documents"], state["pending"], state["failed"]

    def documents(self, **query):
        response = self.api.get(f"{self.path}/documents", **query)
        assert response.status_code == 200, response.content
        return {each["name"]: each for each in response.json()["items"]}

    def search(self, query):
        return self.api.get(f"{self.path}/search", q=query).json()

    def found(self, query):
        return [hit["document"] for hit in self.search(query)["items"]]


def index_all():
    for _ in range(100):
        if not indexing.take_turn():
            return
    raise AssertionError("Indexing does not end.")


def as_bytes(content):
    return content.encode() if isinstance(content, str) else content


def zipped(files, method=zipfile.ZIP_DEFLATED):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue()


def stored_files():
    return list(Path(settings.MEDIA_ROOT).glob("*/original"))


@pytest.fixture
def handbook(api, settings, tmp_path):
    """Searched by keywords only, and indexed only when the test says so."""
    settings.MEDIA_ROOT = tmp_path / "files"
    keywords_only()
    return Base(api)


@pytest.fixture
def quick_reader(monkeypatch):
    """Reads UTF-8 without a subprocess, and lists the names that each call was given."""
    calls = []

    def read_many(sources):
        calls.append([source.name for source in sources.values()])
        for path in sources:
            path.copy(path.with_name(TEXT_FILE))
            Reading(characters=path.stat().st_size).keep_beside(path)
        return {path: reader.kept(path) for path in sources}

    monkeypatch.setattr(reader, "read_many", read_many)
    return calls
