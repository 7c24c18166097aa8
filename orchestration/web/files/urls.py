from django.urls import path

from . import views

app_name = "files"
urlpatterns = [
    path("conversations/<int:pk>/files/", views.file_list, name="list"),
    path("conversations/<int:pk>/files.zip", views.archive, name="zip"),
    path("conversations/<int:pk>/files/<int:file_pk>/", views.preview, name="preview"),
    path("conversations/<int:pk>/files/<int:file_pk>/versions/", views.versions, name="versions"),
    path("conversations/<int:pk>/files/<int:file_pk>/edit/", views.edit, name="edit"),
    path("conversations/<int:pk>/files/<int:file_pk>/restore/", views.restore, name="restore"),
    path("conversations/<int:pk>/files/<int:file_pk>/pictures/<str:name>", views.picture, name="picture"),
]
