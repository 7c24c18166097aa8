"""The real settings, with a throwaway data folder and none of the developer's own environment."""

import atexit
import os
import shutil
import tempfile

for name in [name for name in os.environ if name.startswith("TEAMSITE_") and not name.startswith("TEAMSITE_TEST_")]:
    del os.environ[name]
os.environ["TEAMSITE_DATA_DIR"] = tempfile.mkdtemp(prefix="teamsite-test-")
os.environ["TEAMSITE_DATABASE_URL"] = os.environ.get("TEAMSITE_TEST_DATABASE_URL", "")
os.environ["TEAMSITE_ENV_FILE"] = os.devnull
atexit.register(shutil.rmtree, os.environ["TEAMSITE_DATA_DIR"], ignore_errors=True)

from teamsite.settings import *  # noqa: E402, F403

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
# Each test is one long transaction, which PostgreSQL must not take for a frozen worker's.
DATABASES["default"]["OPTIONS"].pop("options", None)  # noqa: F405
