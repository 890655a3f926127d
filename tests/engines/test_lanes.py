"""A context that grows, and replies written side by side, give the bits of a reply alone in a context of full size."""

import ctypes
import random
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import psutil
import pytest

from fovtui.engines.base import EngineFault, Message, Reply, Request
from fovtui.engines.local import sizing
from fovtui.engines.local.engine import LocalEngine
from fovtui.engines.local.process import Query
from fovtui.engines.local.worker import native
from fovtui.engines.local.worker.generation import Sampler
from fovtui.engines.local.worker.native import llama
from fovtui.engines.local.worker.scheduler import Scheduler
from fovtui.engines.weights import library
from fovtui.errors import Cancelled
from fovtui.options import ModelOptions
from fovtui.protocols.attempt import SearcherAttempt
from fovtui.protocols.design import Design
from fovtui.protocols.run.loop import Run
from fovtui.searchers.base import Origin
from fovtui.searchers.registry import find_searchers, open_searcher
from fovtui.study.read import read_records
from tests.engines.inside import Direct, logits, open_session, reply, turns
from tests.engines.talk import DIRECTIVE, episode
from tests.support.scripted import Heard
from tests.support.tiny import FAMILIES


@pytest.fixture(scope="module")
def quantised(tiny_models, tmp_path_factory):
    """Only quantised weights round alike in batches of different sizes."""
    native.start()
    parameters = llama.llama_model_quantize_default_params()
    parameters.ftype, parameters.nthread = llama.LLAMA_FTYPE_MOSTLY_Q8_0, 1
    made = {}
    for name in ("qwen35", "qwen3vl", "glm4v", "gemma4-noncausal"):
        folder = tmp_path_factory.mktemp(name)
        source, target = bytes(tiny_models / name / "model.gguf"), bytes(folder / "model.gguf")
        assert not llama.llama_model_quantize(source, target, ctypes.byref(parameters))
        shutil.copy(tiny_models / name / "mmproj.gguf", folder)
        made[name] = library.resolve(str(folder))
    return made


@pytest.fixture
def sampled_from(monkeypatch):
    """Makes each reply depend on every bit of its logits, where a real model's would only now and then."""
    sample = Sampler.sample

    def scrambled(self, logits, grammar):
        noise = np.random.default_rng(int(logits.view(np.uint32).sum())).random(logits.size, np.float32)
        return sample(self, noise, grammar)

    monkeypatch.setattr(Sampler, "sample", scrambled)


@pytest.mark.parametrize("family", FAMILIES)
def test_growing_changes_no_bit(family, tiny_models, monkeypatch, sampled_from):
    files, long = library.resolve(str(tiny_models / family)), Message("user", "Where is the cup? " * 24)
    conversations = [(*episode(1), Message("assistant", "Hm."), long), episode(1, 2, 3, 4, 5, 6, 7, size=(512, 320))]

    def run():
        with closing(open_session(files)) as model:
            sizes, grammar = [model.context.cells], "root ::= [a-z]{150}"
            made = [reply(model, conversations[0], grammar=grammar).raw]
            for messages in [*conversations[::-1], episode(1, 2, size=(512, 320))]:
                made.append(logits(model, messages).tobytes())
            return made, [*sizes, model.context.cells]

    expected, sizes = run()
    assert sizes == [4096, 4096]
    monkeypatch.setattr(sizing, "FIRST_TOKENS", 256)
    made, (first, last) = run()
    assert made == expected
    assert first < last < 4096


