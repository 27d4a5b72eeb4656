"""The tables that compare measured and published values."""

from types import SimpleNamespace

import numpy as np
import pytest

from facereel.metrics.bootstrap import resample_subjects
from facereel.metrics.intervals import Estimate
from facereel.protocols import leave_one_out
from facereel.protocols.model import Protocol
from facereel.reporting import paper_tables
from facereel.reporting.published_tables import read_published_table
from simulated_trials import build_identification_result

METADATA = {"synthetic": False, "remark": "", "identity_labels": True, "outside_data": False}


@pytest.fixture
def build_fake_results(monkeypatch):
    """Return a factory of fake `EvaluationResults` of one method, and disable captions."""
    for task in ("verification", "identification"):
        monkeypatch.setattr(paper_tables, f"build_{task}_caption", lambda *_: "")

    def build_results(method, **attributes):
        result = SimpleNamespace(metadata=METADATA | {"method": method})
        return SimpleNamespace(method_results=[result], resample_count=2, **attributes)

    return build_results


@pytest.mark.parametrize("table_name", ["b_table1", "b_table2", "b_table3"])
def test_published_average_is_the_mean_over_protocols(table_name):
    for *rates, average in read_published_table(table_name)["methods"].values():
        assert np.mean(rates) == pytest.approx(average, abs=0.011)


@pytest.mark.parametrize(
    ("is_official", "expected_cell"), [(True, "76.4 ± 1.8 (-26.4)"), (False, "76.4 ± 1.8")]
)
def test_mbgs_is_compared_at_its_trained_threshold_on_the_official_pairs(
    build_fake_results, monkeypatch, is_official, expected_cell
):
    estimate = Estimate(np.array([50, 50]), np.arange(2))
    estimates = dict.fromkeys([*paper_tables.BHATT_METRICS, "trained_accuracy_sd"], estimate)
    monkeypatch.setattr(
        paper_tables, "compute_verification_metrics", lambda *_, **__: (estimates, {})
    )
    protocol = Protocol([], is_cross_validation=True, is_official=is_official)
    results = build_fake_results("mbgs_lbp", protocol=protocol)
    table = paper_tables.build_bhatt_table(results, read_published_table("a_table1"))
    measured_row, published_row = table.formatted_table.to_numpy().tolist()
    assert measured_row[0] == "mbgs_lbp†"
    assert published_row[:3] == ["published, YTF", "n/a", expected_cell]


def test_chen_table_has_differences_only_at_the_published_counts(build_fake_results):
    def compute_differences(subject_by_video):
        group = leave_one_out.build_leave_one_out_group(
            subject_by_video,
            (),
            dataset_name="",
            condition_by_video=dict.fromkeys(subject_by_video, ""),
            unpaired_videos=[],
        )

        def get_identification_results(_, protocol_name):
            (split,) = group.protocols[protocol_name].splits
            return [build_identification_result(group.subject_indices[split.probe_indices], True)]

        results = build_fake_results(
            "dfrv",
            protocol_group=group,
            protocol_names=list(group.protocols),
            get_identification_results=get_identification_results,
            resample_counts=resample_subjects(189, draws=2, seed=0),
        )
        table = paper_tables.build_chen_table(results, read_published_table("b_table3"))
        *protocol_lows, average_low = table.numeric_table.rank1_low
        assert average_low == pytest.approx(np.mean(protocol_lows))
        return table.numeric_table.rank1_difference

    # FOCS has 189, 19 and 6 subjects with 404, 64 and 25 videos. This has one video fewer.
    video_counts = [4] * 6 + [3] * 13 + [2] * 170
    subject_by_video = {
        f"{subject}/{index}": str(subject)
        for subject, video_count in enumerate(video_counts)
        for index in range(video_count)
    }
    assert compute_differences(subject_by_video).isna().all()
    differences = compute_differences(subject_by_video | {"0/4": "0"})
    np.testing.assert_allclose(differences, [40.1, 21.87, 20, 27.32])
