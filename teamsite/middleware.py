from typing import Any

from django.contrib.auth.middleware import LoginRequiredMiddleware
from django.contrib.auth.views import redirect_to_login


class LoginRequired(LoginRequiredMiddleware):
    def process_view(self, request: Any, *view: Any) -> Any:
        """After signing in, go back to the page that held the form: what it posted to may take no GET."""
        to_sign_in = super().process_view(request, *view)
        if to_sign_in and request.method == "POST":
            # The sign-in page follows it only if it is on this site.
            return redirect_to_login(request.headers.get("Referer", "/"))
        return to_sign_in
