"""Reading a study's groups, in an order that does not depend on how the file was filled."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fovtui.analysis.arrays import Array, Row, mean
from fovtui.analysis.episodes import KINDS, PEOPLE, TOLERANCES_DEG, Episodes, Group, Scanpaths, Trials, first_hit
from fovtui.analysis.measures.gaze import GAZE
from fovtui.options import ReportOptions
from fovtui.search.conditions import EYE_TRACKER, SHARP, blur_factor, crop_radius
from fovtui.search.episode import FOUND_BEYOND_PX, FoundFixation, repeats_a_look
from fovtui.search.frame import HIT_MARGIN_DEG, Point
from fovtui.searchers.identity import Identity
from fovtui.searchers.identity import labels as label_identities
from fovtui.stimuli.trial import Trial, is_correct, is_right
from fovtui.study.filters import select
from fovtui.study.read import Columns, answer_columns, answering_searchers, episode_columns, reported_conditions
from fovtui.study.searchers import read_searchers, searcher_labels
from fovtui.study.store import Study
from fovtui.study.trials import read_trials


@dataclass(frozen=True, eq=False)
class OneShot:
    scores: Row
    asked: Array  # the trials with an existence answer
    wrong: Array  # those of them where it was not right

    def gated(self, trial: Array, trials: Trials) -> Array:
        units = trials.units(trial, self.asked)
        return np.isin(units[trial], units[self.wrong])


@dataclass(frozen=True, eq=False)
class Dataset:
    trials: Trials
    groups: list[Group]  # those to report
    candidates: list[Group]  # those, and any other that may be a reference
    searchers: dict[str, Identity]  # by label, those without a reported episode included
    answers: dict[str, OneShot]  # by the label of the searcher


def condition_order(condition: str) -> tuple[bool, bool, float, float, float, str]:
    """A sort key, from the clearest view to the poorest. Imported ones follow, numbers first."""
    blur, radius = blur_factor(condition) or np.inf, crop_radius(condition) or 0
    number = float(condition) if re.fullmatch(r"-?[0-9]*\.?[0-9]+", condition) else np.inf
    return condition != EYE_TRACKER, condition != SHARP, blur, -radius, number, condition


def load(study: Study, scenes: Sequence[Trial] | None, options: ReportOptions) -> Dataset:
    """Call this inside a transaction, for one consistent view of the file."""
    trials = Trials(read_trials(study), scenes)
    identities, labels = read_searchers(study), searcher_labels(study)
    in_order = sorted(labels, key=lambda row: (KINDS.index(identities[row].kind), labels[row]))
    searchers = {labels[row]: identities[row] for row in in_order}
    conditions = {row: sorted(reported_conditions(study, row), key=condition_order) for row in in_order}
    chosen = select(study, options.searcher, options.condition)
    wanted_searchers = [labels[row] for row in chosen.searcher_ids or labels]
    answers = _load_answers(study, identities, searchers, trials)
    groups, candidates = [], []
    for searcher in in_order:
        label, identity = labels[searcher], identities[searcher]
        for condition in conditions[searcher]:
            wanted = label in wanted_searchers and condition in (chosen.conditions or [condition])
            if not (wanted or identity.kind in PEOPLE or options.reference):
                continue
            begun = measure_episodes(_load_episodes(study, searcher, condition, trials), trials, options.found_fixation)
            outdated = trials.corrected[begun["trial"]] & identity.follows_labels
            if len(ended := begun.take((begun["outcome"] != "interrupted") & ~outdated)):
                if identity.kind not in PEOPLE:  # a model's response time only measures the hardware
                    ended = ended.having(response_ms=np.full(len(ended), np.nan))
                ended = _screened(ended, trials, answers[label], options)
                candidates.append(Group(searcher, label, identity, condition, ended, len(begun) - len(ended)))
                if wanted:
                    groups.append(candidates[-1])
    if options.searcher:
        answers = {label: answers[label] for label in answers if label in wanted_searchers}
    return Dataset(trials, groups, candidates, searchers, answers)


def _screened(episodes: Episodes, trials: Trials, answers: OneShot, options: ReportOptions) -> Episodes:
    """With the columns that say which episodes are `measured`, and why the others are not.

    Accuracy is over the `scored` ones, which include those in which the searcher gave no directive.
    """
    trial, whole, (least, most) = episodes["trial"], episodes["outcome"] != "failed", options.response_limits
    shut_out = options.gate & answers.gated(trial, trials)
    gated = whole & shut_out
    too_fast, too_slow = whole & (episodes["response_ms"] < least), whole & (episodes["response_ms"] > most)
    measured = whole & ~(gated | too_fast | too_slow)
    unit = trials.units(trial)[trial]
    scored = (measured | (episodes["no_directive"] & ~shut_out)) & ~np.isnan(episodes["right"])
    return episodes.having(
        unit=unit, gated=gated, too_fast=too_fast, too_slow=too_slow, measured=measured, scored=scored
    )


def _load_episodes(study: Study, searcher: int, condition: str, trials: Trials) -> Episodes:
    columns, fixations = episode_columns(study, searcher, condition)
    trial = columns["trial"] = trials.number_of_row[columns.pop("trial_row")]
    columns["rater_number"] = np.unique(columns["rater"], return_inverse=True)[1]
    order = np.lexsort((columns["rater_number"], trial))
    return Episodes(columns, Scanpaths(*fixations)).take(order[trials.reported[trial[order]]])


def _load_answers(
    study: Study, identities: dict[int, Identity], searchers: dict[str, Identity], trials: Trials
) -> dict[str, OneShot]:
    filed_under = {label: identity.for_questions().key for label, identity in searchers.items()}
    asked = {identities[row].key: row for row in answering_searchers(study)}
    # A model may have answered the questions and not searched yet.
    others = label_identities(identities[row] for key, row in asked.items() if key not in filed_under.values())
    filed_under |= dict(sorted((f"{label} (no search)", key) for key, label in others.items()))
    return {label: score_answers(answer_columns(study, asked.get(key)), trials) for label, key in filed_under.items()}


def measure_episodes(episodes: Episodes, trials: Trials, found_fixation: FoundFixation) -> Episodes:
    """With a column for each measure, and with the FOUND point in the scanpath where it counts as a fixation."""
    looked, trial, x, y = episodes.scanpaths, episodes["trial"], episodes["found_x"], episodes["found_y"]
    last = looked.starts + looked.lengths - 1
    paths = looked.extended(np.hypot(x - looked.x[last], y - looked.y[last]) > FOUND_BEYOND_PX[found_fixation], x, y)

    present, absent, boxed = trials.present[trial], trials.absent[trial], trials.boxed[trial]
    searched = paths.take(present)
    values = {name: measure(searched) for name, measure in GAZE.items()}
    for margin in TOLERANCES_DEG:
        hit = trials.hits(trial[present][searched.owner], searched.x, searched.y, margin)
        values[first_hit(margin)] = searched.first(hit)
    columns = {name: np.full(len(episodes), np.nan) for name in values}
    for name, value in values.items():
        columns[name][present] = value

    columns |= {"present": present, "absent": absent, "boxed": boxed, "fixations": paths.lengths}
    columns["pointed"] = columns[first_hit()] == looked.lengths
    columns["found_on_target"] = np.where(boxed & ~np.isnan(x), trials.hits(trial, x, y, HIT_MARGIN_DEG), np.nan)
    columns["repeats_a_look"] = _repeating(looked)
    decided = ~np.isin(episodes["outcome"], ("failed", "undecided"))
    columns |= {"decided_present": decided & present, "decided_absent": decided & absent}
    judged = [
        trials.listed[number].judge(outcome, None if math.isnan(at_x) else Point(at_x, at_y))
        for number, outcome, at_x, at_y in zip(
            *(each.tolist() for each in (trial, episodes["outcome"], x, y)), strict=True
        )
    ]
    columns["correct"], columns["right"] = (np.array([*map(rule, judged)], float) for rule in (is_correct, is_right))
    columns["right"][episodes["no_directive"] & (present | absent)] = 0
    return Episodes(episodes.columns | columns, paths)


def _repeating(paths: Scanpaths) -> Array:
    """`repeats_a_look`, which only a scanpath with a saccade of no length needs to be asked."""
    repeating = np.zeros(len(paths), bool)
    unmoved = (np.diff(paths.x) == 0) & (np.diff(paths.y) == 0) & (paths.number[1:] > 0)
    for path in np.unique(paths.owner[1:][unmoved]).tolist():
        own = slice(paths.starts[path], paths.starts[path] + paths.lengths[path])
        repeating[path] = repeats_a_look(list(zip(paths.x[own].tolist(), paths.y[own].tolist(), strict=True)))
    return repeating


def score_answers(answers: Columns, trials: Trials) -> OneShot:
    """One model's answers. A reply that could not be read is not right."""
    trial = trials.number_of_row[answers["trial_row"]]
    existence, yes, x, y = (answers[name] for name in ("existence", "yes", "x", "y"))
    asked, pointed = trials.reported[trial] & existence, trials.reported[trial] & ~existence
    present, absent, boxed = asked & trials.present[trial], asked & trials.absent[trial], pointed & trials.boxed[trial]
    scores = {
        "n_existence_present": int(present.sum()),
        "n_existence_absent": int(absent.sum()),
        "existence_present": mean(yes[present] == 1),
        "existence_absent": mean(yes[absent] == 0),
        "yes_bias": mean(yes[absent] == 1),
        "n_localization": int(boxed.sum()),
        "localization": mean(trials.hits(trial, x, y, 0)[boxed]),
        "n_unreadable": int((asked & np.isnan(yes)).sum() + (pointed & np.isnan(x)).sum()),
    }
    return OneShot(scores, trial[asked], trial[present & (yes != 1) | absent & (yes != 0)])
