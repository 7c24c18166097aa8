"""How the form explains the types and the settings."""

from dataclasses import dataclass


@dataclass(frozen=True)
class TypeCard:
    when: str
    order: str
    """What the order of the members means."""


TYPE_CARDS = {
    "sequential": TypeCard("Fixed steps in a row: draft, edit, proofread.", "Each speaks once, from top to bottom."),
    "concurrent": TypeCard(
        "Independent opinions, all at once.", "All start together. Replies are listed in this order."
    ),
    "group_chat": TypeCard("Everyone in turn: write, critique, revise.", "They take turns from top to bottom."),
    "selector": TypeCard(
        "A panel: a coordinator picks who is needed.",
        "The coordinator chooses by role, using the first member's model.",
    ),
    "handoff": TypeCard(
        "Triage: one answers you or passes you on.",
        "They choose whom to hand off to by role. The first starts, unless you pick another below.",
    ),
    "magentic": TypeCard(
        "Open-ended: a lead plans and delegates.",
        "The first member leads, and assigns work to the rest by role.",
    ),
}

MODES = {
    "supervised": "Waits for you only when it needs you.",
    "autonomous": "Carries on by itself when it needs you.",
    "collaborative": "Pauses between turns, so that you can steer.",
}

# Each setting that belongs to some types only.
APPLIES_TO = {
    "user_routes_to": ("sequential",),
    "max_rounds": ("group_chat", "selector"),
    "tool_agent_extra_turns": ("group_chat",),
    "selector_max_history_messages": ("selector",),
    "result_agent_id": ("sequential", "group_chat", "selector"),
    **dict.fromkeys(("coordinator_agent_id", "handoff_rules", "max_handoffs"), ("handoff",)),
    **dict.fromkeys(("planning", "max_parallel_workers", "max_round_count", "max_stall_count"), ("magentic",)),
    **dict.fromkeys(("max_reset_count", "progress_ledger_retry_count"), ("magentic",)),
    **dict.fromkeys(("enable_plan_review", "auto_approve_plans"), ("magentic",)),
}

# `{}` is the default.
HELP = {
    "max_rounds": "Counts turns, not passes.",
    "tool_agent_extra_turns": "Only the first two members, and later ones with tools, get turns. Best left off.",
    "selector_max_history_messages": "How many recent messages the coordinator reads. Empty means {}.",
    "max_handoffs": "Ends a run that only passes the task around. Empty means {} a run.",
    "planning": "Quick plans and starts in one model call. Thorough takes three.",
    "max_parallel_workers": "How many may work at once on independent steps. Empty means {}.",
    "max_round_count": "After this many rounds the lead answers with what it has. Empty means unlimited.",
    "max_stall_count": "Past this many rounds without progress the lead replans. Empty means {}; 0 is valid.",
    "max_reset_count": "How many times the lead may replan. Empty means {}; 0 is valid.",
    "progress_ledger_retry_count": "Tries at a readable progress ledger. Empty means {} in all.",
    "enable_plan_review": "No worker starts until you approve the plan, or ask for changes.",
    "auto_approve_plans": "Shows each plan as approved, without waiting for you.",
    "on_input_needed": "When a member asks you a question, or a Handoff member replies to you.",
    "pause_between_turns": "At a pause you continue, add guidance or stop.",
    "max_autonomous_responses": "After these it waits for you. Empty means {} a run.",
    "auto_response": "What Auto Respond says for you. Empty means the text shown.",
    "max_model_calls": "Every call counts, retries too. Empty means {} a run.",
    "max_cost": "In US dollars a run; each model needs a price. Empty means none.",
}

UNSET = {"max_rounds": "automatic", "max_round_count": "unlimited", "max_cost": "none"}
AS_THE_MODE_SAYS = ("", "As the mode says")
