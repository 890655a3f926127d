"""The sentences of a report's opening, and the words that all of them share."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from fovtui.analysis.caveats import Caveat
from fovtui.analysis.episodes import Group
from fovtui.analysis.results import Results
from fovtui.search.conditions import EYE_TRACKER

MOST_IN_FULL = 3  # conditions, levels or groups that get a sentence each


class Statement(NamedTuple):
    sentence: str
    searchers: Sequence[str] = ()  # whom it is about
    caveats: Sequence[Caveat] = ()
    factor: str | None = None  # whose contrasts it tells of

    def is_weakened_by(self, caveat: Caveat) -> bool:
        return caveat.searcher in self.searchers and caveat.factor in (None, self.factor)


def subject(report: Results, searcher: str, people: str = "people") -> str:
    """A model goes by its label. People need theirs only if the study has others."""
    peoples = {group.searcher for group in report.dataset.candidates if group.is_people}
    return searcher if searcher not in peoples else people if len(peoples) == 1 else f"{people} in {searcher}"


def under_condition(condition: str) -> str:
    return "With an eye tracker" if condition == EYE_TRACKER else f"Under {condition}"


def best_first(report: Results, groups: Iterable[Group], key: str = "accuracy") -> list[Group]:
    return sorted(groups, key=lambda group: -(report.measured[group][key] or 0))
