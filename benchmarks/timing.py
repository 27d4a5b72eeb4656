"""Time implementations on one core within one run, so that their ratios are comparable."""

import math
import time
from collections.abc import Callable, Mapping

import cv2
from threadpoolctl import threadpool_limits


def measure_min_seconds(
    functions: Mapping[str, Callable[[], object]], repeat_count: int = 3
) -> dict[str, float]:
    """Return the minimum wall time, in seconds, of each of `functions` over `rounds` calls.

    The calls are interleaved, so that drift in the machine's speed affects all equally.
    """
    cv2.setNumThreads(1)
    min_seconds = dict.fromkeys(functions, math.inf)
    with threadpool_limits(1):
        for _ in range(repeat_count):
            for name, function in functions.items():
                start = time.perf_counter()
                function()
                min_seconds[name] = min(min_seconds[name], time.perf_counter() - start)
    return min_seconds


def print_rates(unit: str, rates: Mapping[str, float], reference_name: str = "facereel") -> None:
    """Print `rates`, in `unit` per second, with the speed-up of `reference_name` over each."""
    for name, rate in rates.items():
        line = f"{name:<32}{rate:>16,.1f} {unit}/s"
        if name != reference_name:
            line += f"  {reference_name} is {rates[reference_name] / rate:.1f}x as fast"
        print(line)
