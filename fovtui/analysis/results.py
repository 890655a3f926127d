"""Every measure of every group in a study, computed once for all the ways of showing it."""

import os
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits  # type: ignore[import-untyped]

from fovtui.analysis import breakdowns, caveats
from fovtui.analysis.answers import Side
from fovtui.analysis.arrays import Row
from fovtui.analysis.caveats import Caveat
from fovtui.analysis.compare import KEYS, NO_REFERENCE, Comparison, choose_reference, compare, pair
from fovtui.analysis.contrasts import WithinSearcher
from fovtui.analysis.dataset import Dataset, load
from fovtui.analysis.episodes import Group
from fovtui.analysis.estimates import describe
from fovtui.analysis.factors import factor_levels, find_factors
from fovtui.analysis.field import field_rows, published_rows
from fovtui.analysis.measures.catalog import MEASURES, RULES
from fovtui.analysis.mixed import fit_mixed_models
from fovtui.analysis.stats.bootstrap import FEWEST_FOR_INTERVAL
from fovtui.errors import InputError
from fovtui.formats.coco_search18.reference import with_reference
from fovtui.options import ReportOptions, as_names
from fovtui.searchers.identity import BASELINE_NAMES
from fovtui.study.filters import named_searchers
from fovtui.study.read import pilot_facts, record_by_id
from fovtui.study.records import Record
from fovtui.study.searchers import read_searchers, searcher_labels
from fovtui.study.store import Study
from fovtui.study.trials import as_stored

if TYPE_CHECKING:
    from fovtui.stimuli.sets import SceneSet


class Example(NamedTuple):
    group: Group
    right: bool
    record: Record


@dataclass(frozen=True, eq=False, repr=False)
class Results:
    path: Path  # of the study
    settings: ReportOptions
    dataset: Dataset
    measured: dict[Group, Row]
    comparisons: dict[Group, Comparison]
    within: list[WithinSearcher]  # one for each searcher
    levels: dict[str, set[Any]]  # of each factor
    field: list[Row]
    mixed_models: list[Row]
    caveats: list[Caveat]
    examples: list[Example]
    procedure: Row  # how the pilot was run

    @property
    def factors(self) -> list[str]:
        """Those that `by` could name."""
        return list(self.levels)

    @property
    def notes(self) -> list[str]:
        return [str(caveat) for caveat in self.caveats]

    @property
    def representative(self) -> dict[Group, Row]:
        """Without the watched groups, whose episodes were picked by hand, unless there are no others."""
        return {group: row for group, row in self.measured.items() if not group.is_watched} or self.measured

    @property
    def sound(self) -> dict[Group, Row]:
        """Those of them whose measured episodes are a fair sample of their trials."""
        return {group: row for group, row in self.representative.items() if not group.lost_too_many}

    @cached_property
    def references(self) -> dict[Group, Group]:
        return {group: self.comparisons[group].reference for group in self.measured if group in self.comparisons}

    @cached_property
    def rows(self) -> dict[str, list[Row]]:
        """Every table but that of episodes, as plain values. One that the data does not allow is empty."""
        places, components = breakdowns.pca(self.measured)
        tables: dict[str, Iterable[Row]] = {
            "groups": self.measured.values(),
            "questions": self._questions(),
            "one_shot": breakdowns.one_shot(self.dataset),
            "tfp_curves": breakdowns.tfp_curves(self.measured),
            "deltas": breakdowns.deltas(self.measured),
            "strata": breakdowns.strata(self.dataset),
            "tolerance": breakdowns.tolerance(self.dataset),
            "raters": breakdowns.raters(self.dataset),
            "mixed_models": self.mixed_models,
            "pca": places,
            "pca_loadings": components,
            "ladder": breakdowns.ladder(self.measured),
            "temperature": breakdowns.temperatures(self.measured),
            "sharp_vs_geisler_perry": breakdowns.sharp_against_foveated(self.measured),
            "directions": breakdowns.directions(self.dataset),
            "turns": breakdowns.turns(self.dataset),
            "cells": (row for searcher in self.within for row in searcher.cells()),
            "means": (row for searcher in self.within for row in searcher.mean_rows()),
            "contrasts": (row for searcher in self.within for row in searcher.contrasts()),
            "slopes": (row for searcher in self.within for row in searcher.slopes()),
            "learning": (row for searcher in self.within for row in searcher.learning_rows()),
            "field": self.field,
            "field_published": published_rows(self.dataset.candidates, self.dataset.trials) if self.field else (),
        }
        return {name: list(rows) for name, rows in tables.items()}

    def as_dict(self) -> dict[str, Any]:
        """What `fovtui report --format json` prints."""
        return self.rows | {"settings": vars(self.settings), "notes": self.notes}

    def _questions(self) -> Iterable[Row]:
        for group, reference in self.references.items():
            for question, rules in RULES.items():
                for measure in rules:
                    ours, theirs, difference, trials, interval, *_ = self.comparisons[group].differences[measure]
                    low, high = interval or (None, None)
                    yield group.names | {
                        "reference": reference.searcher,
                        "question": question,
                        "verdict": self.comparisons[group].verdicts[question].answer,
                        "measure": measure,
                        "value": ours,
                        "reference_value": theirs,
                        "difference": difference,
                        "ci_low": low,
                        "ci_high": high,
                        "n_trials": trials,
                    }


