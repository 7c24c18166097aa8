"""Questions about 20,000 seeded sales, saved in three ways. The right answers are worked out here, in decimals."""

import io
import random
from collections.abc import Callable, Sequence
from datetime import date, timedelta
from decimal import Decimal
from typing import NamedTuple

from openpyxl import Workbook

from .tasks import Member, Pattern, Task, Team

_REGIONS = ("North", "South", "East", "West")
_PRODUCTS = ("Lamp", "Desk", "Chair", "Shelf", "Rug")
_TEAM = Team(
    lead=Member(name="Lead", role="Coordinates the team", system="You lead a small finance team. Answer precisely."),
    workers=[
        Member(name="Analyst", role="Works out figures from attached tables", system="You analyse data."),
        Member(name="Writer", role="Writes announcements", system="You write short and plain announcements."),
    ],
)


class Sale(NamedTuple):
    day: date
    region: str
    product: str
    amount: Decimal


def sales_of_a_year() -> list[Sale]:
    chance = random.Random(7)
    return [
        Sale(
            date(2026, 1, 1) + timedelta(chance.randrange(365)),
            chance.choice(_REGIONS),
            chance.choice(_PRODUCTS),
            Decimal(chance.randrange(100, 250_000)).scaleb(-2),
        )
        for _ in range(20_000)
    ]


def _clean(sales: Sequence[Sale]) -> dict[str, str | bytes]:
    return {"sales.csv": "date,region,product,amount\n" + "".join(",".join(map(str, sale)) + "\n" for sale in sales)}


def continental(sales: Sequence[Sale]) -> dict[str, str | bytes]:
    def money(amount: Decimal) -> str:
        return f"{amount:,}".translate(str.maketrans(",.", ".,"))

    rows = [f"{sale.day:%d.%m.%Y};{sale.region};{sale.product};{money(sale.amount)} €" for sale in sales]
    total = f"Total;;;{money(sum((sale.amount for sale in sales), Decimal()))} €"
    lines = ["Sales report 2026;;;", ";;;", "Date;Region;Product;Net amount", *rows, total]
    return {"Sales 2026.csv": "\r\n".join(lines).encode("cp1252")}


def _workbook(sales: Sequence[Sale]) -> dict[str, str | bytes]:
    book, file = Workbook(write_only=True), io.BytesIO()
    orders, managers = book.create_sheet("Orders"), book.create_sheet("Managers")
    for row in [("Date", "Region", "Product", "Amount"), *sales]:
        orders.append(row)
    for row in [("Region", "Office"), *zip(_REGIONS, ("Harbour", "Harbour", "Hill", "Hill"), strict=True)]:
        managers.append(row)
    book.save(file)
    return {"orders.xlsx": file.getvalue()}


def tasks() -> list[Task]:
    sales = sales_of_a_year()
    clean, german, workbook = _clean(sales), continental(sales), _workbook(sales)

    def total(counts: Callable[[Sale], bool]) -> float:
        return float(sum(sale.amount for sale in sales if counts(sale)))

    def task(name: str, files: dict[str, str | bytes], question: str, *required: Pattern) -> Task:
        about = {"messages": [question], "required": list(required), "reference": "; ".join(map(str, required))}
        return Task(name=f"sheet-{name}", kind="attachment", team=_TEAM, files=files, **about)

    by_region = [total(lambda sale, region=region: sale.region == region) for region in _REGIONS]
    in_march = total(lambda sale: (sale.region, sale.day.month) == ("North", 3))
    best = max((total(lambda sale, product=product: sale.product == product), product) for product in _PRODUCTS)
    return [
        task("regions", clean, "Total the sales by region, to the cent.", *by_region),
        task("best", clean, "Which product brought in the most, and exactly how much?", *best),
        task("total", german, "What is the exact net amount of all sales together?", total(lambda sale: True)),
        task("march", german, "What were the North's sales in March, to the cent?", in_march),
        task("chairs", workbook, "What is the exact total for chairs?", total(lambda sale: sale.product == "Chair")),
        task("office", workbook, "What is the exact total of the Hill office's regions?", round(sum(by_region[2:]), 2)),
    ]
