"""What a reader must know before trusting a report's numbers."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby, islice
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from fovtui.analysis.arrays import Array, Row, distinct
from fovtui.analysis.contrasts import MOST_LEVELS, WithinSearcher
from fovtui.analysis.dataset import Dataset
from fovtui.analysis.episodes import Group, Trials
from fovtui.analysis.factors import SET_SIZE, factor_levels
from fovtui.analysis.measures.catalog import MEASURES
from fovtui.analysis.stats.intervals import ALPHA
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
    factor: str | None = None  # if it weakens only the contrasts of this one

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
    """Who lacks over a tenth of the pilot's trials or, with no plan to go by, did under half as many as another."""
    label, kind = groups[0].searcher, groups[0].identity.kind
    done: dict[str, Counter[str]] = defaultdict(Counter)  # by person and condition
    for group in groups if kind in ("pilot", "eye-tracker") else ():
        for name, trials in Counter(group.attempted["rater"].tolist()).items():
            done[name][group.condition] = trials
    if kind == "pilot" and planned:
        due, enough, lead = dict.fromkeys(done, planned), 0.9, f"Unfinished in {label}"
    else:
        due, enough, lead = _most_done(done), 0.5, f"With under half as many trials as someone else in {label}"
    if short := sorted((own.total(), name) for name, own in done.items() if own.total() < enough * due[name]):
        names = [f"participant {name} ({did:,} of {count(due[name], 'trial')})" for did, name in short[:_MOST_NAMED]]
        names += [f"{len(short) - _MOST_NAMED:,} more"] if short[_MOST_NAMED:] else []
        yield Caveat(f"{lead}, yet counted like the others: {listed(names)}.", label)


def _most_done(done: dict[str, Counter[str]]) -> dict[str, int]:
    """For each person, the most trials under their conditions of anyone who had all of those."""
    most = {
        had: max(sum(own[condition] for condition in had) for own in done.values() if own.keys() >= had)
        for had in {frozenset(own) for own in done.values()}
    }
    return {name: most[frozenset(own)] for name, own in done.items()}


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
        interrupted = sum(group.n_interrupted for group in groups)
        if not groups[0].is_people and interrupted > sum(len(group.attempted) for group in groups) / 10:
            why = "a stop or a corrected box" if groups[0].identity.follows_labels else "a stop"
            yield Caveat(f"{searcher} lacks {count(interrupted, 'episode')}, after {why}.", searcher, "Run it again.")
        if groups[0].identity.knows_box and any(references[group].is_people for group in references.keys() & groups):
            text = "is told where the target is, and its eyesight was fitted to COCO-Search18's people"
            yield Caveat(f"{searcher} {text}: any likeness to them is built in.", searcher)


def of_contrasts(within: WithinSearcher, trials: Trials) -> Iterator[Caveat]:
    searcher = within.searcher
    for name in filter(within.is_confounded, within.contrasted):
        others = listed(within.varying(name), "or")
        yield Caveat(f"{searcher} has no contrast of {name}: whenever that changes, so does {others}.", searcher)
    if words := [level for level in within.factors[SET_SIZE].levels if isinstance(level, str)]:
        odd = next((word for word in words if not word.isdigit()), words[0])
        yield Caveat(f"{searcher} has no search slope, since a set size of {odd!r} is no number.", searcher)
    varied = [name for name in within.contrasted if len(within.factors[name].levels) > 1]
    for name in varied:
        for other in within.varying(name):
            yield from islice(_both_ways(within, name, other), 1)
    for other, levels in factor_levels(within.groups, trials).items() if varied else ():
        if other not in within.factors and 1 < len(levels) <= MOST_LEVELS:
            holding = WithinSearcher(within.groups, trials, [*within.by[1:], other])
            for name in varied:
                yield from islice(_depending_on(within, holding, name, other), 1)


_PLACE = itemgetter("a", "b", "present", "measure")


def _both_ways(within: WithinSearcher, name: str, other: str) -> Iterator[Caveat]:
    """The contrasts that are clearly positive at one level of another factor, and clearly negative at another."""
    clear, alpha = defaultdict(list), ALPHA / len(within.factors[other].levels)
    for row in within.contrasts_at_each(name, other):
        if row["p"] is not None and row["p"] < alpha:
            clear[_PLACE(row)].append(row)
    for rows in clear.values():
        low, high = (end(rows, key=itemgetter("difference")) for end in (min, max))
        if low["difference"] < 0 < high["difference"]:
            both = (f"{_difference(row)} for {other} {row['level']}" for row in (high, low))
            text = f"The average hides opposite effects: {_contrast(low)} is {listed(both)}."
            yield Caveat(text, within.searcher, factor=name)


def _depending_on(within: WithinSearcher, holding: WithinSearcher, name: str, other: str) -> Iterator[Caveat]:
    """The contrasts that would clearly be others if a factor that nobody asked for were held constant too."""
    held = {_PLACE(row): row for row in holding.contrasts(name)}
    for row in within.contrasts(name):
        if (then := held.get(_PLACE(row))) and _excludes(row, then) and _excludes(then, row):
            text = f"with that held constant, {_contrast(row)} is {_difference(then)}, not {_difference(row)}"
            yield Caveat(
                f"This depends on {other}: {text}.", within.searcher, with_flags(f"⟨by⟩ {other} does that."), name
            )


def _excludes(row: Row, other: Row) -> bool:
    return row["ci_low"] is not None and not row["ci_low"] - 1e-9 <= other["difference"] <= row["ci_high"] + 1e-9


def _contrast(row: Row) -> str:
    side = "present" if row["present"] else "absent"
    return f"{row['a']} − {row['b']} in {MEASURES[row['measure']].heading} on {side} trials"


def _difference(row: Row) -> str:
    return format(row["difference"], "+,.0f" if row["measure"] == "response_ms" else "+.2f")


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
