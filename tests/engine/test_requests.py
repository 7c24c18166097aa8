"""Exactly what the models are sent. After a change, `UPDATE_SNAPSHOTS=1 pytest` rewrites the files for review."""

import json
import os
from pathlib import Path

import pytest

from orchestration.engine.entries import Entry
from orchestration.engine.spec import Member
from orchestration.engine.spec.workflow import BranchNode, Link, Option, TeamNode, Workflow
from tests.support.replies import branches, calls, ledger, opening, picks, says
from tests.support.stage import ScriptedModel, counter, play, team

LEAD = Member(name="Lead", role="Runs the shop", system_message="Be brief.")
STOCK = Member(name="Stock", role="Knows the warehouse", system_message="You keep the records.", tools=["count"])
PRICING = Member(name="Pricing", role="Knows the prices", system_message="A tent costs $289.")
TASK = "How many tents have we got, and what does one cost?"
SORT = BranchNode(
    key="sort", name="Sort", judge=LEAD, options=[Option(label="Sales", when="About buying"), Option(label="Other")]
)
SALES = TeamNode(
    kind="agent", key="sales", name="Sales", team=team("sequential", PRICING), after=[Link(node="sort", option="Sales")]
)
FACTS, PLAN = "FACTS TO LOOK UP\n- The stock and the price", "- Stock counts\n- Pricing gives the price"

CASES = {
    "sequential": (team("sequential", STOCK, PRICING, user_routes_to="Pricing"), {}),
    "concurrent": (team("concurrent", STOCK, PRICING), {}),
    "group_chat": (team("group_chat", STOCK, PRICING, max_rounds=3), {}),
    "selector": (team("selector", STOCK, PRICING), {"select": [picks("Stock"), picks("Pricing")]}),
    "handoff": (team("handoff", LEAD, STOCK, PRICING), {"Lead": [calls("handoff_to_stock", note="About tents")]}),
    "magentic": (
        team("magentic", LEAD, STOCK, PRICING),
        {
            "opening": [opening("Stock", facts=FACTS, plan=PLAN, instruction="How many?")],
            "ledger": [ledger("Pricing", "How much?")],
        },
    ),
    "magentic_classic": (
        team("magentic", LEAD, STOCK, PRICING, planning="thorough", max_parallel_workers=1, max_stall_count=0),
        {
            "facts": [says(FACTS)] * 2,
            "plan": [says(PLAN)] * 2,
            "ledger": [ledger("Stock", "How many?"), ledger("Stock", stalled=True)],
        },
    ),
    "workflow": (Workflow(nodes=[SORT, SALES]), {"branch": [branches("Sales")]}),
}


def shown(request):
    lines = [f"======== {request.caller}: {request.purpose} ========", "[system]", request.system]
    for message in request.messages:
        lines += ["", f"[{message.role}]", *filter(None, [message.text])]
        lines += [f"(calls {call.name} {call.arguments})" for call in message.tool_calls]
    lines += [f"\n[tool {tool.name}] {tool.description} {json.dumps(tool.parameters)}" for tool in request.tools]
    if request.schema:
        lines += [f"\n[schema {request.schema.name}] {json.dumps(request.schema.schema)}"]
    return "\n".join(lines)


def compare(name, requests):
    path, text = Path(__file__).with_name("requests") / f"{name}.txt", "\n\n".join(map(shown, requests)) + "\n"
    if os.environ.get("UPDATE_SNAPSHOTS") and not os.environ.get("CI"):
        path.write_text(text, encoding="utf-8")
    assert text == path.read_text(encoding="utf-8")


@pytest.mark.parametrize("name", CASES)
async def test_the_requests_of_each_pattern(name):
    spec, routing = CASES[name]
    script = {"Stock": [calls("count", n=43), says("We have 43."), says("So 43, at $289.")], "Pricing": [says("$289.")]}
    compare(name, (await play(spec, script | routing, task=TASK, tools=[counter()[0]])).requests)


async def test_the_requests_in_a_small_context():
    replies = (Entry(kind="turn", text=f"Idea {n}. " + "It has merits. " * 40, speaker="Pricing") for n in range(6))
    history = [Entry(kind="user", text="Our budget is $900."), *replies]
    model = ScriptedModel({"summary": [says("Budget: $900. Six ideas.")] * 2}, context=1600)
    result = await play(
        team("sequential", LEAD), model=model, task=TASK, history=history, files={"list.txt": "Tents: 43"}
    )
    compare("small_context", result.requests)
