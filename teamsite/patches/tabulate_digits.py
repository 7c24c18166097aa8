"""tabulate, which writes pandas' `to_markdown`, changed so that a total keeps its digits.

Left alone, it writes 1234567.89 as 1.23457e+06. No setting changes that. A `floatfmt` in the call still holds.
"""

from functools import partial

import tabulate


def keep_digits() -> None:
    tabulate.tabulate = partial(tabulate.tabulate, floatfmt=".15g")
