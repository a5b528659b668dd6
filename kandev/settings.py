from pathlib import Path
from typing import Any

import dj_database_url

from kandev.environment import Environment

env = Environment()

KANDEV_HOME = env.home
KANDEV_MODEL = env.text("KANDEV_MODEL", "local")
KANDEV_MODEL_URL = env.text("KANDEV_MODEL_URL")
KANDEV_MODEL_KEY = env.text("KANDEV_MODEL_KEY")
KANDEV_TIMEZONE = env.timezone("KANDEV_TIMEZONE")
KANDEV_BUILD_DEADLINE = min(env.seconds("KANDEV_BUILD_DEADLINE", 120), 120)
KANDEV_TURN_DEADLINE = env.seconds("KANDEV_TURN_DEADLINE", 600)
KANDEV_LEASE = env.seconds("KANDEV_LEASE", 15)
KANDEV_SLOTS = env.count("KANDEV_SLOTS", 4)
KANDEV_URL = env.text("KANDEV_URL").rstrip("/")

SECRET_KEY = env.secret_key()
DEBUG = False
ALLOWED_HOSTS = ["127.0.0.1", "localhost", "[::1]", *env.words("KANDEV_ALLOWED_HOSTS")]

INSTALLED_APPS: list[str] = []

DATABASES: dict[str, Any] = {
    "default": {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": KANDEV_HOME / "kandev.sqlite3",
    }
}
USE_TZ = True