def measure_study(study: Study, *, scenes: "str | os.PathLike[str] | SceneSet | None" = None, **given: Any) -> Results:
    """Measure a study. The options are the fields of `ReportOptions`; `target` goes with the name of a set."""
    wanted = None
    if isinstance(scenes, str | os.PathLike):
        from fovtui.stimuli.sets import named_trials

        wanted, given["scenes"] = named_trials(os.fspath(scenes), given.get("target")), Path(scenes).resolve().name
    elif scenes is not None:
        wanted, given["target"], given["scenes"] = scenes.trials, scenes.target, scenes.name
    for name in "searcher", "condition", "by":
        given[name] = [] if given.get(name) is None else as_names(given[name])
    options = ReportOptions(**given)
    wanted = wanted and as_stored(study, wanted, to_store=False)
    with with_reference(study, wanted or ()) as study, study.transaction(write=False):
        dataset, labels = load(study, wanted, options), searcher_labels(study)
        known = list(caveats.of_study(study, dataset, options))
        examples, procedure = read_examples(study, dataset.groups), pilot_facts(study)
        named = [labels[row] for text in options.searcher for row in named_searchers(study, text)]
        chosen = options.reference and _reference_label(study, options.reference)

    groups, trials = dataset.groups, dataset.trials
    levels = factor_levels(groups, trials)
    by = find_factors(options.by, list(levels))
    options = replace(options, reference=chosen, by=by, searcher=named, condition=list(options.condition))
    within = [
        WithinSearcher(list(own), trials, options.by)
        for _, own in groupby((group for group in groups if not group.is_watched), lambda group: group.searcher)
    ]
    references = {group: other for group in groups if (other := choose_reference(group, dataset, chosen))}
    # NumPy works outside the interpreter's lock. The threads of its matrix library would only fight with these.
    with threadpool_limits(1, "blas"), ThreadPoolExecutor(min(os.cpu_count() or 1, 4)) as pool:
        sides = {group: Side.of(group, group.measured) for group in groups}
        described = list(pool.map(describe, groups, sides.values()))
        comparisons = compare([pair(group, other, trials) for group, other in references.items()], sides, pool)
        field = list(field_rows(groups, references, trials)) if options.field else []
    measured = {
        group: _row(group, values | dataset.answers[group.searcher].scores, comparisons.get(group), chosen)
        for group, values in zip(groups, described, strict=True)
    }

    known += caveats.of_searchers(measured, references)
    known += (caveat for each in within for caveat in caveats.of_contrasts(each, trials))
    known += caveats.of_options(measured, options)
    if options.field and not any(row["n_scanpaths"] for row in field):
        known.append(
            Caveat("The field's measures need people who found the target, on trials with boxes. There are none.")
        )
    return Results(
        path=study.path,
        settings=options,
        dataset=dataset,
        measured=measured,
        comparisons=comparisons,
        within=within,
        levels=levels,
        field=field,
        mixed_models=fit_mixed_models(references, trials) if options.mixed_models else [],
        caveats=known,
        examples=examples,
        procedure=procedure,
    )


def _reference_label(study: Study, text: str) -> str:
    if text.strip().casefold() == NO_REFERENCE and text not in searcher_labels(study).values():
        return NO_REFERENCE
    searchers = read_searchers(study)
    found = [searchers[row] for row in named_searchers(study, text)]
    if len(found) > 1:
        choices = ", ".join(repr(each.label) for each in found)
        raise InputError(f"Several searchers are called {text!r}. The reference can be: {choices}.")
    if found[0].watched:
        raise InputError(f"The episodes of {found[0].label} were picked by hand, so it cannot be the reference.")
    return str(found[0].label)


