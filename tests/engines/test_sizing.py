"""Sharing out a machine's memory and cores, at the sizes of real models."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fovtui.engines import machine
from fovtui.engines.local import sizing
from fovtui.engines.local.engine import LocalEngine
from fovtui.engines.local.sizing import Footprint, Room
from fovtui.engines.weights.gguf import ModelFiles

GB = 10**9
SHAPE = {"block_count": 28, "attention.head_count": 16, "attention.head_count_kv": 8, "embedding_length": 2048}
FIELDS = {f"qwen3vl.{key}": value for key, value in SHAPE.items()} | {"general.architecture": "qwen3vl"}
SMALL = Footprint.of(FIELDS, 1_110_000_000, 450_000_000)
MEDIUM = Footprint(2_500_000_000, 450_000_000, per_token=147_456, layers=37)
LARGE = Footprint(22 * GB, 900_000_000, per_token=20_480, layers=41, recurrent=True)


def allot(model, room, thinking=0, context=None):
    wanted = sizing.wanted_tokens(model, 642, thinking)
    layers = sizing.gpu_layers(model, room, wanted)
    return layers, sizing.allot(model, room, layers, wanted, 642 * 4 * 2048, context)


def test_the_context_fits_an_episode_as_far_as_the_model_and_memory_allow():
    assert SMALL.per_token == 28 * 8 * 2 * 128 * 2
    trained = Footprint.of(FIELDS | {"qwen3vl.context_length": 8192}, GB, GB)
    for model, main, context, expected in [
        (SMALL, 26 * GB, None, (46_592, "episode", 4)),
        (SMALL, 6 * GB, None, (30_720, "memory", 1)),
        (SMALL, GB, None, (4096, "memory", 1)),
        (SMALL, 6 * GB, 8192, (8192, "option", 3)),
        (trained, 6 * GB, None, (8192, "model", 2)),
    ]:
        _, got = allot(model, Room(main), context=context)
        assert (got.tokens, got.limit, got.conversations) == expected


def test_the_papers_largest_model_has_room_to_think_on_32_gb():
    _, got = allot(LARGE, Room(int(0.8 * 32 * 2**30)), thinking=24_576)
    assert sizing.glimpses_that_fit(got.tokens, 642, 24_576, None) == 50


def test_a_small_gpu_gets_fewer_layers_and_the_episode_keeps_its_room():
    layers, got = allot(MEDIUM, Room(13 * GB, gpu=4 * GB))
    assert 0 < layers < MEDIUM.layers and got.limit == "episode"


def test_weights_on_the_gpu_take_no_main_memory_unless_it_is_shared():
    assert allot(LARGE, Room(6 * GB, gpu=48 * GB))[1].limit == "episode"
    assert allot(LARGE, Room(6 * GB, gpu=48 * GB, shared=True))[1].limit == "memory"


def test_a_shared_gpu_keeps_the_layers_whose_removal_would_not_lengthen_the_context():
    assert allot(SMALL, Room(4 * GB, gpu=5 * GB, shared=True))[0] == -1


@given(st.sampled_from([SMALL, MEDIUM, LARGE]), st.integers(2, 100), st.integers(0, 50), st.integers(0, 30_000))
def test_neither_device_is_given_more_than_it_has(model, main, gpu, thinking):
    layers, got = allot(model, Room(main * GB, gpu * GB), thinking)
    on_gpu = 1 if layers < 0 else layers / model.layers
    layered = model.weights + got.conversations * got.tokens * model.per_token
    caches = got.budgets.embeddings + got.budgets.states * (1 + model.recurrent) + got.budgets.logits
    if got.tokens > sizing.FIRST_TOKENS:
        assert (1 - on_gpu) * layered + caches + (0 if gpu else model.projector) < main * GB
        assert not layers or on_gpu * layered + model.projector < gpu * GB


def test_forgetting_glimpses_lets_more_of_them_fit():
    assert [sizing.glimpses_that_fit(16_384, 642, 0, memory) for memory in (None, 3)] == [16, 50]


@pytest.mark.parametrize(("allowed", "cores"), [(range(12), 2), ([0, 1, 4], 1), ([4, 5, 6], 3)])
def test_threads_leave_out_efficiency_cores_and_hyperthreads(tmp_path, allowed, cores):
    listings = {"cpu_atom/cpus": "4-7,8-11"} | {
        f"system/cpu/cpu{cpu}/topology/thread_siblings_list": siblings
        for cpu, siblings in enumerate(["0-1", "0-1", "2,3", "2,3", *map(str, range(4, 12))])
    }
    for name, text in listings.items():
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_text(text + "\n")
    assert machine.linux_cores(set(allowed), tmp_path) == cores
    assert machine.linux_cores(set(allowed), tmp_path / "missing") == len(allowed)


@pytest.mark.parametrize(
    ("tokens", "memory", "advice"),
    [
        (16_384, None, "With ⟨memory⟩ 3 the model forgets older glimpses, and 50 fit."),
        (16_384, 10, "With ⟨memory⟩ 3 the model forgets older glimpses, and 50 fit."),
        (8192, None, "With ⟨memory⟩ 1 the model forgets older glimpses, and 23 fit."),
        (8192, 1, "ends as `cap`."),
        (512, None, "ends as `cap`."),
    ],
)
def test_the_word_before_a_run_offers_forgetting_only_where_it_helps(monkeypatch, tokens, memory, advice):
    facts = {"context_tokens": tokens, "glimpse_tokens": 642, "context_limit": "model"}
    monkeypatch.setattr(LocalEngine, "provenance", facts)
    assert LocalEngine(ModelFiles("m", Path(), Path())).shortfall(memory).endswith(advice)
