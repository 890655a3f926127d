"""The one real model: packed from its publisher's weights, it sees, and reuse leaves its replies alone."""

import re
import threading
from contextlib import closing

import numpy as np
import pytest
from PIL import Image, ImageDraw

from fovtui.engines.base import Message, Picture
from fovtui.engines.local.sizing import Budgets
from fovtui.engines.local.worker.evaluator import Evaluator
from fovtui.engines.weights import library, starter
from fovtui.engines.weights.gguf import file_identity
from fovtui.errors import Cancelled
from tests.engines.inside import from_scratch, logits, open_session, reply
from tests.engines.talk import DIRECTIVE, SYSTEM, starter_files


@pytest.fixture(scope="module")
def files():
    return starter_files()


@pytest.fixture(scope="module")
def session(files):
    with closing(open_session(files)) as opened:
        yield opened


def disc(colour):
    image = Image.new("RGB", (1024, 640), "white")
    ImageDraw.Draw(image).ellipse((300, 120, 700, 520), fill=colour)
    return Picture(image)


def ask(colour):
    return Message("user", "What color is the circle?", disc(colour))


def test_it_sees(session):
    for colour in ("red", "blue"):
        assert colour in reply(session, (ask(colour),), temperature=0, max_tokens=12).answer.lower()


def test_one_encoding_serves_both_tiles(session, files):
    ours, (expected, _) = logits(session, (ask("red"),)), from_scratch(session, files, (ask("red"),))
    other = logits(session, (ask("blue"),))

    # Eight-bit weights round differently in batches of other lengths, so the comparison is with another picture.
    assert np.abs(ours - expected).mean() < np.abs(other - expected).mean() / 4
    assert ours.argmax() == expected.argmax()
    assert all(index == 0 for _, index in session.vision.embeddings.keys())  # noqa: SIM118


def test_reuse_changes_nothing(session):
    first = (SYSTEM, ask("red"))
    branches = [(*first, Message("assistant", colour), ask(colour)) for colour in ("blue", "red")]
    history = [reply(session, each, seed=1, grammar=DIRECTIVE) for each in (first, *branches)]
    returned = reply(session, branches[0], seed=2, max_tokens=8)
    seen = logits(session, branches[0])

    session.context.clear()
    session.evaluator = Evaluator(session.context, Budgets(0, 0, 0))

    assert np.array_equal(logits(session, branches[0]), seen)
    assert reply(session, branches[0], seed=2, max_tokens=8).raw == returned.raw
    assert returned.reuse["tokens_evaluated"] == 0
    assert all(re.fullmatch(r"LOOK: x=0\.\d\d, y=0\.\d\d", made.answer) for made in history)


def test_the_publishers_files_are_enough_offline_even_after_a_cancelled_packing(files, tmp_path, monkeypatch):
    if not starter.downloaded(files.entry):
        starter.download(files.entry, lambda *_: None, None)
    expected = file_identity(files)
    monkeypatch.setenv("FOVTUI_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    cancel, steps = threading.Event(), []

    with pytest.raises(Cancelled):
        library.resolve("smolvlm-256m", progress=lambda *_: cancel.set(), cancel=cancel)
    assert not any(file.stat().st_size for file in tmp_path.glob("*/*"))
    packed = library.resolve("SmolVLM-256M", download=False, progress=lambda *step: steps.append(step))

    assert file_identity(packed) == expected
    assert steps[-1][1] == steps[-1][2]
    for path in packed.paths:
        path.unlink()
