"""What `reach bench` measures. The handler is timed inside its worker, and never imported here."""

from time import perf_counter
from typing import Any

from reach_runtime import AgentReach, CallFailed


def measure(
    reach: AgentReach, name: str, arguments: str | bytes, calls: int, seconds: float
) -> dict[str, Any]:
    def timed() -> tuple[float, float]:
        started = perf_counter()
        result = reach.execute(name, arguments)
        total = (perf_counter() - started) * 1e6
        if not result.ok:
            raise CallFailed(result)
        return total, result.handler_ms * 1000

    first, _ = timed()
    stop_at = perf_counter() + seconds
    samples = [timed()]
    while len(samples) < calls and perf_counter() < stop_at:
        samples.append(timed())
    return {
        "tool": name,
        "calls": len(samples),
        "first_call_ms": round(first / 1000, 1),
        "call_us": _spread([total for total, _ in samples]),
        "handler_us": _spread([inside for _, inside in samples]),
        "overhead_us": _spread([total - inside for total, inside in samples]),
    }


def as_text(figures: dict[str, Any]) -> str:
    rows = {"whole call": "call_us", "your handler": "handler_us", "overhead": "overhead_us"}
    return "\n".join(
        [
            f"{figures['tool']}: {figures['calls']:,} warm calls, after a first call of"
            f" {figures['first_call_ms']:,} ms",
            f"{'':<14}{'median µs':>12}{'p99 µs':>12}",
            *(
                f"{title:<14}{figures[key]['median']:>12,.1f}{figures[key]['p99']:>12,.1f}"
                for title, key in rows.items()
            ),
        ]
    )


def _spread(samples: list[float]) -> dict[str, float]:
    samples.sort()
    count = len(samples)
    return {"median": round(samples[count // 2], 1), "p99": round(samples[count * 99 // 100], 1)}
