"""A Magentic lead's two ledgers."""

from .values import Value


class TaskLedger(Value):
    facts: str
    plan: str


class Verdict(Value):
    reason: str = ""
    answer: bool


class Statement(Value):
    reason: str = ""
    answer: str | None


class Assignment(Value):
    speaker: str
    instruction: str


class ProgressLedger(Value):
    is_request_satisfied: Verdict
    is_in_loop: Verdict = Verdict(answer=False)
    is_progress_being_made: Verdict = Verdict(answer=True)
    next_speaker: Statement = Statement(answer="")
    instruction_or_question: Statement = Statement(answer="")
    parallel_assignments: tuple[Assignment, ...] = ()

    @property
    def satisfied(self) -> bool:
        return self.is_request_satisfied.answer

    @property
    def gives_up(self) -> bool:
        """Something is missing, and the lead sees no worker who could supply it."""
        return not self.satisfied and self.next_speaker.answer is None

    @property
    def stalled(self) -> bool:
        return self.is_in_loop.answer or not self.is_progress_being_made.answer
