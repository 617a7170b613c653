"""The handlers that are timed. They are in a module so that the peers can import them."""

import time


def echo(name: str, count: int, price: float) -> dict:
    return {"name": name, "count": count, "price": price}


async def echo_async(name: str, count: int, price: float) -> dict:
    return {"name": name, "count": count, "price": price}


def echo_text(text: str) -> str:
    return text


def echo_rows(rows: list[dict]) -> list[dict]:
    return rows


def busy(seconds: float) -> float:
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        pass
    return seconds
