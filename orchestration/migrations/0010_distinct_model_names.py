import unicodedata
from itertools import count
from typing import Any

from django.db import migrations


def name_key(name: str) -> str:
    return unicodedata.normalize("NFC", name.casefold())


def number_namesakes(apps: Any, schema_editor: Any) -> None:
    configurations = list(apps.get_model("orchestration", "LLMConfiguration").objects.order_by("pk"))
    taken, met = {name_key(each.name) for each in configurations}, set()
    for configuration in configurations:
        if name_key(configuration.name) in met:
            numbered = (f"{configuration.name[:190]} ({number})" for number in count(2))
            configuration.name = next(name for name in numbered if name_key(name) not in taken)
            configuration.save(update_fields=["name"])
            taken.add(name_key(configuration.name))
        met.add(name_key(configuration.name))


class Migration(migrations.Migration):
    dependencies = [("orchestration", "0009_tool_permissions")]

    operations = [migrations.RunPython(number_namesakes, migrations.RunPython.noop)]
