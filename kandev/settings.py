import re
from pathlib import Path
from typing import Any

import django_stubs_ext

from kandev.conf.environment import UNLIMITED, Environment

django_stubs_ext.monkeypatch()  # lets classes such as ModelAdmin[Run] carry their model's type

env = Environment()

KANDEV_HOME = env.home
KANDEV_MODEL = env.text("KANDEV_MODEL")  # if blank, see kandev.agents.providers.default
KANDEV_MODEL_URL = env.text("KANDEV_MODEL_URL")
KANDEV_MODEL_KEY = env.text("KANDEV_MODEL_KEY")
KANDEV_TIMEZONE = env.timezone("KANDEV_TIMEZONE")
KANDEV_BUILD_DEADLINE = min(env.seconds("KANDEV_BUILD_DEADLINE", 120), 120)
KANDEV_TURN_DEADLINE = env.seconds("KANDEV_TURN_DEADLINE", 600)
# If None, see kandev.agents.patience.
KANDEV_PATIENCE = env.wait("KANDEV_PATIENCE", most=365 * 24 * 3600)
KANDEV_COMMAND_DEADLINE = env.seconds("KANDEV_COMMAND_DEADLINE", 600)
KANDEV_COMMAND_ENV = env.words("KANDEV_COMMAND_ENV")
KANDEV_SANDBOX_READ = env.words("KANDEV_SANDBOX_READ")
KANDEV_SANDBOX_WRITE = env.words("KANDEV_SANDBOX_WRITE")
# "SECRET" in the name keeps the values off Django's error pages.
KANDEV_COMMAND_SECRETS = env.dotenv(KANDEV_COMMAND_ENV)
# 2,000 years. Python has no date before the year 1.
KANDEV_RETENTION_DAYS = env.count("KANDEV_RETENTION_DAYS", 90, most=730_000)
KANDEV_HOOKS_A_MINUTE = env.count("KANDEV_HOOKS_A_MINUTE", 10)
KANDEV_AGENT_STARTS_A_MINUTE = env.count("KANDEV_AGENT_STARTS_A_MINUTE", 30)
KANDEV_LEASE = env.seconds("KANDEV_LEASE", 15, least=0.1, most=UNLIMITED)
KANDEV_DRAIN = env.seconds("KANDEV_DRAIN", 8)
KANDEV_SLOTS = env.count("KANDEV_SLOTS", 4)
KANDEV_URL = env.address("KANDEV_URL")

SECRET_KEY = env.secret_key()
DEBUG = False
KANDEV_ALLOWED_HOSTS = env.hosts("KANDEV_ALLOWED_HOSTS")
ALLOWED_HOSTS = ["127.0.0.1", "localhost", "[::1]", *KANDEV_ALLOWED_HOSTS]

if KANDEV_URL:
    _scheme, _address = KANDEV_URL.lower().split("//")
    _address = _address.removesuffix(":443" if _scheme == "https:" else ":80")
    ALLOWED_HOSTS.append(re.sub(r":\d+$", "", _address))
    CSRF_TRUSTED_ORIGINS = [f"{_scheme}//{_address}"]
if KANDEV_URL.startswith("https:"):  # so a proxy is in front
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT, SECURE_SSL_HOST = True, _address
    # For programs on this machine, which do not pass the proxy.
    SECURE_REDIRECT_EXEMPT = [r"^healthz$", r"^metrics/?$", r"^api/v1/"]
    SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_HSTS_SECONDS = 180 * 24 * 3600
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True

INSTALLED_APPS = [
    "kandev.apps.KandevAdminConfig",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "django_htmx",
    "rest_framework",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "kandev.apps.KandevConfig",
    "kandev.runs",
    "kandev.connections",
    "kandev.agents",
    "workflows",
    "board",
    "builder",
]

MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "kandev.middleware.content_security_policy",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "kandev.middleware.bounded_lock_wait",
    "kandev.middleware.LastingSessionMiddleware",
    "kandev.middleware.AddressMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "kandev.middleware.SignInRequiredMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "kandev.middleware.readers_zone_in_admin",
]

ROOT_URLCONF = "kandev.urls"

# The wheel carries the templates inside this package; a checkout has them beside it.
_package = Path(__file__).resolve().parent
_templates = _package / "templates"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [_templates if _templates.is_dir() else _package.parent / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "kandev.runs.pausing.pause_for_pages",
            ]
        },
    }
]

STATIC_URL = "/static/"
WHITENOISE_USE_FINDERS = True  # served from the apps, so there is no collectstatic step

DATABASES: dict[str, Any] = {"default": env.database("KANDEV_DATABASE_URL")}
SQLITE_LOCK_TIMEOUT = 300  # seconds; long, since a run may hold a reply that was paid for
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

TIME_ZONE = KANDEV_TIMEZONE
USE_TZ = True
USE_I18N = False

