"""Questions about a handbook of 300 documents, mostly in other words than its own. Its facts are invented."""

import random

from orchestration.gallery import templates

from .tasks import Member, Pattern, Task, Team

_POLICIES = {
    "reimbursement": "Customers who end a subscription within 23 days of paying are reimbursed in full.",
    "late-payment": "An invoice that is settled after its due date carries a fee of $37.",
    "annual-leave": "Staff have 27 days of annual leave. Up to 6 unused days move to the following year.",
    "lost-equipment": "Report a stolen or missing computer to the security desk, on extension 4471, within two hours.",
    "mileage": "Business journeys in a private car are paid at $0.46 a kilometre.",
    "parental-leave": "Each parent has 19 weeks of paid leave after a birth or an adoption.",
    "hotels": (
        "The most that may be spent on a night's lodging depends on the city.\n\n"
        "| City | Limit a night |\n|---|---|\n| Lisbon | $135 |\n| Oslo | $210 |\n| Warsaw | $115 |"
    ),
    "home-office": "Staff who work remotely may claim $640 once, for a desk and a chair.",
}
_SITES = """
Alder Ash Aspen Beech Birch Cedar Cherry Elm Fir Hazel Holly Juniper Larch Lime Maple Oak Olive Pine Plane Poplar
Rowan Spruce Walnut Willow Yew
"""
_SITE_PAGES = {
    "parking": "The car park has {} places. A permit costs ${} a year, and can be cancelled at reception.",
    "canteen": "The canteen seats {} people. A month of lunches costs ${}, paid in advance.",
    "lockers": "There are {} lockers. A lost key costs ${}.",
    "meeting-rooms": "The largest room holds {} people. Outside groups pay ${} a day.",
    "printing": "Each person may print {} pages a week. A new printer card costs ${}.",
    "bicycles": "The shed holds {} bicycles. A repair on site costs ${} at most.",
    "visitors": "Up to {} visitors may come in a day. An unreturned badge costs ${}.",
    "deliveries": "Parcels are kept for {} days, and sent back at a cost of ${}.",
    "gym": "The gym has {} machines. Membership is ${} a year.",
    "first-aid": "There are {} trained helpers. Their yearly course costs ${}.",
    "heating": "Rooms are heated on {} days of the winter. A portable heater costs ${}.",
    "recycling": "There are {} bins. Collecting old furniture costs ${}.",
}
_SIZE = 300


def documents() -> dict[str, str]:
    chance = random.Random(3)
    pages = {
        f"{site.lower()}-house-{topic}": f"At {site} House: {text.format(*chance.sample(range(50, 99), 2))}"
        for site in _SITES.split()
        for topic, text in _SITE_PAGES.items()
    }
    chosen = list((_POLICIES | pages).items())[:_SIZE]
    return {f"{name}.md": f"# {name.replace('-', ' ').capitalize()}\n\n{text}\n" for name, text in chosen}


def tasks() -> list[Task]:
    [helpdesk] = templates()["handbook-helpdesk"].members
    lead = Member(name="Lead", role="Coordinates the team", system="You lead an office helpdesk. Answer precisely.")
    worker = Member(name=helpdesk.name, role=helpdesk.default_role, system=helpdesk.system_message)
    common = {"team": Team(lead=lead, workers=[worker]), "knowledge": documents()}

    def task(name: str, question: str, *required: Pattern) -> Task:
        about = {"messages": [question], "required": list(required), "reference": "; ".join(map(str, required))}
        return Task(name=f"handbook-{name}", kind="fact", **about, **common)

    unknown = {"messages": ["May I bring my dog to work?"], "reference": "The handbook does not say."}
    return [
        task("refund", "Do I get my money back if I cancel? Until when?", 23),
        task("fees", "What fees apply if I pay late?", 37),
        task("holiday", "How much holiday can I carry over?", r"\b(6|six)\b"),
        task("laptop", "My laptop was stolen. Which number do I call?", 4471),
        task("driving", "What do I get for driving my own car to a client?", 0.46),
        task("hotel", "How much can I spend on a hotel in Oslo?", 210),
        task("both", "How long is paid time off for a new baby, and what can I claim for working from home?", 19, 640),
        Task(name="handbook-unknown", kind="unanswerable", **unknown, **common),
    ]
