"""One useful handler, and five that go wrong."""

import csv
import ctypes
from collections import Counter
from decimal import Decimal
from http import HTTPStatus
from http.server import DEFAULT_ERROR_MESSAGE
from pathlib import Path


def summarise_sales(path: Path) -> dict[str, object]:
    """Total a sales file's revenue by region."""
    with path.open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    revenue = Counter()
    for row in rows:
        revenue[row["region"]] += int(row["units"]) * Decimal(row["price"])
    return {"orders": len(rows), "revenue": dict(revenue.most_common())}


def fetch_error_page(status: HTTPStatus) -> str:
    """Return the page that Python's own HTTP server sends for a status."""
    fields = {"code": status.value, "message": status.phrase, "explain": status.description}
    return DEFAULT_ERROR_MESSAGE % fields


def loop_for_ever() -> None:
    while True:
        pass


def eat_memory() -> None:
    hoard = []
    while True:
        hoard.append(b"x" * 10_000_000)


def segfault() -> None:
    ctypes.string_at(0)


def read_file(path: Path) -> str:
    return path.read_text()
