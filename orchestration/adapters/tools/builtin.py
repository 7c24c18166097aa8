"""What the built-in tools share: a description for people, one for models, and checked arguments."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError

from orchestration.engine.errors import ToolError
from orchestration.engine.messages import ToolSpec
from orchestration.engine.ports import Tool, ToolResult

_KEYWORDS = ("type", "description", "enum", "items")


class Arguments(BaseModel):
    # Small models often send 42 where "42" is wanted.
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True, defer_build=True)


@dataclass(frozen=True)
class Builtin[A: Arguments]:
    name: str
    label: str
    summary: str
    """For people, in the agent form."""
    instructions: str
    """For the model."""
    arguments: type[A]
    has_effects: bool = False
    timeout: float = 60
    changes_files: bool = False
    gate: str = ""

    def tool(self, work: Callable[[A], Awaitable[ToolResult | str]], note: str = "", *, spare: bool = False) -> Tool:
        async def run(given: dict[str, Any]) -> ToolResult | str:
            return await work(self._checked(given))

        spec = ToolSpec(self.name, f"{self.instructions} {note}".strip(), self._parameters, spare)
        return Tool(spec, run, self.has_effects, self.timeout, self.changes_files, self.gate)

    @cached_property
    def _parameters(self) -> dict[str, Any]:
        """Only the schema keywords that every provider accepts."""
        schema = self.arguments.model_json_schema()
        # An optional argument is given as its first type.
        fields = {name: field | field.get("anyOf", [{}])[0] for name, field in schema["properties"].items()}
        properties = {name: {key: field[key] for key in _KEYWORDS if key in field} for name, field in fields.items()}
        return {"type": "object", "properties": properties, "required": schema.get("required", [])}

    def _checked(self, given: dict[str, Any]) -> A:
        try:
            return self.arguments.model_validate({name: value for name, value in given.items() if value is not None})
        except ValidationError as error:
            faults = "; ".join(f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors())
            raise ToolError(
                f"Wrong arguments ({faults}). It takes: {', '.join(self.arguments.model_fields)}."
            ) from None
