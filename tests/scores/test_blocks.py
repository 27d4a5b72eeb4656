"""Each trial gets the score of its pair, for any splits, block size and sharding."""

import sys
from collections import Counter
from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from facereel.datasets.model import get_subject
from facereel.datasets.shards import Shard
from facereel.errors import InputError
from facereel.features.templates import Template
from facereel.matchers.voting import count_votes
from facereel.method.fitted import ALL_TRAINING_GROUPS, FittedMethod
from facereel.protocols.leave_one_out import build_leave_one_out_group, select_probe_and_gallery_ids
from facereel.protocols.model import Protocol, ProtocolGroup, Split, Trials, build_listed_split
from facereel.scores import blocks, dot_products
from facereel.scores.exports import iter_prediction_table_chunks, iter_score_table_chunks
from facereel.scores.scoring import BlockScorer, iter_scored_blocks
from facereel.scores.store import FAILED_SCORE, ScoreStore, iter_score_records
from facereel.storage.records import write_records

# Each video's template is one number. None is a video without a usable face.
FEATURE_BY_VIDEO = {
    "a/1": 0,
    "a/2": 1,
    "a/3": 30,
    "b/1": 10,
    "b/2": 12,
    "b/3": None,
    "c/1": 27,
    "c/2": 40,
    "d/1": 99,
}
FEATURES = list(FEATURE_BY_VIDEO.values())
SUBJECT_BY_VIDEO = {video_id: get_subject(video_id) for video_id in FEATURE_BY_VIDEO}
CONDITION_BY_VIDEO = {
    video_id: "HD" if video_id.endswith("1") else "SD" for video_id in FEATURE_BY_VIDEO
}
S2_IDS = [video_id for video_id in FEATURE_BY_VIDEO if video_id != "d/1"]
LEAVE_ONE_OUT_GROUP = build_leave_one_out_group(
    SUBJECT_BY_VIDEO,
    (),
    dataset_name="d",
    condition_by_video=CONDITION_BY_VIDEO,
    unpaired_videos=[],
)
(S2_SPLIT,) = LEAVE_ONE_OUT_GROUP.protocols["S2"].splits


def compute_score_store(directory, group, features, *, is_symmetric, shard_count=1, **hooks):
    """Score `group` with a matcher made of `hooks`. `features` has a number or None for each id."""
    module_name = f"facereel.test_{abs(hash(tuple(hooks.values())))}"
    sys.modules[module_name] = SimpleNamespace(**hooks)
    specs = {name: {"module": module_name, "function": name, "settings": {}} for name in hooks}
    is_usable = np.array([feature is not None for feature in features])
    directions = "one" if is_symmetric else "both"
    block_index = blocks.ScoreBlockIndex(group, ALL_TRAINING_GROUPS, directions)

    def load_template(index, _budget):
        return Template({"feature": features[index]})

    paths = []
    for shard_number in range(1, shard_count + 1):
        shard = Shard(shard_number, shard_count)
        scorer = BlockScorer(FittedMethod(specs), group.ids, is_usable, load_template)
        scored_blocks = iter_scored_blocks(group, ALL_TRAINING_GROUPS, block_index, scorer, shard)
        records = iter_score_records(ALL_TRAINING_GROUPS, block_index, scored_blocks)
        paths.append(directory / f"{shard}.h5")
        write_records(paths[-1], {}, records)
    return ScoreStore(group, paths)


def build_ordered_protocol(probe_indices, gallery_indices):
    return Protocol([Split("1", "1", probe_indices, gallery_indices)])


def build_all_pairs_protocol(indices):
    return Protocol([Split("1", "1", indices, indices)], is_unordered=True)


def build_listed_protocol(pairs):
    trials = Trials(*np.array(pairs, np.int32).T, np.ones(len(pairs), bool))
    return Protocol([build_listed_split("1", "1", trials)], is_unordered=True)


ID_COUNT = 7
INDEX_ARRAYS = st.sets(st.integers(0, ID_COUNT - 1), min_size=2).map(
    lambda indices: np.array(sorted(indices), np.int32)
)
INDEX_PAIRS = st.permutations(range(ID_COUNT)).map(lambda indices: indices[:2])
PROTOCOLS = st.one_of(
    st.builds(build_ordered_protocol, INDEX_ARRAYS, INDEX_ARRAYS),
    st.builds(build_all_pairs_protocol, INDEX_ARRAYS),
    st.builds(build_listed_protocol, st.lists(INDEX_PAIRS, min_size=1, max_size=9)),
)


