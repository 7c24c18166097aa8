from django.conf import settings
from django.urls import include, path, re_path

from orchestration import refusals

from . import assets

handler400 = refusals.bad_request
handler500 = refusals.server_error

urlpatterns = [
    re_path(r"^static/(?:(?P<fingerprint>[0-9a-f]{12})/)?(?P<name>.+)$", assets.serve, name="static"),
    path("", include("orchestration.api.urls")),
    path("", include("orchestration.web.accounts.sign_in")),
    path("", include("orchestration.web.urls")),
]
if settings.OIDC_ISSUER:
    urlpatterns.append(path("", include("orchestration.web.accounts.oidc")))
