from django.urls import include, path

urlpatterns = [
    path("", include("orchestration.api.urls")),
    path("", include("orchestration.web.urls")),
]
