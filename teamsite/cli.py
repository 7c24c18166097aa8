import os
import sys


def main() -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = "teamsite.settings"
    from django.core.management import execute_from_command_line

    execute_from_command_line(["teamsite", *sys.argv[1:]])
