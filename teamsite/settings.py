from ipaddress import ip_network
from pathlib import Path

from platformdirs import user_data_path

from . import environment
from .environment import env
from .security import *  # noqa: F403
from .security import OIDC_ISSUER, PUBLIC_HOST

_PACKAGE = Path(__file__).resolve().parent
# A wheel carries templates and static files inside the package; a checkout has them beside it.
ASSETS = _PACKAGE if (_PACKAGE / "templates").is_dir() else _PACKAGE.parent

DATA_DIR = Path(env.str("TEAMSITE_DATA_DIR", "") or user_data_path("teamsite")).expanduser().resolve()
DATA_DIR.mkdir(mode=0o700, parents=True, exist_ok=True)
MEDIA_ROOT = DATA_DIR / "files"
ALLOWED_NETWORKS = [str(ip_network(text.strip(), False)) for text in env.list("TEAMSITE_ALLOWED_NETWORKS", default=[])]
REDIS_URL = env.str("TEAMSITE_REDIS_URL", "")

_given_key = env.str("TEAMSITE_SECRET_KEY", "")
SECRET_KEY_FILE = None if _given_key else DATA_DIR / environment.KEY_FILE
SECRET_KEY, *SECRET_KEY_FALLBACKS = [_given_key] if _given_key else environment.stored_secret_keys(DATA_DIR)
SECRET_KEY_FALLBACKS += filter(None, [env.str("TEAMSITE_OLD_SECRET_KEY", "")])

DEBUG = False
ROOT_URLCONF = "teamsite.urls"
ASGI_APPLICATION = "teamsite.asgi.application"
AUTH_USER_MODEL = "orchestration.User"
USE_I18N = False
TIME_ZONE = "UTC"

INSTALLED_APPS = [
    "orchestration",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.humanize",
    "django.contrib.staticfiles",
    "django.forms",
    "allauth",
    "allauth.account",
    "django_htmx",
    "template_partials",
]

MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "csp.middleware.CSPMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.auth.middleware.LoginRequiredMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "allauth.account.middleware.AccountMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
]

FORM_RENDERER = "django.forms.renderers.TemplatesSetting"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [ASSETS / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ]
        },
    }
]

STATIC_URL = "/static/"
STATICFILES_DIRS = [ASSETS / "static"]
STORAGES = {
    "default": {"BACKEND": "django.core.files.storage.FileSystemStorage"},
    "staticfiles": {"BACKEND": "teamsite.assets.FingerprintedStorage"},
}

DATABASES = {"default": environment.database(env.str("TEAMSITE_DATABASE_URL", ""), DATA_DIR)}

if REDIS_URL:
    _layer = {"BACKEND": "channels_redis.pubsub.RedisPubSubChannelLayer", "CONFIG": {"hosts": [REDIS_URL]}}
    CHANNEL_LAYERS = {"default": _layer}
else:
    CHANNEL_LAYERS = {"default": {"BACKEND": "orchestration.runtime.local_layer.LocalChannelLayer"}}

if _email_url := env.str("TEAMSITE_EMAIL_URL", ""):
    globals().update(env.email_url_config(_email_url))
EMAIL_ENABLED = bool(_email_url)
EMAIL_TIMEOUT = 15
DEFAULT_FROM_EMAIL = env.str("TEAMSITE_EMAIL_FROM", "") or f"Teamsite <teamsite@{PUBLIC_HOST}>"

if OIDC_ISSUER:
    INSTALLED_APPS += ["allauth.socialaccount", "allauth.socialaccount.providers.openid_connect"]

TRACING = bool(env.str("OTEL_EXPORTER_OTLP_ENDPOINT", "") or env.str("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", ""))
TRACING_SERVICE_NAME = env.str("OTEL_SERVICE_NAME", "") or "teamsite"

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"teamsite": {"()": "orchestration.runtime.telemetry.LogFormatter"}},
    "handlers": {"console": {"class": "logging.StreamHandler", "formatter": "teamsite"}},
    # Libraries stay at WARNING whatever the level, since below it some of them log whole requests.
    "root": {"handlers": ["console"], "level": "WARNING"},
    "loggers": {
        "orchestration": {"level": env.str("TEAMSITE_LOG_LEVEL", "").upper() or "INFO"},
        "django": {"handlers": [], "level": "WARNING"},
        "django.request": {"level": "ERROR"},
    },
}
