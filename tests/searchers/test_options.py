from dataclasses import dataclass, fields

import pytest

from fovtui.options import MODEL_OPTIONS, GroupOptions, ModelOptions
from fovtui.searchers.base import Origin
from fovtui.searchers.prompted.settings import Settings
from fovtui.searchers.registry import BASELINES, find_searchers
from tests.support.mock_server import MockServer


@pytest.fixture
def served():
    with MockServer() as server:
        yield lambda **options: find_searchers(Origin("served", ModelOptions(server=server.url, **options)))[0].identity


def test_a_later_setting_splits_a_group_only_when_it_is_changed():
    @dataclass(frozen=True, kw_only=True)
    class Later(Settings):
        penalty: float = 1.0

    assert Later().recorded() == Later(penalty=1).recorded() == Settings().recorded()
    assert repr(Later(penalty=2).recorded()["penalty"]) == "2.0"


def test_each_option_has_the_place_in_the_identity_that_it_declares(served):
    plain = served()
    for option in MODEL_OPTIONS.values():
        if option.name in {field.name for field in fields(GroupOptions)}:
            changed = served(**{option.name: option.limits[1] if option.limits else not option.default})
            assert changed.key != plain.key
            assert (changed.for_questions().key == plain.for_questions().key) == option.search_only
    assert served(timeout=1, retries=0).key == plain.key
    assert served(temperature=-0.0).key == served(temperature=0).key


def test_a_baseline_ignores_the_options_of_models():
    for name, kind in BASELINES.items():
        [found] = find_searchers(Origin(name, ModelOptions(server="localhost", memory=3)), [0, 1])
        assert found.identity == kind.identity and found.summary
