"""When an AutoGen team stops. No word ends a run here, so a stop word becomes the team's own judgement."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from .autogen_parts import Component, Config

_NOT_ABOUT_THE_WORK = ("TimeoutTermination", "TokenUsageTermination", "ExternalTermination")
_VERDICT = re.compile("approv|accept|lgtm", re.IGNORECASE)
_REVIEWER = re.compile("critic|review", re.IGNORECASE)


@dataclass
class Stopping:
    turns: int | None = None
    """The most that it takes."""
    when_done: bool = False
    """Whether something that a member says or does can end it sooner."""
    words: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def system_message(self, agent: Component) -> str:
        """One that asks for a stop word would put that word in the result."""
        message = agent.config.system_message
        if not (words := self._words_of(agent)):
            return message
        instead = "say plainly that the work is finished" if self._reviews(agent) else "give the complete final answer"
        return f"{message}\n\nThis team needs no stop word. Never write {_either(words)}: at that point, {instead}."

    def author(self, agents: Sequence[Component]) -> Component | None:
        """Who writes what a reviewer judges. A reviewer's last word is a verdict, not the work."""
        reviewers = [agent for agent in agents if self._reviews(agent)]
        if not (reviewers and self.words):
            return None
        first = agents.index(reviewers[0])
        nearest_first = [agent for agent in reversed([*agents[first:], *agents[:first]]) if agent not in reviewers]
        return next(filter(self._words_of, nearest_first), next(iter(nearest_first), None))

    def _words_of(self, agent: Component) -> list[str]:
        return [word for word in self.words if word in agent.config.system_message]

    def _reviews(self, agent: Component) -> bool:
        return bool(_REVIEWER.search(agent.name)) or any(map(_VERDICT.search, self._words_of(agent)))

    def read(self, condition: Component) -> None:
        config = condition.config
        if condition.kind == "OrTerminationCondition" or config.operator.lower() == "or":
            for part in config.conditions:
                self.read(part)
        elif condition.kind == "MaxMessageTermination" and config.max_messages:
            # AutoGen counts the user's message too.
            turns = max(config.max_messages - 1, 1)
            self.turns = min(self.turns or turns, turns)
        elif condition.kind == "TextMentionTermination" and (word := config.text.strip()[:100]):
            self.when_done = True
            self.words.append(word)
            self.notes.append(
                f"No word ends a run here. Members whose system message asks for “{word}” are now told not to write it."
            )
        else:
            self.when_done |= condition.kind not in _NOT_ABOUT_THE_WORK
            self.notes.append(f"The stop condition {condition.kind} was left out.")


def stopping_of(team: Config) -> Stopping:
    stopping = Stopping(team.max_turns)
    if team.termination_condition:
        stopping.read(team.termination_condition)
    return stopping


def _either(words: Sequence[str]) -> str:
    return " or ".join(f"“{word}”" for word in words)
