"""Factors: the condition, and the further columns of a scene list or a fixation table."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from fovtui.analysis.arrays import Array
from fovtui.analysis.episodes import Group, Trials
from fovtui.errors import InputError

CONDITION, SET_SIZE, DISPLAY = "condition", "set_size", "display"


class Factor(NamedTuple):
    levels: list[Any]  # in order
    codes: Array  # each episode's index in `levels`, or −1 if it has none

    def level(self, code: int) -> Any:
        return None if code < 0 else self.levels[code]

    @property
    def is_numeric(self) -> bool:
        return not any(isinstance(level, str) for level in self.levels)


def factor_levels(groups: Sequence[Group], trials: Trials) -> dict[str, set[Any]]:
    """The factors that these groups' episodes have, besides the condition, in order of name."""
    used = {number for group in groups for number in group.attempted["trial"].tolist()}
    own = (each for group in groups for each in group.attempted["factors"] if each)
    levels: dict[str, set[Any]] = {}
    for factors in (*(trials.listed[number].factors for number in used), *own):
        for name, level in factors.items():
            levels.setdefault(name, set()).add(level)
    return {name: levels[name] for name in sorted(levels) if name != CONDITION}


def find_factors(typed: Sequence[str], known: Sequence[str]) -> list[str]:
    """The factors that a user means. The condition is always one, and is left out."""

    def plain(name: str) -> str:
        return "_".join(name.casefold().replace("-", " ").split())

    spellings = {plain(name): name for name in (*known, CONDITION)}
    if unknown := [text for text in typed if plain(text) not in spellings]:
        raise InputError(
            f"The study has no factor {unknown[0]!r}. ⟨by⟩ can be: {', '.join(spellings.values())}. Factors are the"
            " further columns of a scene list or a fixation table."
        )
    found = dict.fromkeys(text if text in known else spellings[plain(text)] for text in typed)
    return [name for name in found if name != CONDITION]


def read_factor(name: str, groups: Sequence[Group], trials: Trials) -> Factor:
    """Over the groups' attempted episodes, one group after another. An episode's own level comes before its trial's."""
    if name == CONDITION:
        sizes = [len(group.attempted) for group in groups]
        return Factor([group.condition for group in groups], np.repeat(np.arange(len(groups)), sizes))
    values = [
        own.get(name, trials.listed[number].factors.get(name))
        for group in groups
        for own, number in zip(group.attempted["factors"], group.attempted["trial"].tolist(), strict=True)
    ]
    codes = {level: code for code, level in enumerate(ordered(values))}
    return Factor(list(codes), np.array([codes.get(value, -1) for value in values], int))


def ordered(values: Iterable[Any]) -> list[Any]:
    """A factor's levels.

    >>> ordered(["b", 12.0, None, 3.5, 12])
    [3.5, 12, 'b']
    """
    found = sorted(set(values) - {None}, key=lambda level: (isinstance(level, str), level))
    return [int(level) if isinstance(level, float) and level.is_integer() else level for level in found]