# Under Django's own names. With no host, nothing is sent.
EMAIL_HOST = env.text("EMAIL_HOST")
EMAIL_PORT = env.count("EMAIL_PORT", 25, most=65_535)
EMAIL_HOST_USER = env.text("EMAIL_HOST_USER")
EMAIL_HOST_PASSWORD = env.text("EMAIL_HOST_PASSWORD")
EMAIL_USE_TLS = env.switch("EMAIL_USE_TLS")
EMAIL_USE_SSL = env.switch("EMAIL_USE_SSL")
EMAIL_TIMEOUT = 20
DEFAULT_FROM_EMAIL = env.text("DEFAULT_FROM_EMAIL", "kandev@localhost")

AUTHENTICATION_BACKENDS = ["kandev.access.backend.Backend"]
LOGIN_URL = "login"
LOGIN_REDIRECT_URL = "/"
LOGOUT_REDIRECT_URL = "login"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator"},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]

DATA_UPLOAD_MAX_MEMORY_SIZE = 2 * 1024 * 1024
DATA_UPLOAD_MAX_NUMBER_FIELDS = 50_000  # the admin's form for a pipeline of 500 steps

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "kandev.api.authentication.BearerAuthentication",
        "rest_framework.authentication.SessionAuthentication",
    ],
    "DEFAULT_PERMISSION_CLASSES": ["kandev.api.authentication.RolePermission"],
    "DEFAULT_PARSER_CLASSES": ["workflows.api.parsers.DocumentParser"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_PAGINATION_CLASS": "kandev.api.pagination.Pagination",
    "DEFAULT_SCHEMA_CLASS": "kandev.api.schema.Schema",
    "DEFAULT_METADATA_CLASS": None,  # the schema describes the routes, so OPTIONS need not
    "EXCEPTION_HANDLER": "kandev.api.exception_handlers.api_error",
    "COERCE_DECIMAL_TO_STRING": False,
    "URL_FORMAT_OVERRIDE": None,
    "TEST_REQUEST_DEFAULT_FORMAT": "json",
}

SPECTACULAR_SETTINGS = {
    "TITLE": "Kandev API",
    "DESCRIPTION": "Send `Authorization: Bearer <token>`; `kandev issue_token USER` makes one.",
    "VERSION": "1",
    "SCHEMA_PATH_PREFIX": "/api/v1/",
    "COMPONENT_SPLIT_REQUEST": True,
    "ENUM_NAME_OVERRIDES": {"RunStatusEnum": "kandev.runs.models.Status"},
    "SERVE_INCLUDE_SCHEMA": False,
    "SERVE_PERMISSIONS": ["rest_framework.permissions.IsAuthenticated"],
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": "SIDECAR",
}

CELERY_BROKER_URL = env.broker("KANDEV_BROKER_URL")
CELERY_BROKER_TRANSPORT_OPTIONS: dict[str, Any]
if not CELERY_BROKER_URL:
    CELERY_BROKER_URL = "filesystem://localhost"
    CELERY_BROKER_TRANSPORT = "kandev.server.broker:Transport"
    CELERY_BROKER_TRANSPORT_OPTIONS = {"folder": KANDEV_HOME / "broker", "polling_interval": 0.05}
else:
    # A request must not block while Redis is down. Workers also poll the database.
    CELERY_BROKER_TRANSPORT_OPTIONS = {
        "max_retries": 0,
        "socket_connect_timeout": 2,
        "socket_timeout": 5,
    }
# A pool of threads acknowledges only every second or two, so any prefetch limit would stall it.
CELERY_WORKER_PREFETCH_MULTIPLIER = 0
CELERY_BROKER_CONNECTION_RETRY_ON_STARTUP = True
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
CELERY_TASK_IGNORE_RESULT = True
CELERY_TASK_PUBLISH_RETRY = False  # the sweeper sends again what was lost
CELERY_WORKER_ENABLE_REMOTE_CONTROL = False
CELERY_WORKER_HIJACK_ROOT_LOGGER = False

KANDEV_LOG_FORMAT = env.choice("KANDEV_LOG_FORMAT", "text", "json")
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "line": {
            "()": f"kandev.ops.logging.{KANDEV_LOG_FORMAT.title()}Formatter",
            "secrets": [KANDEV_MODEL_KEY, EMAIL_HOST_PASSWORD],
        }
    },
    "handlers": {
        "terminal": {
            "class": "logging.StreamHandler",
            "formatter": "line",
            # JSON is for a collector. Text is for a person, who need not hear of every run.
            "level": "INFO" if KANDEV_LOG_FORMAT == "json" else "WARNING",
        },
        "file": {
            "class": "kandev.ops.logging.LogFile",
            "filename": KANDEV_HOME / "kandev.log",
            "formatter": "line",
            "encoding": "utf-8",
            "errors": "backslashreplace",
            "delay": True,
        },
    },
    "root": {"handlers": ["terminal", "file"], "level": "WARNING"},
    "loggers": {"django.request": {"level": "ERROR"}, "kandev.runs": {"level": "INFO"}},
}

KANDEV_MISSPELT = env.misspelt()  # last, when every setting has been read