@pytest.mark.parametrize("family", ["qwen35", "qwen3vl", "glm4v"])
def test_a_reply_is_the_same_in_any_company(family, quantised, monkeypatch, sampled_from):
    monkeypatch.setattr(sizing, "FIRST_TOKENS", 256)  # so that the context is rebuilt again and again
    conversations = [episode(1), episode(1, 2), episode(1, 3), episode(1, 2, 3), episode(2, 1, memory=1)]
    asked = [
        (messages, {"seed": seed, "thinking_budget": 9 * seed, "max_tokens": 30, "grammar": grammar})
        for messages in conversations
        for seed, grammar in enumerate([None, DIRECTIVE, None])
    ]
    with closing(open_session(quantised[family])) as model:
        alone = [reply(model, messages, **settings).raw for messages, settings in asked]

    chance, tasks, shared = random.Random(0), [], []
    with closing(open_session(quantised[family], lanes=5)) as model:
        assert (model.context.lanes, model.rows > 1) == (5, True)
        together = model.context.evaluate_together
        monkeypatch.setattr(model.context, "evaluate_together", lambda rows: shared.append(len(rows)) or together(rows))
        scheduler = Scheduler(model)
        for number in chance.choices(range(len(asked)), k=45):
            messages, settings = asked[number]
            tasks.append((number, task := Direct(messages)))
            scheduler.add(Query(0, turns(messages), Request((), **settings), True, chance.randrange(5)), task)
            for _ in range(chance.randrange(8)):
                scheduler.advance()
            if chance.random() < 0.15:
                chance.choice(tasks[-4:])[1].cancel()
        while scheduler.busy:
            scheduler.advance()

    ended = [(number, task.events[-1]) for number, task in tasks if not isinstance(task.events[-1], Cancelled)]
    assert len(ended) > 30 and max(shared) > 2
    assert [made.raw for _, made in ended] == [alone[number] for number, _ in ended]


def test_models_that_would_round_otherwise_write_one_reply_at_a_time(tiny_models, quantised):
    for files in (library.resolve(str(tiny_models / "qwen3vl")), quantised["gemma4-noncausal"]):
        with closing(open_session(files, lanes=5)) as model:
            assert model.provenance["replies_at_once"] == 1


def test_threads_share_an_engine_and_its_first_glimpse_and_all_hear_of_a_crash(quantised):
    requests = [Request(episode(1), seed=seed, thinking_budget=20, grammar=DIRECTIVE) for seed in range(4)]
    endless = Request(episode(3), grammar='root ::= [a-z]{1500} "."', max_tokens=2000)
    with LocalEngine(quantised["qwen35"], context=2048, threads=1) as engine, ThreadPoolExecutor(4) as pool:
        engine.load(jobs=4)
        together: list[Reply] = list(pool.map(engine.reply, requests))
        assert engine.provenance["replies_at_once"] == 4
        assert sum(made.reuse["tokens_evaluated"] for made in together) == together[0].prompt_tokens

        victim = psutil.Process(engine.pid)
        all_writing = threading.Barrier(4, victim.kill)

        def crash(_):
            waits = [all_writing]
            with pytest.raises(EngineFault, match="engine stopped"):
                engine.reply(endless, lambda event: event.kind == "answer" and waits and waits.pop().wait())

        list(pool.map(crash, range(4)))
        assert [engine.reply(request).raw for request in requests] == [made.raw for made in together]


def test_a_run_takes_a_thinking_models_seeds_together_and_says_what_will_not_fit(quantised, study):
    options = ModelOptions(thinking_budget=12, grammar=True, glimpse_size=128, context=4096, threads=1)
    origin, heard = Origin(str(quantised["qwen35"].model), options), Heard()
    with Run(Design({"limit": 1, "condition": ["crop"], "seeds": 4, "questions": False})) as run:
        run.models.append(find_searchers(origin))
        run.start(study, heard)

    def written(record):
        return [(step.reasoning, step.answer) for step in record.episode.steps]

    together = {int(record.rater): record for record in read_records(study)}
    with closing(open_searcher(origin)) as searcher:
        alone = [SearcherAttempt(None, searcher, run.trials[0], "crop", seed).finish() for seed in range(4)]
    assert [written(together[seed]) for seed in range(4)] == list(map(written, alone))
    assert [record.provenance["replies_at_once"] for record in (together[0], alone[0])] == [4, 1]
    (message,) = heard.messages
    assert "4,096 tokens, as ⟨context⟩ sets it" in message and "9 of the 50 glimpses" in message
