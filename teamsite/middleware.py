"""Django's middleware, without the trips to a thread that it does not need.

Under ASGI each hook runs on a thread in case it blocks, and while runs keep the interpreter busy every trip waits its
turn. The security, CSRF and frame middleware stay as they are, since `check --deploy` knows them by name.
"""

from typing import Any

from asgiref.sync import sync_to_async
from django.contrib.auth.middleware import AuthenticationMiddleware, LoginRequiredMiddleware
from django.contrib.auth.views import redirect_to_login
from django.contrib.messages.middleware import MessageMiddleware
from django.contrib.sessions.middleware import SessionMiddleware
from django.middleware.common import CommonMiddleware


class OnTheLoop:
    def response_may_block(self, request: Any) -> bool:
        return False

    async def __acall__(self: Any, request: Any) -> Any:
        response = self.process_request(request) or await self.get_response(request)
        if not hasattr(self, "process_response"):
            return response
        if self.response_may_block(request):
            return await sync_to_async(self.process_response)(request, response)
        return self.process_response(request, response)


class Common(OnTheLoop, CommonMiddleware):
    pass


class Authentication(OnTheLoop, AuthenticationMiddleware):
    pass


class LoginRequired(LoginRequiredMiddleware):
    def handle_no_permission(self, request: Any, view_func: Any) -> Any:
        """After signing in, go back to the page that held the form: what it posted to may take no GET."""
        if request.method != "POST":
            return super().handle_no_permission(request, view_func)
        # The sign-in page follows it only if it is on this site.
        return redirect_to_login(request.headers.get("Referer", "/"))


class Sessions(OnTheLoop, SessionMiddleware):
    def response_may_block(self, request: Any) -> bool:
        return request.session.modified


class Messages(OnTheLoop, MessageMiddleware):
    def response_may_block(self, request: Any) -> bool:
        # Reading loads them, so storing them again needs the session only when some were added.
        return request._messages.added_new
