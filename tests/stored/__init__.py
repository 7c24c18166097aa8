"""Installations that released versions left behind, one folder each, which every later version must open and resume.

`python -m tests.stored.make` writes this version's. Once a version is released, its folder never changes.
"""

from pathlib import Path

FOLDER = Path(__file__).parent
SECRET_KEY = "the secret key of the stored installations"
TOKEN = "the-token-of-the-stored-installations"
API_KEY = "the-api-key-of-the-stored-installations"
