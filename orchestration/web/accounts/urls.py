from django.urls import path

from . import links

app_name = "accounts"
urlpatterns = [
    path("setup/<str:key>", links.setup, name="setup"),
    path("password/<int:pk>/<str:key>", links.choose_password, name="choose_password"),
]
