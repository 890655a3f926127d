"""Thinking, grammars and limits, with real vocabularies and a scripted model."""

import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fovtui.engines.base import EngineFault, Message, Request
from fovtui.engines.local.worker.generation import Generation, grammar_for, sampler_for
from fovtui.engines.thinking import Splitter
from fovtui.engines.weights import library
from fovtui.errors import InputError
from tests.engines.inside import Direct, open_session, turns
from tests.engines.talk import DIRECTIVE


@pytest.fixture(scope="module")
def sessions(tiny_models):
    opened = {name: open_session(library.resolve(str(tiny_models / name))) for name in ("qwen35", "gemma4", "glm4v")}
    yield opened
    for session in opened.values():
        session.close()


def generate(session, script, **settings):
    """A model that wants to write the script's tokens and then to end. Gives the reply, its finish and its batches."""
    vocabulary, request, batches = session.vocabulary, Request((), temperature=0, **settings), []
    wanted = iter(vocabulary.tokenize(script) if isinstance(script, str) else script)

    def score(tokens):
        batches.append(list(tokens))
        logits = np.zeros(vocabulary.size, np.float32)
        logits[next(wanted, min(vocabulary.endings))] = 9
        return logits

    ending = session.template.render(turns([Message("user", "Q")]), request.thinking_budget > 0)[-1]
    task = Direct()
    made = Generation(request, ending, session.template, vocabulary, task)
    with sampler_for(request, vocabulary) as sampler, grammar_for(request, vocabulary) as grammar:
        steps, logits = made.run(sampler, grammar), None
        with pytest.raises(StopIteration) as end:
            while True:
                logits = score(steps.send(logits))
    for kind in ("reasoning", "answer"):
        assert "".join(event.text for event in task.events if event.kind == kind).strip() == getattr(made.text, kind)
    return made, end.value.value, batches


@pytest.mark.parametrize(
    ("name", "script"),
    [
        ("qwen35", "FOUND it?\n</think>\n\nABSENT"),
        ("gemma4", "<|channel>thought\nFOUND it?<channel|>ABSENT"),
        ("glm4v", "\n<think>FOUND it?</think>\nABSENT"),
    ],
)
def test_reasoning_is_told_from_the_answer(sessions, name, script):
    made, finish, _ = generate(sessions[name], script, thinking_budget=50)
    assert (made.text.reasoning, made.text.answer, made.raw, finish) == ("FOUND it?", "ABSENT", script, "stop")


def test_the_budget_closes_the_reasoning_and_the_answer_has_its_own_limit(sessions):
    made, finish, _ = generate(sessions["qwen35"], "abcdfghijk", thinking_budget=4, max_tokens=3)
    assert (made.raw, made.text.answer, finish) == ("abcd</think>\n\nfgh", "fgh", "length")


def test_a_model_that_thinks_unasked_is_stopped(sessions):
    made, _, _ = generate(sessions["glm4v"], "<think>ABSENT")
    assert (made.text.reasoning, made.text.answer) == ("", "ABSENT")


@pytest.mark.parametrize("name", ["qwen35", "gemma4", "glm4v"])
@pytest.mark.parametrize("budget", [3, 50])
def test_the_grammar_binds_only_the_answer(sessions, name, budget):
    made, finish, _ = generate(sessions[name], "hmm", thinking_budget=budget, grammar=DIRECTIVE)
    assert (made.text.reasoning, finish) == ("hmm", "stop")
    assert re.fullmatch(r"LOOK: x=0\.\d\d, y=0\.\d\d", made.text.answer)


def test_forced_text_costs_no_batches_of_its_own(sessions):
    made, _, batches = generate(sessions["qwen35"], "1234", grammar=DIRECTIVE.replace('" "? ', ""))
    assert made.raw == "LOOK: x=0.12, y=0.34"
    assert len(batches) == 4


def test_forced_text_stops_short_of_a_token_that_could_be_longer(sessions):
    session = sessions["qwen35"]
    made, _, batches = generate(session, " y", grammar='root ::= "at " [xyz] [01]')
    assert batches[:2] == [session.vocabulary.tokenize("at"), session.vocabulary.tokenize(" y")]
    assert made.raw.startswith("at y")


def test_characters_survive_token_boundaries_and_broken_ones_are_replaced(sessions):
    vocabulary = sessions["qwen35"].vocabulary
    data = "杯é".encode() + b"\xff!\xe6\x9d"
    made, _, _ = generate(sessions["qwen35"], [vocabulary.pieces.index(bytes([byte])) for byte in data])
    assert made.text.answer == made.raw == "杯é\ufffd!\ufffd"


def test_a_bad_grammar_is_named(sessions):
    with pytest.raises(InputError, match="GBNF"):
        generate(sessions["qwen35"], "", grammar="root ::= (")


def test_sampling_follows_the_settings(sessions):
    vocabulary = sessions["qwen35"].vocabulary
    logits = np.full(vocabulary.size, -30, np.float32)
    logits[[10, 11, 12]] = np.log([0.6, 0.3, 0.1])

    def shares(**settings):
        with sampler_for(Request((), **{"top_p": 1, "temperature": 1} | settings), vocabulary) as sampler:
            return np.bincount([sampler.sample(logits, None) for _ in range(1500)], minlength=13)[10:13] / 1500

    assert shares() == pytest.approx([0.6, 0.3, 0.1], abs=0.04)
    assert shares(temperature=0.5) == pytest.approx(np.array([36, 9, 1]) / 46, abs=0.04)
    for narrowed in ({"top_k": 2}, {"top_p": 0.8}, {"min_p": 0.3}):
        assert shares(**narrowed) == pytest.approx([2 / 3, 1 / 3, 0], abs=0.04)
    logits[5] = np.nan
    with pytest.raises(EngineFault, match="not a number"):
        shares()


@given(st.lists(st.sampled_from(["<think>", "</think>", "<", "</th", "a", " ", "\n", "<channel|>"])), st.integers(1, 9))
def test_how_the_text_is_cut_does_not_change_how_it_is_split(pieces, size):
    text, whole, cut = "".join(pieces), Splitter(), Splitter()
    whole.feed(text)
    whole.flush()
    for start in range(0, len(text), size):
        cut.feed(text[start : start + size])
    cut.flush()
    assert (cut.reasoning, cut.answer) == (whole.reasoning, whole.answer)
