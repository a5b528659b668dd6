"""The product's settings in a home of their own, deaf to the developer's environment."""

import atexit
import os
import shutil
import tempfile

for name in [name for name in os.environ if name.startswith("KANDEV_")]:
    del os.environ[name]
os.environ["KANDEV_HOME"] = tempfile.mkdtemp(prefix="kandev-tests-")
os.environ["KANDEV_MODEL"] = "none"
os.environ["KANDEV_TIMEZONE"] = "Europe/Berlin"
atexit.register(shutil.rmtree, os.environ["KANDEV_HOME"], ignore_errors=True)

from kandev.settings import *  # noqa: E402, F403

# A file, not memory: threads and child processes must share it, with the real locking.
DATABASES["default"]["TEST"] = {"NAME": KANDEV_HOME / "test.sqlite3"}  # noqa: F405
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
