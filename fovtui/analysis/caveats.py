"""What a reader must know before trusting a report's numbers."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from fovtui.analysis.arrays import Array, Row, distinct
from fovtui.analysis.contrasts import WithinSearcher
from fovtui.analysis.dataset import Dataset
from fovtui.analysis.episodes import Group
from fovtui.options import ReportOptions
from fovtui.search.episode import STUCK_LOOKS
from fovtui.study.participants import read_participants
from fovtui.study.records import PILOT, UNFINISHED
from fovtui.study.resume import corner_note, cornered_trials, shard_gaps
from fovtui.study.store import Study
from fovtui.text import count, listed, with_flags

_MOST_NAMED = 8


class Caveat(NamedTuple):
    text: str
    searcher: str | None = None  # whose results it weakens; None for the whole study's
    advice: str = ""  # for whoever runs the study, and not for a reader of its HTML

    def __str__(self) -> str:
        return f"{self.text} {self.advice}".rstrip()


def of_study(study: Study, dataset: Dataset, options: ReportOptions) -> Iterator[Caveat]:
    """Those that need the study file."""
    yield from (Caveat(gap, advice=remedy) for gap, remedy in shard_gaps(study))
    if study.note(UNFINISHED):
        yield Caveat("The last run has not reached its end, so some of its episodes are missing.")
    for label, searcher in {group.searcher: group.identity for group in dataset.groups if not group.is_people}.items():
        if not searcher.watched and cornered_trials(study, searcher):
            note, advice = corner_note(label, searcher)
            yield Caveat(note, label, with_flags(advice))
    design = None if options.scenes else study.note(PILOT)
    for _, own in groupby(dataset.candidates, lambda group: group.searcher):
        yield from _unfinished(list(own), len(design["present"] + design["absent"]) if design else 0)
    if excluded := sum(person.excluded for person in read_participants(study)):
        yield Caveat(f"Left out: {count(excluded, 'excluded participant')}.")
    if corrected := int(dataset.trials.corrected.sum()):
        where = count(corrected, "trial")
        yield Caveat(f"Scored by the set's labels and boxes, which differ from the study's on {where}.")


def _unfinished(groups: Sequence[Group], planned: int) -> Iterator[Caveat]:
    """Who lacks more than a tenth of the pilot's trials or, in other data, of the most that anyone did."""
    if groups[0].identity.kind not in ("pilot", "eye-tracker"):
        return
    done = Counter(rater for group in groups for rater in group.attempted["rater"].tolist())
    whole = max(*done.values(), planned if groups[0].identity.kind == "pilot" else 0)
    if short := sorted((trials, name) for name, trials in done.items() if trials < 0.9 * whole):
        names = [f"participant {name} ({trials:,} of {count(whole, 'trial')})" for trials, name in short[:_MOST_NAMED]]
        names += [f"{len(short) - _MOST_NAMED:,} more"] if short[_MOST_NAMED:] else []
        label = groups[0].searcher
        yield Caveat(f"Unfinished in {label}, yet counted like the others: {listed(names)}.", label)


def of_searchers(measured: dict[Group, Row], references: dict[Group, Group]) -> Iterator[Caveat]:
    for searcher, own in groupby(measured, lambda group: group.searcher):
        groups = list(own)
        failed, no_directive, context_full, stuck = (
            sum(measured[group][f"n_{key}"] for group in groups)
            for key in ("failed", "no_directive", "context_full", "stuck")
        )
        mishaps = {
            "gave no directive in {}, which count as wrong answers and are in no other measure": no_directive,
            "lost {} to errors of its engine, and those are in no measure": failed - no_directive,
            "filled its context in {}, which ended without an answer and so lower its accuracy": context_full,
            f"was stuck in {{}}, repeating one LOOK {STUCK_LOOKS} or more times in a row": stuck,
        }
        episodes = count(sum(len(group.attempted) for group in groups), "episode")
        for words, number in mishaps.items():
            if number:
                yield Caveat(f"{searcher} {words.format(f'{number:,} of {episodes}')}.", searcher)
        if groups[0].identity.knows_box and references.keys() & groups:
            text = "is told where the target is, and its eyesight was fitted to COCO-Search18's people"
            yield Caveat(f"{searcher} {text}: likeness to them is no finding.", searcher)


def of_contrasts(within: Sequence[WithinSearcher]) -> Iterator[Caveat]:
    for each in within:
        for name in filter(each.is_confounded, each.contrasted):
            others = listed((other for other in each.others(name) if len(each.factors[other].levels) > 1), "or")
            text = f"{each.searcher} has no contrast of {name}: whenever that changes, so does {others}."
            yield Caveat(text, each.searcher)


def of_options(measured: dict[Group, Row], options: ReportOptions) -> Iterator[Caveat]:
    if options.gate:
        removed: dict[str, list[Array]] = {}
        for group, row in measured.items():
            if row["n_existence_present"] + row["n_existence_absent"]:
                removed.setdefault(group.searcher, []).append(group.attempted["unit"][group.attempted["gated"]])
        each = (f"{count(distinct(np.concatenate(trials)), 'trial')} from {name}" for name, trials in removed.items())
        yield Caveat(f"The gate removed {'; '.join(each) or 'nothing: no model was asked the existence question'}.")
    least, most = options.min_response_ms, options.max_response_ms
    if (least, most) != (None, None):
        fast, slow = (sum(row[key] for row in measured.values()) for key in ("n_too_fast", "n_too_slow"))
        parts = [] if least is None else [f"{fast:,} under {least:,g} ms"]
        parts += [] if most is None else [f"{slow:,} over {most:,g} ms"]
        episodes = count(sum(len(group.attempted) for group in measured if group.is_people), "episode")
        yield Caveat(
            f"The limits on response time removed {fast + slow:,} of people's {episodes}: {' and '.join(parts)}."
        )