@pytest.mark.parametrize("uses_vectors", [False, True])
@pytest.mark.parametrize("is_symmetric", [False, True])
@given(
    protocols=st.lists(PROTOCOLS, min_size=1, max_size=3),
    cells_per_block=st.sampled_from([1, 20, 1000]),
    cells_per_gather=st.sampled_from([0, 50]),
    shard_count=st.integers(1, 2),
    failed_indices=st.sets(st.integers(0, ID_COUNT - 1), max_size=2),
)
def test_each_trial_gets_its_score_and_no_pair_is_scored_twice(
    tmp_path_factory,
    uses_vectors,
    is_symmetric,
    protocols,
    cells_per_block,
    cells_per_gather,
    shard_count,
    failed_indices,
):
    asymmetry = 0 if is_symmetric else 1000
    comparison_counts = Counter()

    def compute_expected_score(i, j):
        if {i, j} & failed_indices:
            return FAILED_SCORE
        return 2**i * 3**j + 2**j * 3**i + asymmetry * i

    def score(probe, gallery):
        pairs = [(int(probe["feature"]), int(entry["feature"])) for entry in gallery]
        comparison_counts.update(frozenset(pair) if is_symmetric else pair for pair in pairs)
        return [compute_expected_score(*pair) for pair in pairs]

    def compute_vectors(video):
        i = int(video["feature"])
        return np.array([2**i, 3**i, asymmetry * i]), np.array([3**i, 2**i, 1])

    group = ProtocolGroup(
        {str(i): str(i) for i in range(ID_COUNT)}, dict(zip("abc", protocols, strict=False))
    )
    features = [None if i in failed_indices else i for i in range(ID_COUNT)]
    hooks = {"vectors": compute_vectors} if uses_vectors else {"score": score}
    directory = tmp_path_factory.mktemp("scores")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(blocks, "CELLS_PER_BLOCK", cells_per_block)
        patch.setattr(dot_products, "CELLS_PER_GATHER", cells_per_gather)
        patch.setattr(dot_products, "VALUES_PER_PRODUCT", 6)
        store = compute_score_store(
            directory, group, features, is_symmetric=is_symmetric, shard_count=shard_count, **hooks
        )

    trial_pairs = set()
    for name, split in group.iter_splits():
        probe_indices, reference_indices, _ = group.get_trials(name, split)
        pairs = list(zip(probe_indices.tolist(), reference_indices.tolist(), strict=True))
        expected = [compute_expected_score(i, j) for i, j in pairs]
        if group.protocols[name].is_unordered:
            reverse_scores = [compute_expected_score(j, i) for i, j in pairs]
            expected = (np.add(expected, reverse_scores) / 2).tolist()
        assert store.read_trial_scores(name, split).tolist() == expected
        if is_symmetric:
            reverse_scores = store.read_pair_scores("1", reference_indices, probe_indices)
            assert reverse_scores.tolist() == expected
        assert group.count_trials(name) == len(pairs)
        trial_pairs |= set(map(frozenset, pairs))
    assert set(comparison_counts.values()) <= {1}
    assert set(map(frozenset, comparison_counts)) <= trial_pairs


def test_scores_that_float32_would_merge_stay_distinct(tmp_path):
    def score(probe, gallery):
        return [1 + 1e-12 * entry["feature"] for entry in gallery]

    features = range(len(SUBJECT_BY_VIDEO))
    store = compute_score_store(
        tmp_path, LEAVE_ONE_OUT_GROUP, features, is_symmetric=False, score=score
    )
    assert len(set(store.read_trial_scores("S2", S2_SPLIT))) == len(S2_IDS)


@pytest.mark.parametrize("return_value", [[np.nan], [1, 2], [-np.inf], ["a"]])
def test_invalid_result_of_the_score_hook_is_rejected(tmp_path, return_value):
    def score(probe, gallery):
        return return_value

    features = [1, 1] + [None] * 7
    with pytest.raises(InputError, match="one finite number"):
        compute_score_store(tmp_path, LEAVE_ONE_OUT_GROUP, features, is_symmetric=True, score=score)


@pytest.mark.parametrize(
    "return_value", [[np.array([np.nan])] * 2, np.ones(3), [np.ones(2), np.ones(3)]]
)
def test_invalid_result_of_the_vectors_hook_is_rejected(tmp_path, return_value):
    hooks = {"vectors": lambda video: return_value}
    with pytest.raises(InputError, match=r"one finite number|two vectors of one length"):
        compute_score_store(tmp_path, LEAVE_ONE_OUT_GROUP, [1] * 9, is_symmetric=True, **hooks)


