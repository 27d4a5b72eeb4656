"""Downsampling of curves and rounding of rates for display."""

import numpy as np
import pytest

from facereel.reporting.curves import MAX_CURVE_POINTS, downsample_curve
from facereel.reporting.tables import format_percentage


def test_downsampled_curve_keeps_its_corner():
    ramp = np.linspace(0, 1, 500_000)
    x, y = downsample_curve(np.append(ramp, 1), np.append(np.zeros_like(ramp), 1))
    assert len(x) <= 2 * MAX_CURVE_POINTS + 2
    assert (x[-2], y[-2], y[-1]) == (1, 0, 1)


@pytest.mark.parametrize(
    ("far", "low", "high", "expected"),
    [(0, 0, 0.019, "0.0 [0.00, 0.02]"), (1, 0.52, 1.94, "1.0 [0.5, 1.9]")],
)
def test_rounding_keeps_interval_bounds_distinct(far, low, high, expected):
    assert format_percentage({"far": far, "far_low": low, "far_high": high}, "far") == expected
