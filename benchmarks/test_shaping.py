import asyncio
import time
from pathlib import Path
from statistics import median

import bleach
import pytest

import work
from reach_policies.shaping.shape import clean
from timing import timed

FOLDER = Path(__file__).resolve().parents[2] / "shared/data/html"


@pytest.fixture
def pages():
    if not FOLDER.exists():
        pytest.skip(f"no pages in {FOLDER}")
    files = FOLDER.glob("*/*.html")
    return [file.read_text("gbk" if "gbk" in file.name else "utf-8") for file in files]


def with_bleach(pages):
    return {"bleach.clean": timed(lambda: [bleach.clean(p, tags=(), strip=True) for p in pages], 1)}


def test_stripping_alone(race, pages):
    ours = timed(lambda: [clean(page) for page in pages], 1)
    race(f"Stripping {len(pages)} pages", ours, with_bleach(pages), at_least=5)


def test_stripping_in_whole_calls(reach, race, pages):
    reach.tool(work.echo_text)

    def calls():
        assert all(reach.execute("echo_text", {"text": page}).ok for page in pages)

    race("  as whole calls", timed(calls, 1), with_bleach(pages))


def test_the_event_loop_keeps_turning(reach, figure):
    reach.tool(
        lambda: [{"id": n, "html": "<p>a row of text</p>"} for n in range(300_000)], name="rows"
    )

    async def longest_stall():
        call, longest = asyncio.create_task(reach.invoke("rows")), 0
        while not call.done():
            started = time.perf_counter()
            await asyncio.sleep(0.001)
            longest = max(longest, time.perf_counter() - started)
        assert call.result()["truncated"]
        return longest

    stalls = [asyncio.run(longest_stall()) for _ in range(5)]
    figure("Longest loop stall, shaping a 13 MB result", median(stalls) * 1000, "ms", under=50)
