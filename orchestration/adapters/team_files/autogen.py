"""AutoGen Studio's teams as ours, with a note for each thing that has no equal here."""

from collections.abc import Iterator
from typing import Any

from orchestration.engine.spec import ASK_USER

from .autogen_parts import Component, Config
from .documents import FileError
from .fields import checked
from .schema import Reading, TeamEntry

TEAM_TYPES = {
    "RoundRobinGroupChat": "group_chat",
    "SelectorGroupChat": "selector",
    "Swarm": "handoff",
    "MagenticOneGroupChat": "magentic",
}
_SAME_TOOL = {
    "calculator": "calculator",
    "fetch_webpage": "fetch_page",
    "bing_search": "web_search",
    "google_search": "web_search",
}
_SURFERS = {
    "MultimodalWebSurfer": ["web_search", "fetch_page"],
    "FileSurfer": ["read_attachment", "search_attachments"],
}
_PERSON = "UserProxyAgent"
_MOST_NOTES = 200


def recognises(document: dict[str, Any]) -> bool:
    return "format" not in document and ("provider" in document or "component" in document)


def convert(document: dict[str, Any]) -> Reading:
    # Studio's own API wraps the team in a record, under "component".
    at = () if "provider" in document else ("component",)
    team = checked(Component, document[at[0]] if at else document, at)
    if team.kind not in TEAM_TYPES:
        raise FileError(f"provider: “{team.kind}” cannot be imported. These can: {', '.join(TEAM_TYPES)}.")
    conversion = _Conversion(team)
    entry = checked(TeamEntry, conversion.entry())
    notes = [note[:500] for note in dict.fromkeys(conversion.notes)]
    if len(notes) > _MOST_NOTES:
        notes[_MOST_NOTES:] = [f"{len(notes) - _MOST_NOTES} more things were left out or changed."]
    return Reading(entry, notes)


