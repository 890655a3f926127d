"""Baselines that see nothing: `random` looks anywhere, and `center` around the middle. Both end on a coin flip."""

import random

import numpy as np

from fovtui.search.episode import Directive, Step, absent, found, look
from fovtui.search.marks import priority_detail
from fovtui.searchers.base import Searcher, Turn
from fovtui.searchers.identity import Identity

# Stopping with this chance after each look gives a median of 4 fixations; people make 3 (present) or 5 (absent).
_STOP_CHANCE = 0.25
# What baselines that cannot recognise a target make before they guess: as many as the field's measures read.
BLIND_LOOKS = 6


def coin_flip(turn: Turn, stream: random.Random) -> Directive:
    return found(*turn.glimpses[-1].fixation.fractions) if stream.random() < 0.5 else absent()


def guess(turn: Turn, detail: dict[str, str]) -> Step:
    answer = "cannot recognise the target, so flips a coin"
    return Step(coin_flip(turn, random.Random(turn.seed)), answer=answer, detail=detail)


class RandomSearcher(Searcher):
    identity = Identity("random", "program", {"stop_chance": _STOP_CHANCE})
    summary = "The chance floor: uniform looks, then a coin flip."

    def decide(self, turn: Turn) -> Step:
        stream = random.Random(turn.seed)
        if not turn.steps or stream.random() >= _STOP_CHANCE:
            return Step(look(round(stream.random(), 4), round(stream.random(), 4)))
        return Step(coin_flip(turn, stream))


_SIGMA = 0.25  # of each side
_BELL = np.exp(-0.5 * (np.linspace(-0.5, 0.5, 120) / _SIGMA) ** 2)


def _fraction(stream: random.Random) -> float:
    """Drawn again if it falls outside the frame, since clipping would heap looks on the edge."""
    while True:
        if 0 <= (fraction := stream.gauss(0.5, _SIGMA)) <= 1:
            return round(fraction, 4)


class CenterSearcher(Searcher):
    identity = Identity("center", "program", {"sigma": _SIGMA, "looks": BLIND_LOOKS})
    summary = "Six looks around the centre, then a coin flip."

    def decide(self, turn: Turn) -> Step:
        detail = priority_detail(np.outer(_BELL, _BELL))
        if len(turn.steps) >= BLIND_LOOKS:
            return guess(turn, detail)
        stream = random.Random(turn.seed)
        answer = "draws a place, favouring the centre"
        return Step(look(_fraction(stream), _fraction(stream)), answer=answer, detail=detail)
