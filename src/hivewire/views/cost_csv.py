"""Costs for a spreadsheet."""

import csv
import io
from collections.abc import Iterable

from hivewire import text
from hivewire.api.results import CostRow, TokenCounts

COLUMNS = ("key", "requests", *TokenCounts.__annotations__, "usd", "unpriced", "estimated")


def as_csv(rows: Iterable[CostRow]) -> str:
    writer = csv.DictWriter(out := io.StringIO(), COLUMNS, extrasaction="ignore")
    writer.writeheader()
    writer.writerows({**row, "key": _not_a_formula(row["key"] or "")} for row in rows)
    return out.getvalue()


def _not_a_formula(cell: str) -> str:
    guard = "'" if cell.lstrip(" ").startswith(("=", "+", "-", "@", "\t", "\r", "\n")) else ""
    return guard + text.printable(cell)
