import random
from itertools import combinations
from xml.etree import ElementTree

import pytest
from django.template import Context, Template

from orchestration.engine.spec import Member, Team
from orchestration.engine.spec.workflow import ApprovalNode, BranchNode, Link, Option, Workflow
from orchestration.web.diagrams.teams import draw_team
from orchestration.web.diagrams.workflows import draw_workflow

TYPES = ["sequential", "concurrent", "group_chat", "selector", "handoff", "magentic"]


def team(team_type, *names, **settings):
    members = [name if isinstance(name, Member) else Member(name=name) for name in names]
    return Team(team_type=team_type, members=members, **settings)


def step(key, *after, **fields):
    return ApprovalNode(
        key=key, name=key, after=[Link(node=to) if isinstance(to, str) else to for to in after], **fields
    )


def rendered(tag, **context):
    return ElementTree.fromstring(Template("{% load diagrams %}" + tag).render(Context(context)))


def boxes(drawing):
    return {box.name: box for box in drawing.boxes}


def assert_legible(drawing):
    for box in drawing.boxes:
        assert 0 <= box.x <= drawing.width - box.width and box.y >= 0, box
        assert box.shape == "end" or box.width >= 85, box
    for a, b in combinations(drawing.boxes, 2):
        beside = a.x + a.width < b.x or b.x + b.width < a.x
        assert beside or a.y + a.height < b.y or b.y + b.height < a.y, (a, b)


@pytest.mark.parametrize("team_type", TYPES)
def test_every_member_has_a_box_of_its_own_at_any_size(team_type):
    for size in [*range(1, 13), 49, 50]:
        spec = team(team_type, *(f"m{number}" for number in range(size)))

        assert_legible(draw_team(spec))
        marked = [
            box.get("data-member") for box in rendered("{% diagram spec %}", spec=spec).findall(".//*[@data-member]")
        ]
        assert marked == [member.id for member in spec.members] + ["coordinator"] * (team_type == "selector")


@pytest.mark.parametrize("team_type", TYPES)
def test_names_stay_text_and_nothing_needs_an_id_or_a_style(team_type):
    name = '"><script>R&D / 研究</script>'

    figure = rendered("{% diagram spec %}", spec=team(team_type, name, "Ben"))

    assert name in [label.text for label in figure.iter("b")]
    assert name in figure.find("svg").get("aria-label")
    assert not [part for part in figure.iter() if part.tag == "script" or {"id", "style"} & set(part.keys())]


def test_a_chain_keeps_its_order_and_shows_whom_each_writes_for():
    drawing = draw_team(team("sequential", Member(name="Ana", routes_to="Cy"), "Ben", "Cy"))

    ana, ben, cy = (boxes(drawing)[name] for name in ("Ana", "Ben", "Cy"))
    assert ana.y < ben.y < cy.y
    assert [ana.caption, ben.caption, cy.caption] == ["for Cy", "for Cy", "for you"]
    assert len(drawing.dashed) == 1


def test_members_outside_a_group_chats_rotation_sit_out():
    spec = team("group_chat", "Ana", "Ben", "Cy", Member(name="Di", tools=["calculator"]), tool_agent_extra_turns=True)

    assert [box.name for box in draw_team(spec).boxes if box.idle] == ["Cy"]


def test_result_from_is_noted_under_the_types_that_have_it():
    kinds = ("sequential", "group_chat", "concurrent")
    assert [draw_team(team(kind, "Ana", "Ben", result_agent_id="Ana")).note for kind in kinds] == [
        "The result is Ana’s last reply.",
        "2 turns for each message. The result is Ana’s last reply.",
        "",
    ]


def test_a_handoff_graph_follows_the_rules_and_the_starting_member():
    rules = {"Ben": ["Cy"], "Cy": ["Ben"], "Ana": []}

    drawing = draw_team(team("handoff", "Ana", "Ben", "Cy", coordinator_agent_id="Ben", handoff_rules=rules))

    assert boxes(drawing)["Ben"].y < boxes(drawing)["Ana"].y
    assert [box.name for box in drawing.boxes if box.idle] == ["Ana"]
    assert len(drawing.heads) == 3
    assert drawing.description == "Handoff team. Ben starts. Ben hands to Cy; Ana hands to nobody; Cy hands to Ben."


def test_a_dense_handoff_graph_says_which_arrows_it_leaves_out():
    drawing = draw_team(team("handoff", *map(str, range(50)), handoff_rules={"1": ["2"]}))

    assert len(drawing.heads) == 2
    assert "left out" in drawing.note


def test_a_branch_labels_the_way_to_each_follower():
    branch = BranchNode(key="sort", name="sort", options=[Option(label=label) for label in ("Bill", "Bug", "Other")])
    pay = step("pay", Link(node="sort", option="Bill"))
    fix = step("fix", Link(node="sort", option="Bug"), Link(node="sort", option="Other"))

    drawing = draw_workflow(Workflow(nodes=[branch, pay, fix]))

    assert {label.text: label.x for label in drawing.labels} == {
        "Bill": boxes(drawing)["pay"].x,
        "Bug / Other": boxes(drawing)["fix"].x,
    }


def test_a_quotation_gets_an_arrow_only_where_none_shows_the_wait():
    nodes = [step("a"), step("b", "a"), step("c", "b", input="{{a}} {{b}}")]

    assert not draw_workflow(Workflow(nodes=nodes)).dashed
    assert len(draw_workflow(Workflow(nodes=[*nodes, step("d", input="{{b}}")])).dashed) == 1


@pytest.mark.parametrize("seed", range(20))
def test_in_any_workflow_a_node_sits_below_all_that_it_follows(seed):
    chance = random.Random(seed)
    keys = [f"n{number}" for number in range(chance.choice([1, 4, 12, 100]))]
    nodes = [step(key, *chance.sample(keys[:at], min(at, chance.randint(0, 3)))) for at, key in enumerate(keys)]
    chance.shuffle(nodes)

    drawing = draw_workflow(Workflow(nodes=nodes))

    assert_legible(drawing)
    placed = boxes(drawing)
    assert all(placed[source].bottom.y < placed[node.key].y for node in nodes for source in node.needs)


def test_each_type_has_a_picture_of_its_own():
    assert len({ElementTree.tostring(rendered("{% type_picture kind %}", kind=kind)) for kind in TYPES}) == 6
