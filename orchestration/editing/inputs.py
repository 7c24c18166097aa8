"""How an action checks what it is given. The kinds of value are in the engine, so that file readers have them too."""

from collections.abc import Mapping
from typing import Any

import pydantic
from django.core.exceptions import ValidationError

from orchestration.engine.spec.fields import Input, fault_message


def parse[InputT: Input](schema: type[InputT], data: Mapping[str, Any]) -> InputT:
    """A fault inside a list is reported under its path, such as `members.2.role`."""
    try:
        return schema.model_validate(data)
    except pydantic.ValidationError as error:
        faults = {".".join(map(str, fault["loc"])) or "__all__": fault_message(fault) for fault in error.errors()}
        raise ValidationError(faults) from None


def given(values: Input, *leaving_out: str) -> dict[str, Any]:
    return values.model_dump(exclude_unset=True, exclude=set(leaving_out))


def assign(target: object, values: Mapping[str, Any]) -> None:
    for name, value in values.items():
        setattr(target, name, value)


def refuse(faults: Mapping[str, str]) -> None:
    if faults:
        raise ValidationError(dict(faults))
