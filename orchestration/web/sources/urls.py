from django.urls import path

from . import views

app_name = "sources"
urlpatterns = [path("conversations/<int:pk>/sources/S<int:number>/", views.passage, name="passage")]
