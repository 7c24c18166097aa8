"""The kinds of value that agents and teams are made of, and how a wrong one is reported."""

from collections.abc import Mapping
from typing import Annotated, Any

import pydantic
from django.core.exceptions import ValidationError
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, WithJsonSchema
from pydantic_core import PydanticCustomError

from orchestration.engine.limits import MAX_TEXT_CHARACTERS

MAX_NAME_CHARACTERS = 200
MAX_COUNT = 2**31 - 1

WORDING = {
    "extra_forbidden": "There is no such field. Check its spelling, or leave it out.",
    "missing": "This is required.",
    "int_parsing": "Enter a whole number.",
    "int_from_float": "Enter a whole number.",
    "float_parsing": "Enter a number, such as 0.50.",
    "finite_number": "Enter a number, such as 0.50.",
    "greater_than": "Enter more than {gt:g}, or leave it empty.",
    "greater_than_equal": "Enter {ge} or more, or leave it empty.",
    "less_than_equal": "Enter {le:,} or less.",
    "too_long": "There are {actual_length} of these, and the limit is {max_length}. Remove some.",
    "string_unicode": "This is not valid Unicode text. Type or paste it again.",
}


class Input(BaseModel):
    """Every field is optional, since a change names only what it changes."""

    model_config = ConfigDict(extra="forbid", defer_build=True)


def refusal(message: str) -> PydanticCustomError:
    return PydanticCustomError("refused", "{message}", {"message": message})


def storable_text(text: str, limit: int = MAX_TEXT_CHARACTERS) -> str:
    if len(text) > limit:
        raise refusal(f"This has {len(text):,} characters, and the limit is {limit:,}. Shorten it.")
    if "\x00" in text:
        raise refusal("This holds a NUL character, which cannot be stored. Remove it.")
    if text.encode(errors="replace").decode() != text:
        raise refusal(WORDING["string_unicode"])
    return text


def at_most(limit: int, parts: str, *, whole: str) -> BeforeValidator:
    """Counts before any item is looked at, so that the refusal is quick and names the limit alone."""

    def check(items: Any) -> Any:
        if isinstance(items, list) and len(items) > limit:
            raise refusal(f"A {whole} can have at most {limit} {parts}, and this has {len(items)}. Remove some.")
        return items

    return BeforeValidator(check)


def _name(text: str) -> str:
    if not text.strip():
        raise refusal("Enter a name.")
    return storable_text(" ".join(text.strip().splitlines()), MAX_NAME_CHARACTERS)


def _number(value: object) -> object:
    if isinstance(value, bool):
        raise refusal("Enter a number, not true or false.")
    return value


Text = Annotated[str, BeforeValidator(lambda value: "" if value is None else value), AfterValidator(storable_text)]
Name = Annotated[str, AfterValidator(_name)]
Id = Annotated[int, Field(ge=1, le=2**63 - 1), BeforeValidator(_number), WithJsonSchema({"type": "integer"})]
ZeroOrMore = Annotated[int, Field(ge=0, le=MAX_COUNT), BeforeValidator(_number)]
OneOrMore = Annotated[int, Field(ge=1, le=MAX_COUNT), BeforeValidator(_number)]
Dollars = Annotated[float, Field(gt=0, allow_inf_nan=False), BeforeValidator(_number)]


def parse[InputT: Input](schema: type[InputT], data: Mapping[str, Any]) -> InputT:
    """A fault inside a list is reported under its path, such as `members.2.role`."""
    try:
        return schema.model_validate(data)
    except pydantic.ValidationError as error:
        faults = {".".join(map(str, fault["loc"])) or "__all__": fault_message(fault) for fault in error.errors()}
        raise ValidationError(faults) from None


def fault_message(fault: Mapping[str, Any]) -> str:
    wording = WORDING.get(fault["type"])
    return wording.format(**fault.get("ctx", {})) if wording else fault["msg"].rstrip(".") + "."


def given(values: Input, *leaving_out: str) -> dict[str, Any]:
    return values.model_dump(exclude_unset=True, exclude=set(leaving_out))


def refuse(faults: Mapping[str, str]) -> None:
    if faults:
        raise ValidationError(dict(faults))