def compute_negated_distances(probe, gallery):
    assert all(entry["feature"] != probe["feature"] for entry in gallery), "compared with itself"
    return [-abs(float(probe["feature"] - entry["feature"])) for entry in gallery]


def export_predictions_by_protocol(store):
    protocol_names = LEAVE_ONE_OUT_GROUP.protocols
    tables = iter_prediction_table_chunks(store, protocol_names, ["predicted", "rank"])
    return dict(zip(protocol_names, tables, strict=True))


def test_leave_one_out_protocols_select_subjects_with_enough_videos():
    ids_by_protocol = select_probe_and_gallery_ids(SUBJECT_BY_VIDEO, CONDITION_BY_VIDEO, [])
    assert list(ids_by_protocol) == ["S2", "S3", "SD-HD", "HD-SD"]
    assert ids_by_protocol["S2"][0] == S2_IDS
    assert set(map(get_subject, ids_by_protocol["S3"][1])) == {"a", "b"}
    assert ids_by_protocol["SD-HD"][1] == ["a/1", "b/1", "c/1"] == ids_by_protocol["HD-SD"][0]
    assert "S3" not in select_probe_and_gallery_ids(SUBJECT_BY_VIDEO, CONDITION_BY_VIDEO, ["a/3"])


@pytest.mark.parametrize("is_symmetric", [True, False])
def test_leave_one_out_matches_a_worked_example(tmp_path, is_symmetric):
    hooks = {"score": compute_negated_distances}
    store = compute_score_store(
        tmp_path, LEAVE_ONE_OUT_GROUP, FEATURES, is_symmetric=is_symmetric, **hooks
    )
    predictions = export_predictions_by_protocol(store)
    assert predictions["S2"].predicted.tolist() == ["a", "a", "c", "b", "b", "", "a", "a"]
    assert predictions["S3"].predicted.tolist() == ["a", "a", "b", "b", "b", ""]
    assert predictions["S2"]["rank"].tolist() == [1, 1, 3, 1, 1, 4, 2, 2]
    score_tables = list(iter_score_table_chunks(store, LEAVE_ONE_OUT_GROUP.protocols))
    assert list(map(len, score_tables)) == [56, 30, 15, 15]
    for row in (row for table in score_tables for row in table.itertuples()):
        feature_a = FEATURE_BY_VIDEO[row.video_a]
        feature_b = FEATURE_BY_VIDEO[row.video_b]
        is_failed = None in (feature_a, feature_b)
        assert row.score == (-1e30 if is_failed else -abs(feature_a - feature_b))
        assert row.same == (get_subject(row.video_a) == get_subject(row.video_b))


@pytest.mark.parametrize(("cache_failed_count", "expected_read_count"), [(True, 1), (False, 2)])
def test_cached_failed_count_avoids_a_second_read(
    tmp_path, cache_failed_count, expected_read_count
):
    store = compute_score_store(
        tmp_path, LEAVE_ONE_OUT_GROUP, FEATURES, is_symmetric=True, score=compute_negated_distances
    )
    store.read_score_matrix = Mock(wraps=store.read_score_matrix)
    store.read_trial_scores("S2", S2_SPLIT, cache_failed_count=cache_failed_count)
    assert store.count_failed_trials("S2") == 2 * (len(S2_IDS) - 1)
    assert store.read_score_matrix.call_count == expected_read_count


def test_frame_votes_outweigh_the_best_score_and_totals_break_ties():
    assert count_votes(np.array([[0, -9], [-2, -1], [-2, -1]])).argmax() == 1
    assert count_votes(np.array([[0, -9], [-2, -1]])).argmax() == 0
    assert np.floor(count_votes(np.array([[0, -9, -1], [-2, -1, -3]]))).tolist() == [1, 1, 0]


def test_rank_hook_orders_the_gallery_of_each_protocol(tmp_path):
    def rank(probe, gallery, people, scores):
        assert probe["feature"] not in [entry["feature"] for entry in gallery]
        assert len(gallery) == len(people) == len(scores)
        return people

    hooks = {"score": compute_negated_distances, "rank": rank}
    store = compute_score_store(
        tmp_path, LEAVE_ONE_OUT_GROUP, FEATURES, is_symmetric=False, shard_count=2, **hooks
    )
    predictions = export_predictions_by_protocol(store)
    assert set(predictions["S2"].predicted) == {"c", ""}
    assert set(predictions["S3"].predicted) == {"b", ""}
