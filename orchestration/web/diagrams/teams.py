"""The diagram of each team type."""

from collections.abc import Callable, Iterable

from django.template.defaultfilters import pluralize

from orchestration.engine.spec import Member, Team

from . import arrangements
from .drawing import GAP, MARGIN, MIDDLE, Box, Drawing, end

Boxes = dict[str, Box]

MOST_LINKS_A_MEMBER = 3


def draw_team(team: Team) -> Drawing:
    boxes = {member.id: Box(member.name, member=member.id, position=at) for at, member in enumerate(team.members)}
    drawing = Drawing(boxes=list(boxes.values()))
    _BY_TYPE[team.team_type](drawing, team, drawing.add(end("You", MARGIN)), boxes)
    return drawing


def _names(members: Iterable[Member]) -> str:
    return ", ".join(member.name for member in members)


def _note_result_from(drawing: Drawing, team: Team) -> None:
    if member := team.member(team.result_agent_id):
        notes = [drawing.note.rstrip(". "), f"The result is {member.name}’s last reply."]
        drawing.note = ". ".join(filter(None, notes))


def _sequential(drawing: Drawing, team: Team, you: Box, boxes: Boxes) -> None:
    order = {member.id: index for index, member in enumerate(team.members)}
    addressed = team.member(team.user_routes_to) or team.members[0]
    detours, steps = [], []
    for index, member in enumerate(team.members):
        addressee = team.addressee(member)
        boxes[member.id].caption = f"for {addressee.name if addressee else 'you'}"
        steps.append(f"{member.name} writes {boxes[member.id].caption}")
        if addressee and order[addressee.id] not in (index, index + 1):
            detours.append((index, order[addressee.id]))
    arrangements.chain(drawing, you, list(boxes.values()))
    if detours and len(boxes) <= arrangements.LONGEST_COLUMN:
        arrangements.side_links(drawing, list(boxes.values()), detours, dashed=True)
        drawing.note = "A dashed arrow shows whom a message is addressed to. "
    if addressed is not team.members[0]:
        drawing.note += f"Your message is addressed to {addressed.name}."
    _note_result_from(drawing, team)
    drawing.description = f"Sequential team. Each speaks once, in order: {'; '.join(steps)}."


def _concurrent(drawing: Drawing, team: Team, you: Box, boxes: Boxes) -> None:
    arrangements.fan_out(drawing, you, list(boxes.values()))
    arrangements.fan_in(drawing, list(boxes.values()))
    drawing.description = f"Concurrent team. These answer you at the same time: {_names(team.members)}."


def _group_chat(drawing: Drawing, team: Team, you: Box, boxes: Boxes) -> None:
    turns = team.turns_per_message
    speakers = team.rotation[:turns]
    circle = [boxes.pop(member.id) for member in speakers]
    arrangements.ring(drawing, circle, you.bottom.y + GAP)
    drawing.join(you, circle[0])
    if boxes:
        arrangements.two_columns(list(boxes.values()), drawing.height + 12)
        drawing.overhang = 0
    for box in boxes.values():
        box.caption, box.idle = "gets no turn", True
    drawing.note = f"{turns} turn{pluralize(turns)} for each message"
    _note_result_from(drawing, team)
    drawing.description = f"Group Chat team. These take turns in a circle: {_names(speakers)}."


def _selector(drawing: Drawing, team: Team, you: Box, boxes: Boxes) -> None:
    coordinator = drawing.add(Box("Coordinator", "picks who is next", member="coordinator", icon="compass"))
    arrangements.hub(drawing, coordinator, list(boxes.values()), you.bottom.y + GAP)
    drawing.join(you, coordinator)
    drawing.note = f"Up to {team.turns_per_message} turn{pluralize(team.turns_per_message)} for each message"
    _note_result_from(drawing, team)
    drawing.description = f"Group Chat Selector team. A coordinator picks each speaker from: {_names(team.members)}."


def _magentic(drawing: Drawing, team: Team, you: Box, boxes: Boxes) -> None:
    lead, *workers = boxes.values()
    lead.place(MIDDLE, you.bottom.y + GAP, arrangements.COLUMN_WIDTH)
    lead.caption = "leads: plans and delegates" if workers else "leads and works alone"
    drawing.join(you, lead, heads=2)
    arrangements.fan_out(drawing, lead, workers, heads=2)
    if workers and team.enable_plan_review and not team.auto_approve_plans:
        drawing.note = "You review the plan before any worker starts"
    drawing.description = f"Magentic team. {lead.name} leads. Workers: {_names(team.members[1:]) or 'none'}."


def _handoff(drawing: Drawing, team: Team, you: Box, boxes: Boxes) -> None:
    members = sorted(team.members, key=lambda member: member is not team.starting_member)
    order = {member.id: index for index, member in enumerate(members)}
    reach = [[order[other.id] for other in team.reachable_from(member)] for member in members]
    ordered = [boxes[member.id] for member in members]
    rules = [_rule(targets, members) for targets in reach]
    for index in set(range(len(members))) - _reached(reach):
        ordered[index].caption, ordered[index].idle = "never reached", True
    _arrange_handoffs(drawing, ordered, reach, rules, you.bottom.y + GAP)
    drawing.join(you, ordered[0])
    told = "; ".join(f"{member.name} {rule}" for member, rule in zip(members, rules, strict=True))
    drawing.description = f"Handoff team. {members[0].name} starts. {told}."


def _arrange_handoffs(drawing: Drawing, boxes: list[Box], reach: list[list[int]], rules: list[str], top: float) -> None:
    links = {(source, target) for source, targets in enumerate(reach) for target in targets}
    everyone = len(links) == len(boxes) * (len(boxes) - 1)
    if everyone and links:
        drawing.note = "Everyone can hand off to everyone"
    if len(boxes) in arrangements.POLYGONS:
        arrangements.polygon(drawing, boxes, links, top)
    elif everyone:
        arrangements.fan_out(drawing, boxes[0].place(MIDDLE, top, arrangements.COLUMN_WIDTH), boxes[1:], heads=2)
    else:
        arrangements.column(boxes, top, gap=10)
        for box, rule in zip(boxes, rules, strict=True):
            box.caption = box.caption or rule
        if len(links) > MOST_LINKS_A_MEMBER * len(boxes):
            links = {(source, target) for source, target in links if len(reach[source]) <= MOST_LINKS_A_MEMBER}
            drawing.note = f"Arrows are left out for members who reach more than {MOST_LINKS_A_MEMBER} others"
        arrangements.side_links(drawing, boxes, links)


def _rule(targets: list[int], members: list[Member]) -> str:
    if len(targets) == len(members) - 1 > 1:
        return "hands to anyone"
    return f"hands to {_names(members[index] for index in targets) or 'nobody'}"


def _reached(reach: list[list[int]]) -> set[int]:
    reached, frontier = {0}, {0}
    while frontier := {target for source in frontier for target in reach[source]} - reached:
        reached |= frontier
    return reached


_BY_TYPE: dict[str, Callable[[Drawing, Team, Box, Boxes], None]] = {
    "sequential": _sequential,
    "concurrent": _concurrent,
    "group_chat": _group_chat,
    "selector": _selector,
    "handoff": _handoff,
    "magentic": _magentic,
}
