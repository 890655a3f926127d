"""What a model's logits say about a picture, without its writing a word.

The logits at an image token rank the words for what lies in that part of the picture.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
from numpy.typing import NDArray

from fovtui.engines.base import EngineFault, Percept, Probe
from fovtui.engines.local.process import KeyedMessage
from fovtui.engines.local.worker.evaluator import Path
from fovtui.engines.local.worker.generation import NOT_A_NUMBER
from fovtui.engines.local.worker.job import Job
from fovtui.engines.local.worker.model import LoadedModel
from fovtui.engines.local.worker.template import Vocabulary
from fovtui.errors import InputError

_FILLERS = {"a", "an", "the", "of", "with", "and", "in", "on"}
_WORDS, _CANDIDATES = 3, 200
_WORDS_REACH = 0.15  # of the picture's side: the tokens this near to a place are read for its words
_SHARE_OF_AVERAGE = 0.85  # how much of the whole picture's logits is taken from theirs


def perceive(model: LoadedModel, turns: Sequence[KeyedMessage], probe: Probe, job: Job) -> Percept:
    vocabulary = model.vocabulary
    grid = model.vision.grid(turns[0].picture) if turns[0].picture else None
    if not grid:
        raise EngineFault("The model's tokens for this picture form no grid.")
    named, weights = _name_tokens(probe.name, vocabulary), _word_weights(grid, probe.at)
    scores: list[float] = []
    at_place = np.zeros(vocabulary.size, np.float32)

    def read(logits: NDArray[np.float32]) -> None:
        mean = logits.mean(axis=1)
        spread = np.sqrt(np.einsum("ij,ij->i", logits, logits) / vocabulary.size - mean * mean)
        at_place[:] += weights[len(scores) : len(scores) + len(logits)] @ logits
        scores.extend((logits[:, named].mean(axis=1) - mean) / spread)

    with _prompt(model, turns[0]) as path:
        model.evaluator.read_picture(path, job, read)
    evidence = [_yes_over_no(model, turn, job) for turn in turns] if probe.questions else []
    if not np.isfinite([*scores, *evidence]).all():
        raise EngineFault(NOT_A_NUMBER)
    words = _likeliest_words(at_place, vocabulary) if probe.at else []
    return Percept(np.reshape(scores, grid).tolist(), evidence, words, job.seconds)


@contextmanager
def _prompt(model: LoadedModel, turn: KeyedMessage) -> Iterator[Path]:
    """A context too small for one picture is too small for the next, so that stops a run and fails no episode."""
    with model.prompt([turn], thinking=False, without_twin=True) as (path, _):
        if path[-1].tokens > model.capacity:
            raise InputError(
                f"One picture and its question take {path[-1].tokens:,} tokens, and the context holds"
                f" {model.capacity:,}. Pass a larger ⟨context⟩."
            )
        yield path


def _name_tokens(name: str, vocabulary: Vocabulary) -> list[int]:
    """The first token of each word of a name, in lower case and with a capital."""
    words = [word for word in re.findall(r"\w+", name.lower()) if word not in _FILLERS] or [name]
    return [vocabulary.first_token(f" {form}") for word in words for form in (word, word.capitalize())]


def _word_weights(grid: tuple[int, int], at: tuple[float, float] | None) -> NDArray[np.float32]:
    """The tokens around a place, less most of the picture's average, which holds the words that fit any place."""
    x, y = at or (0.5, 0.5)
    rows, columns = ((np.arange(count) + 0.5) / count for count in grid)
    near = np.exp(-((rows[:, None] - y) ** 2 + (columns - x) ** 2) / _WORDS_REACH**2).ravel()
    return np.asarray(near / near.sum() - _SHARE_OF_AVERAGE / near.size, np.float32)


def _likeliest_words(logits: NDArray[np.float32], vocabulary: Vocabulary) -> list[str]:
    best = np.argpartition(-logits, _CANDIDATES)[:_CANDIDATES]
    pieces = (vocabulary.text(token) for token in best[np.argsort(-logits[best])])
    words = (piece[1:].lower() for piece in pieces if piece[:1] == " " and piece[1:].isalpha() and len(piece) > 3)
    return [word for word in dict.fromkeys(words) if word not in _FILLERS][:_WORDS]


def _yes_over_no(model: LoadedModel, turn: KeyedMessage, job: Job) -> float:
    with _prompt(model, turn) as path:
        logits = model.evaluator.logits(path, job)

    def logit(word: str) -> float:
        """Some models answer with a space first, and some in lower case."""
        spellings = (space + form for space in ("", " ") for form in (word, word.lower()))
        return float(np.logaddexp.reduce(logits[sorted(set(map(model.vocabulary.first_token, spellings)))]))

    return logit("Yes") - logit("No")