class _Conversion:
    def __init__(self, team: Component) -> None:
        self.team = team
        self.config = team.config
        self.team_type = TEAM_TYPES[team.kind]
        self.notes = ["API keys, addresses and commands are never taken from a file."]
        self.agents = [agent for agent in self.config.participants if self._is_member(agent)]
        self.has_person = any(agent.kind == _PERSON for agent in self.config.participants)

    def entry(self) -> dict[str, Any]:
        if not self.agents:
            raise FileError("config.participants: the team has no agent that can be imported.")
        members = [self._member(agent) for agent in self.agents]
        return {
            "name": self.team.label.strip()[:200] or self.team.name,
            "description": self.team.description or self.config.description,
            "team_type": self.team_type,
            "members": [self._lead(), *members] if self.team_type == "magentic" else members,
            "settings": getattr(self, f"_{self.team_type}_settings")(self._turn_limit()),
        }

    def _is_member(self, agent: Component) -> bool:
        if agent.kind == _PERSON:
            self.notes.append(f"“{agent.name}” stood for you, so it is no member. Members can ask you with ask_user.")
        elif agent.kind == "CodeExecutorAgent" or agent.kind in TEAM_TYPES:
            self.notes.append(f"“{agent.name}” was left out: a {agent.kind} cannot be a member.")
        else:
            return True
        return False

    def _member(self, agent: Component) -> dict[str, Any]:
        if agent.kind != "AssistantAgent":
            self.notes.append(f"“{agent.name}” was a {agent.kind} and is now a plain agent. Check its system message.")
        self.notes.extend(f"“{agent.name}” lost {what}." for what in _lost(agent.config))
        tools = [*_SURFERS.get(agent.kind, []), *self._tools(agent), *([ASK_USER] if self.has_person else [])]
        return {
            "name": agent.name,
            "default_role": agent.config.description or agent.description,
            "system_message": agent.config.system_message,
            "llm": _model(agent.config),
            "tools": list(dict.fromkeys(tools)),
        }

    def _tools(self, agent: Component) -> Iterator[str]:
        benches = agent.config.workbench
        for tool in [*agent.config.tools, *(tool for bench in benches for tool in bench.config.tools or [bench])]:
            if "Mcp" in tool.kind:
                self.notes.append(f"The MCP tools of “{agent.name}” were left out. An admin can add their server.")
            elif ours := _SAME_TOOL.get(tool.name):
                self.notes.append(f"The tool “{tool.name}” became the built-in {ours}. Its code was not imported.")
                yield ours
            elif not tool.kind.startswith("Static"):
                self.notes.append(f"The tool “{tool.name}” was left out: code in a file is never run.")

    def _lead(self) -> dict[str, Any]:
        taken = {agent.name.casefold() for agent in self.agents}
        names = ("Orchestrator", *(f"Orchestrator {number}" for number in range(2, len(taken) + 2)))
        name = next(name for name in names if name.casefold() not in taken)
        self.notes.append(f"“{name}” was added as the lead, in place of AutoGen's built-in orchestrator.")
        return {
            "name": name,
            "default_role": "Plans, delegates and writes the final answer",
            "llm": _model(self.config),
        }

    def _turn_limit(self) -> int | None:
        condition = self.config.termination_condition
        limits = [*self._limits_in(condition)] if condition else []
        return min(filter(None, [self.config.max_turns, *limits]), default=None)

    def _limits_in(self, condition: Component) -> Iterator[int]:
        if condition.kind == "OrTerminationCondition":
            for part in condition.config.conditions:
                yield from self._limits_in(part)
        elif condition.kind == "MaxMessageTermination" and condition.config.max_messages:
            # AutoGen counts the user's message too.
            yield max(condition.config.max_messages - 1, 1)
        elif condition.kind == "TextMentionTermination":
            word = condition.config.text[:100]
            self.notes.append(f"Stopping at “{word}” was left out: no word ends a run here. Members need not say it.")
        else:
            self.notes.append(f"The stop condition {condition.kind} was left out.")

    def _group_chat_settings(self, turns: int | None) -> dict[str, Any]:
        outcome = f"exactly {turns} turns" if turns else "one turn for each member"
        self.notes.append(f"Each message now takes {outcome}. Change that with Max Rounds.")
        return {"max_rounds": turns}

    def _selector_settings(self, turns: int | None) -> dict[str, Any]:
        if self.config.selector_prompt:
            self.notes.append("The selector prompt was left out. The coordinator chooses by the members' roles.")
        if not self.config.allow_repeated_speaker:
            self.notes.append("The coordinator may now pick the same member twice running.")
        if _model(self.config) not in (None, _model(self.agents[0].config)):
            self.notes.append("The selector's own model was left out. The coordinator borrows the first member's.")
        return {"max_rounds": turns}

    def _handoff_settings(self, turns: int | None) -> dict[str, Any]:
        names = {agent.name for agent in self.agents}
        targets = {target for agent in self.agents for target in agent.config.handoffs}
        for target in sorted(targets - names):
            self.notes.append(f"Hand-offs to “{target}” were left out. A reply without a hand-off comes to you.")
        rules = {
            agent.name: [to for to in agent.config.handoffs if to in names - {agent.name}] for agent in self.agents
        }
        if turns:
            self.notes.append(f"The limit of {turns} turns became Max Handoffs.")
        return {"handoff_rules": rules, "max_handoffs": turns}

    def _magentic_settings(self, turns: int | None) -> dict[str, Any]:
        if self.config.final_answer_prompt:
            self.notes.append("The final answer prompt was left out. Put its wishes in the lead's system message.")
        if self.config.max_stalls:
            self.notes.append("The lead replans once Max Stall Count is exceeded, a round later than in AutoGen.")
        return {
            "max_round_count": turns,
            "max_stall_count": self.config.max_stalls,
            "planning": "thorough",
            "max_parallel_workers": 1,
        }


def _model(config: Config) -> dict[str, str] | None:
    return {"model": config.model_client.config.model} if config.model_client else None


def _lost(config: Config) -> Iterator[str]:
    if config.memory:
        yield "its memory store"
    if config.structured_message_factory:
        yield "its structured output format"
    if config.model_context and not config.model_context.kind.startswith("Unbounded"):
        yield f"its {config.model_context.kind}; history is trimmed when it outgrows the model"
    if config.model_client:
        tuning = config.model_client.config.model_dump(
            include={"temperature", "top_p", "max_tokens"}, exclude_none=True
        )
        if tuning:
            yield f"its {', '.join(tuning)}; set such parameters on an LLM configuration"
