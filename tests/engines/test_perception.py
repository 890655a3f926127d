"""Reading the logits at image tokens, on every architecture."""

from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from fovtui.engines.base import Message, Probe
from fovtui.engines.local.worker import context
from fovtui.engines.local.worker.perception import perceive
from fovtui.engines.weights import catalog, library
from fovtui.errors import InputError
from fovtui.options import ModelOptions
from fovtui.searchers.base import Origin
from fovtui.searchers.registry import find_searchers
from tests.engines.inside import Direct, from_scratch, open_session, turns
from tests.engines.talk import picture

GRIDS = {"qwen35": (20, 32), "qwen3vl": (20, 32), "gemma4": (13, 21), "gemma4-noncausal": (13, 21), "glm4v": (23, 37)}


@pytest.mark.parametrize("family", GRIDS)
def test_a_map_has_the_projectors_grid_and_evidence_is_what_a_fresh_context_gives(family, tiny_models, monkeypatch):
    files, shown = library.resolve(str(tiny_models / family)), picture(1, (320, 200))
    messages = [Message("user", question, shown) for question in ("Is there a cup?", "Is there a 时钟?")]
    probe = Probe("cup", tuple(message.text for message in messages), (0.5, 0.5))
    with closing(open_session(files)) as model:
        assert model.provenance["glimpse_grid"] == GRIDS[family]
        percept = perceive(model, turns(messages), probe, Direct(messages))
        rows, columns = np.shape(percept.scores)
        assert columns / rows == pytest.approx(1.6, abs=0.2) and np.std(percept.scores) > 0

        for message, evidence in zip(messages, percept.evidence, strict=True):
            logits, _ = from_scratch(model, files, [message])
            yes, no = (
                np.logaddexp.reduce(logits[list({model.vocabulary.first_token(text) for text in spellings})])
                for spellings in (("Yes", " Yes", "yes", " yes"), ("No", " No", "no", " no"))
            )
            assert evidence == pytest.approx(yes - no, abs=2e-3)

        # With one row at a time, no row can be taken for another.
        monkeypatch.setattr(context, "_LOGITS_AT_ONCE", 1)
        singly = perceive(model, turns(messages), probe, Direct(messages))
        np.testing.assert_allclose(singly.scores, percept.scores, atol=0.02)


@pytest.mark.parametrize("family", ["qwen35", "glm4v"])
@pytest.mark.parametrize("questions", [(), ("Is there a cup?",)])
def test_a_picture_too_large_for_the_context_is_refused_and_a_smaller_one_is_then_read(family, questions, tiny_models):
    def read(size):
        messages = [Message("user", question, picture(1, size)) for question in questions or [""]]
        return perceive(model, turns(messages), Probe("cup", questions), Direct(messages))

    with closing(open_session(library.resolve(str(tiny_models / family)), context=512)) as model:
        with pytest.raises(InputError, match=r"holds 512\. Pass a larger ⟨context⟩"):
            read((1024, 640))
        assert len(read((160, 100)).evidence) == len(questions)


def test_a_guided_model_is_not_set_up_to_think_whatever_the_catalog_says(tiny_models, empty_machine, monkeypatch):
    files = replace(library.resolve(str(tiny_models / "glm4v")), entry=catalog.entry("glm-4.6v-flash"))
    monkeypatch.setattr("fovtui.searchers.registry.resolve", lambda *_, **__: files)
    [guided], [prompted] = (find_searchers(Origin("glm", ModelOptions(guided=each))) for each in (True, False))
    assert prompted.engine._options.thinking_budget and not guided.engine._options.thinking_budget
