import pytest
import yaml

from facereel.config.defaults import load_default_config
from facereel.config.methods import check_methods, resolve_method
from facereel.config.schema import load_config
from facereel.config.sweeps import build_sweep_variants, expand_sweeps
from facereel.errors import InputError
from workspace import ROOT


def expand_sweep(**sweep):
    sweeps = {"s": {"method": "rank_aggregation", **sweep}}
    return expand_sweeps(load_config(load_default_config(sweeps=sweeps)))


def test_variants_are_the_product_of_cases_and_values():
    cases = {"few": {"max_frames": 2}, "all": {}}
    config = expand_sweep(vary={"matcher.q": [10, 100], "max_stills": [50]}, cases=cases)
    variants = build_sweep_variants(config, "s").values()
    labels = [tuple(variant.labels.values()) for variant in variants]
    assert labels == [("few", "10"), ("few", "100"), ("all", "10"), ("all", "100")]
    method = resolve_method(config, "s.1")
    assert (method.max_frames, method.max_stills) == (2, 50)
    assert method.steps[-1].spec["settings"]["q"] == 10


@pytest.mark.parametrize(
    ("sweep", "expected"),
    [
        ({"vary": {"matcher.qq": [1]}}, "qq is unknown. Did you mean q"),
        ({"vary": {"matcher.gamma": [0, 2]}}, "gamma is 2"),
        ({"vary": {"q": [5]}}, "sweeps.s.q is unknown"),
        ({}, "changes nothing"),
    ],
)
def test_invalid_sweep_is_rejected(sweep, expected):
    with pytest.raises(InputError, match=expected):
        check_methods(expand_sweep(**sweep))


def test_deep_overlay_has_six_distinct_methods():
    overlay = yaml.safe_load((ROOT / "profiles/sweeps/deep.yaml").read_text())
    config = load_config(load_default_config(**overlay))
    assert len({repr(resolve_method(config, name)) for name in config.identification_methods}) == 6


@pytest.mark.parametrize("name", ["paper_a", "paper_b"])
def test_bundled_sweeps_have_distinct_variants(name):
    overlay = yaml.safe_load((ROOT / f"profiles/sweeps/{name}.yaml").read_text())
    config = expand_sweeps(load_config(load_default_config(**overlay)))
    for sweep in config.sweeps:
        methods = [
            repr(resolve_method(config, method)) for method in build_sweep_variants(config, sweep)
        ]
        assert len(set(methods)) == len(methods) > 1
