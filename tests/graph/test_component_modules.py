import sys

import pytest

from facereel.config.component_modules import (
    PACKAGE_BY_KIND,
    list_built_in_components,
    resolve_module_name,
)
from facereel.errors import InputError
from facereel.method.components import load_module


def test_unknown_component_error_lists_no_helper_modules():
    with pytest.raises(InputError, match=r"Choose from: contrastive, whitening\.$"):
        resolve_module_name("projections", "xyz", "methods.test.projection.use")


@pytest.mark.parametrize(
    ("kind", "component", "helper"),
    [
        ("features", "uclbp", "templates"),
        ("matchers", "rank_aggregation", "voting"),
        ("projections", "whitening", "scatter_matrices"),
    ],
)
def test_helper_module_is_not_a_component(kind, component, helper):
    assert load_module(f"{PACKAGE_BY_KIND[kind]}.{helper}")
    components = list_built_in_components(kind)
    assert component in components and helper not in components


def test_helper_module_does_not_shadow_a_plugin(tmp_path, monkeypatch):
    (tmp_path / "voting.py").write_text("def score(probe, gallery): ...")
    monkeypatch.syspath_prepend(tmp_path)
    try:
        assert resolve_module_name("matchers", "voting", "methods.test.matcher.use") == "voting"
    finally:
        sys.modules.pop("voting", None)
