import pytest

from facereel.config.defaults import load_default_config
from facereel.config.methods import check_methods, resolve_method
from facereel.config.schema import load_config
from facereel.errors import InputError


def override_matcher(**settings):
    return {"matchers": {"rank_aggregation": settings}}


@pytest.mark.parametrize(
    ("overrides", "expected"),
    [
        ({"sed": 1}, "sed is unknown. Did you mean seed"),
        ({"datasets": {"ytf": {"rot": "x"}}}, "datasets.ytf.rot is unknown. Did you mean root"),
        ({"datasets": {"ytf": {"limit": 1}}}, "limit is unknown. Choose from: shards,.* images.$"),
        ({"datasets": {"ytf": {"manifest": "x"}}}, "manifest is unknown. Choose from"),
        ({"stills": {"pairs": "x"}}, "pairs is unknown. Choose from: root,.* shards.$"),
        ({"datasets": {"ytf": {"shards": 3}}}, "datasets.ytf.shards is 3.*power of two"),
        ({"datasets": {"custom": {"root": "x"}}}, "datasets.custom.layout is missing"),
        ({"datasets": {"custom": {"layout": "ytf"}}}, "datasets.custom.root is missing"),
        ({"datasets": {"custom": {"layout": "zip"}}}, "datasets.custom .*'ytf'"),
        ({"datasets": {"a/b": {"layout": "ytf", "root": "x"}}}, "a/b is not a valid name"),
        ({"datasets": {"cache": {"layout": "ytf", "root": "x"}}}, "datasets.cache .* Rename"),
        ({"datasets": {"ytf": {"protocols": {"S2": {}}}}}, "protocols.S2 .* Rename"),
        ({"datasets": {"ytf": {"protocols": {"p": {"file": "f", "repeats": 2}}}}}, "`repeats`"),
        ({"datasets": {"ytf": {"protocols": {"p": {"galery": 1}}}}}, "Did you mean gallery"),
        ({"methods": {"facereel": {"training": "lwf"}}}, "training names lwf.*lfw"),
        ({"methods": {"facereel": {"normalise": "pm"}}}, "both `faces` and `normalise`"),
        ({"methods": {"new": {"matcher": {"use": "pm"}}}}, "methods.new.features is missing"),
        ({"methods": {"new": {"fuse": ["pm", "dfvr"]}}}, "unknown method dfvr"),
        ({"methods": {"new": {"fuse": ["pm", "new"]}}}, "names new, a fusion"),
        ({"methods": {"new": {"normalise": "new"}}}, "made of other methods"),
        ({"stills": {"dataset": "lwf"}}, "stills.dataset.*lfw"),
        ({"stills": "data/x"}, "stills is 'data/x'"),
        ({"verification_methods": ["min_distanse"]}, "Did you mean min_distance"),
        (
            override_matcher(gamma=2),
            "matchers.rank_aggregation.gamma is 2.*less than or equal to 1",
        ),
        (override_matcher(q="many"), "matchers.rank_aggregation.q is 'many'.*integer"),
        (override_matcher(gamma=True), "gamma is 'true'.*number"),
        (override_matcher(similarity_scale=float("inf")), "similarity_scale is inf.*finite"),
        ({"features": {"uclbp": {"cell": 30}}}, "cell must divide width and height"),
        ({"features": {"uclpb": {}}}, "features.uclpb .* Did you mean uclbp"),
        ({"methods": {"min_distance": {"matcher": {"q": 1}}}}, "min_distance.matcher.q is unknown"),
        ({"methods": {"min_distance": {"matcher": {"use": "no.py"}}}}, "no.py does not exist"),
        ({"methods": {"min_distance": {"matcher": {"use": "json"}}}}, "must define score"),
    ],
)
def test_config_error_names_the_key_and_the_fix(overrides, expected):
    with pytest.raises(InputError, match=expected):
        check_methods(load_config(load_default_config(**overrides)))


def test_numeric_strings_from_the_command_line_are_coerced():
    def resolve_specs(**overrides):
        config = load_config(load_default_config(**overrides))
        return resolve_method(config, "rank_aggregation").build_function_specs(config.seed)

    assert resolve_specs(**override_matcher(q="100", epsilon="1e-1")) == resolve_specs()


def test_each_step_receives_only_its_declared_settings():
    method = resolve_method(load_config(load_default_config()), "rank_aggregation_union")
    assert method.steps[0].spec["settings"] == {
        "distance": "chi_square",
        "list_depth": 100,
    }
    assert method.score_function.spec["settings"]["comparison"] == "union_ksim"