def _row(group: Group, values: Row, comparison: Comparison | None, chosen: str | None) -> Row:
    row = group.names | {"kind": group.identity.kind, "lost_too_many": group.lost_too_many} | values
    row |= comparison.values if comparison else dict.fromkeys(KEYS)
    row |= {f"verdict_{name}": comparison.verdicts[name].answer if comparison else None for name in RULES}
    reasons = *explain_blanks(group, row), why_unboxed(group, row), why_uncompared(group, row, chosen)
    return row | {"blanks": list(filter(None, reasons))}


_MOST = 6


def read_examples(study: Study, groups: Sequence[Group]) -> list[Example]:
    """For each searcher that writes replies of its own, a right and a wrong answer of middling length."""
    return list(islice(_examples(study, groups), _MOST))


def _may_write(group: Group) -> bool:
    """A baseline's and a guided model's words are fovtui's. A user's program may pass on those of a model."""
    own_program = group.identity.kind == "program" and group.identity.name not in BASELINE_NAMES
    return (group.identity.is_prompted or own_program) and not group.is_watched


def _examples(study: Study, groups: Sequence[Group]) -> Iterator[Example]:
    shown = set()
    for group in sorted(filter(_may_write, groups), key=lambda group: not group.identity.is_prompted):
        episodes = group.attempted
        for right in (True, False):
            chosen = np.flatnonzero(episodes["measured"] & (episodes["right"] == right))
            if len(chosen) and (group.searcher, right) not in shown:
                shown.add((group.searcher, right))
                middle = chosen[np.argsort(episodes["fixations"][chosen], kind="stable")[len(chosen) // 2]]
                record = record_by_id(study, int(episodes["episode_id"][middle]))
                if record and any(step.answer for step in record.episode.steps):
                    yield Example(group, right, record)


def explain_blanks(group: Group, row: Row) -> Iterator[str]:
    if not row["n_present"] + row["n_absent"]:
        if row["n_unscored"]:
            yield "Nothing is scored: it is not known whether the targets are present."
        elif row["n_too_fast"] + row["n_too_slow"]:
            yield "No measures: no episode is within the limits on response time."
        else:
            but = "" if row["accuracy"] is None else " but accuracy"
            yield f"No measures{but}: every episode {'failed or was gated out' if row['n_gated'] else 'failed'}."
        return
    if not group.decides:
        yield "No decision measures: these scanpaths come without an answer."
    for key, measure in MEASURES.items():
        if key == "found_on_target" and not group.decides:
            continue
        if (blank := measure.blank) and row[key] is None and row[blank.given] is not None:
            yield blank.eye_tracker_reason if group.eye_tracked and blank.eye_tracker_reason else blank.reason
    if row["n_present"] and row["reference"] and 0 < row["n_shared_present_trials"] < FEWEST_FOR_INTERVAL:
        yield f"No intervals: they take {FEWEST_FOR_INTERVAL} present trials in common with the reference."


def why_unboxed(group: Group, row: Row) -> str | None:
    unboxed, reasons = int((~group.present["boxed"]).sum()), []
    if unboxed and row["tfp_curve"]:
        reasons.append(
            f"Finding measures leave out {unboxed:,} of the present episodes: their trials have no target box."
        )
    if unboxed and row["accuracy"] is not None and group.identity.kind != "eye-tracker":
        reasons.append("Where a trial has no box, accuracy counts a FOUND as right wherever it points.")
    return " ".join(reasons) or None


def why_uncompared(group: Group, row: Row, chosen: str | None) -> str | None:
    """None for a group that was compared, and for one that nobody would expect to be."""
    if row["reference"]:
        lacking = row["n_present"] and not row["n_shared_present_trials"]
        return "No comparison: there is no present trial in common with the reference." if lacking else None
    if chosen in (group.searcher, NO_REFERENCE) or (group.is_people and not chosen):
        return None
    if group.is_watched:
        return "No comparison: watched episodes were picked by hand."
    if chosen:
        return f"No comparison: {chosen} has no episodes to report under this condition."
    return "No comparison: no people searched these trials, with an eye tracker or under this condition."
