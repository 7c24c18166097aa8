from django.urls import path, re_path

from . import views

app_name = "search"
urlpatterns = [
    path("search/", views.results, name="results"),
    re_path(r"^conversations/(?P<pk>[0-9]{1,18})/export\.(?P<format>md|json)$", views.export, name="export"),
]
