"""The paper's three questions: how far a group lies from its reference, answered only as far as the data allows."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from operator import sub
from typing import Any, Literal, NamedTuple

import numpy as np

from fovtui.analysis.arrays import Array, distinct, equal_pairs, median
from fovtui.analysis.episodes import Episodes, Group
from fovtui.analysis.measures.catalog import MEASURES, RULES, Rule
from fovtui.analysis.measures.gaze import GAZE
from fovtui.analysis.measures.group import Sample, detection, for_means
from fovtui.analysis.measures.similarity import scanmatch_pairs
from fovtui.analysis.stats.intervals import ALPHA, Mean, half_width, variances
from fovtui.text import count

FEWEST_TRIALS = 10
FEWEST_PEOPLE = 3
TRIAL, CEILING = "trial", "ceiling"
DETECTION = ("d_prime", "criterion")


class Difference(NamedTuple):
    """One measure of both sides on their common trials."""

    ours: float | None = None
    theirs: float | None = None
    difference: float | None = None  # for a gaze measure, Cliff's δ between the sides, whose medians are above
    trials: int = 0
    interval: list[float] | None = None  # for “differs”, which any measure can cause: they share ALPHA equally
    bounds: tuple[float, ...] = ()  # for “alike”, which every measure must pass: each is one-sided, at ALPHA
    least_certain: str = TRIAL  # what widens the interval most: TRIAL, CEILING or a side's `people`


@dataclass(frozen=True, eq=False)
class Side:
    """A group's measured episodes on the trials that it has in common with another."""

    episodes: Episodes
    people: str | None  # "in LABEL" for people; None for a model, whose seeds are repeats of one searcher

    @classmethod
    def of(cls, group: Group, episodes: Episodes) -> "Side":
        return cls(episodes, f"in {group.searcher}" if group.is_people else None)

    @cached_property
    def means(self) -> dict[str, Mean]:
        return {key: self.mean(sample) for key, sample in for_means(self.episodes).items() if len(sample.values)}

    @property
    def rates(self) -> list[Mean]:
        """Of hits and of false alarms, as far as there are any to count."""
        return [self.means[key] for key in ("found_present", "false_present") if key in self.means]

    def mean(self, sample: Sample) -> Mean:
        first = np.atleast_2d(sample.episodes)[0]
        weights = np.ones(len(first)) if sample.weights is None else sample.weights
        levels = {TRIAL: self.episodes["unit"][first]} | self.raters(sample.episodes)
        return Mean(sample.values.astype(float), weights, levels)

    def raters(self, episodes: Array) -> dict[str, Array]:
        return {self.people: self.episodes["rater_number"][episodes]} if self.people else {}


def differences(ours: Side, theirs: Side) -> dict[str, Difference]:
    """For every measure that has a rule."""
    found = {key: Difference() for rules in RULES.values() for key in rules}
    for key in found.keys() & GAZE.keys():
        found[key] = _cliffs_delta(key, ours, theirs)
    for key in found.keys() & (ours.means.keys() | theirs.means.keys()):
        found[key] = _difference(key, ours.means.get(key), theirs.means.get(key))
    found["scanmatch_reference"] = _difference(
        "scanmatch_reference", _scanmatch_between(ours, theirs), theirs.means.get("scanmatch_within")
    )
    return found | _decisions(ours, theirs)


def _difference(key: str, ours: Mean | None, theirs: Mean | None) -> Difference:
    if not ours or not theirs:
        return Difference(ours.value if ours else None, theirs.value if theirs else None)
    return _estimate(key, (ours.value, theirs.value), sub, (ours, theirs))


def _scanmatch_between(ours: Side, theirs: Side) -> Mean | None:
    in_a, in_b = (np.flatnonzero(side.episodes["present"]) for side in (ours, theirs))
    left, right = equal_pairs(ours.episodes["unit"][in_a], theirs.episodes["unit"][in_b])
    if not len(left):
        return None
    in_a, in_b = in_a[left], in_b[right]
    scores = scanmatch_pairs(ours.episodes.scanpaths, in_a, theirs.episodes.scanpaths, in_b)
    levels = {TRIAL: ours.episodes["unit"][in_a]} | ours.raters(in_a) | theirs.raters(in_b)
    return Mean(scores, np.ones(len(scores)), levels)


def _cliffs_delta(key: str, ours: Side, theirs: Side) -> Difference:
    medians = median(ours.episodes[key]), median(theirs.episodes[key])
    if None in medians:
        return Difference(*medians)
    in_a, in_b = (np.flatnonzero(~np.isnan(side.episodes[key])) for side in (ours, theirs))
    a, b = ours.episodes[key][in_a].round(9), theirs.episodes[key][in_b].round(9)
    means = ours.mean(Sample(_dominance(a, b), in_a)), theirs.mean(Sample(-_dominance(b, a), in_b))
    # Both means equal δ. Leaving out episodes moves δ by as much as it moves the two together.
    return _estimate(key, medians, lambda first, second: first + second - means[1].value, means)


def _dominance(values: Array, others: Array) -> Array:
    """For each value, the share of the others that it exceeds, less the share that exceed it."""
    others = np.sort(others)
    return np.asarray((np.searchsorted(others, values) + np.searchsorted(others, values, "right")) / len(others) - 1)


def from_rates(key: str, sizes: tuple[int, int], hits: Any, false_alarms: Any) -> Any:
    """d′ or the criterion, corrected as for this many present and absent episodes."""
    return detection(hits * sizes[0], sizes[0], false_alarms * sizes[1], sizes[1])[DETECTION.index(key)]


def _decisions(ours: Side, theirs: Side) -> dict[str, Difference]:
    """The correction lets a larger group reach a higher d′, so both sides are corrected at the smaller one's size."""
    if len(rates := ours.rates + theirs.rates) < 4:
        return {}
    n_present, n_absent = (min(len(rate.values) for rate in rates[kind::2]) for kind in (0, 1))

    def gap(key: str) -> Difference:
        measure, values = partial(from_rates, key, (n_present, n_absent)), [rate.value for rate in rates]
        sides = float(measure(*values[:2])), float(measure(*values[2:]))
        return _estimate(key, sides, lambda *shares: measure(*shares[:2]) - measure(*shares[2:]), rates)

    return {key: gap(key) for key in DETECTION}


def _estimate(
    key: str, sides: tuple[float | None, float | None], statistic: Callable[..., Any], means: Sequence[Mean]
) -> Difference:
    difference = float(statistic(*(mean.value for mean in means)))
    trials = min(distinct(mean.levels[TRIAL]) for mean in means)
    found = variances(statistic, means)
    if trials < FEWEST_TRIALS or any(levels < FEWEST_PEOPLE or math.isnan(value) for value, levels in found.values()):
        return Difference(*sides, difference, trials)
    rule = MEASURES[key].rule
    assert rule
    shares = key in (*DETECTION, "tfp_1", "tfp_end")

    def bounds(alpha: float) -> tuple[float, float]:
        reach = half_width(found.values(), alpha)
        below, above = unseen_errors(statistic, means, alpha) if shares else (0, 0)
        return difference - math.hypot(reach, below), difference + math.hypot(reach, above)

    low, high = bounds(ALPHA / len(RULES[rule.question]))
    widths = {factor: half_width([part], ALPHA) for factor, part in found.items()}
    if key in DETECTION:  # however many trials it has, a perfect rate leaves d′ open
        widths[CEILING] = max(unseen_errors(statistic, means, ALPHA))
    most = math.inf if key in DETECTION else 1.0  # the others are δ, or differences of shares
    return Difference(
        *sides,
        difference=difference,
        trials=trials,
        interval=[max(low, -most), min(high, most)],
        bounds=bounds(2 * ALPHA),
        least_certain=max(widths, key=widths.__getitem__),
    )


def unseen_errors(statistic: Callable[..., Any], shares: Sequence[Mean], alpha: float) -> tuple[float, float]:
    """How much lower and higher a function of some shares may be, for those of them that are 0 or 1.

    Leaving episodes out cannot move such a share. It may truly lie at its exact bound, counting each trial once.
    """
    values, shifts = [share.value for share in shares], [0.0]
    for number, share in enumerate(shares):
        if not np.ptp(share.values):
            least = (alpha / 2) ** (1 / distinct(share.levels[TRIAL]))
            moved = [*values[:number], least if share.values[0] else 1 - least, *values[number + 1 :]]
            shifts.append(float(statistic(*moved) - statistic(*values)))
    return math.hypot(*(min(shift, 0) for shift in shifts)), math.hypot(*(max(shift, 0) for shift in shifts))


# Two sides may agree on every trial by chance. A gap of 0.2 hides in 15 trials 3.5% of the time.
FEWEST_FOR_ALIKE = 15


class Verdict(NamedTuple):
    answer: Literal["alike", "differs", "unclear"] | None
    why: str = ""  # it is unclear, or has no answer
    ways: tuple[str, ...] = ()  # in which it differs, the largest first
    needs: tuple[str, ...] = ()  # for an answer

    @property
    def detail(self) -> str:
        return ", ".join(self.ways) or self.why + (f": needs {', '.join(self.needs)}" if self.needs else "")

    def __str__(self) -> str:
        return ": ".join(filter(None, (self.answer, self.detail)))


def judge(ours: Side, theirs: Side, differences: dict[str, Difference]) -> dict[str, Verdict]:
    return {
        question: _lacking(question, ours, theirs) or weigh([(rule, differences[key]) for key, rule in rules.items()])
        for question, rules in RULES.items()
    }


def _lacking(question: str, ours: Side, theirs: Side) -> Verdict | None:
    """Why the question has no answer yet, if it has none."""
    if not len(ours.episodes):
        return Verdict(None, "no trials in common")
    kinds = {"decide": ("present", "absent"), "find": ("present", "boxed"), "gaze": ("present",)}[question]
    trials = {kind: min(_distinct(side, "unit", kind) for side in (ours, theirs)) for kind in kinds}
    if kind := next((kind for kind in kinds if not trials[kind]), None):
        return Verdict(None, "no target boxes" if kind == "boxed" else f"no {kind} trials in common")
    if question == "decide":
        kinds = ("decided_present", "decided_absent")
        decided = [min(_distinct(side, "unit", kind) for side in (ours, theirs)) for kind in kinds]
        if not all(decided):
            return Verdict(None, "no decisions to compare")
        trials = dict(zip(trials, decided, strict=True))
    if question == "find":
        trials = {"present": trials["boxed"]}
    people = {side.people: min(_distinct(side, "rater_number", kind) for kind in kinds) for side in (ours, theirs)}
    needs = {
        "people": [
            f"{_more_people(FEWEST_PEOPLE - n)} {who}" for who, n in people.items() if who and n < FEWEST_PEOPLE
        ],
        "trials": [count(FEWEST_TRIALS - n, f"more {kind} trial") for kind, n in trials.items() if n < FEWEST_TRIALS],
    }
    if scarce := " and ".join(name for name, wanted in needs.items() if wanted):
        return Verdict(None, f"too few {scarce} to say", needs=(*needs["people"], *needs["trials"]))
    return None


def _distinct(side: Side, column: str, kind: str) -> int:
    return distinct(side.episodes[column][side.episodes[kind]])


def _more_people(number: int) -> str:
    return "1 more person" if number == 1 else f"{number} more people"


def weigh(differences: Sequence[tuple[Rule, Difference]]) -> Verdict:
    """It differs where a difference is beyond its margin and its interval excludes 0.

    It is alike when every difference is within its margin and none of the bounds reaches twice as far.

    >>> rule = Rule("find", 0.1, "lower", "higher")
    >>> found = [Difference(0, 0, x, 50, [x - r, x + r], (x - r, x + r)) for x, r in ((0.3, 0.1), (0, 0.1), (0, 0.3))]
    >>> [str(weigh([(rule, gap)])) for gap in found]
    ['differs: higher', 'alike', 'unclear: needs more trials']
    """
    clear, doubtful = [], []
    for rule, gap in differences:
        if gap.difference is None or not gap.interval:
            continue
        # In margins. Where the rule has no words for lying above the reference, that counts as no difference.
        values = gap.difference, *gap.bounds
        size, *bounds = ((value if rule.above else min(value, 0)) / rule.margin for value in values)
        (low, high), farthest = gap.interval, max(map(abs, bounds))
        if abs(size) > 1 and low * high > 0:
            clear.append((abs(size), rule.above if size > 0 else rule.below))
        elif abs(size) > 1 or farthest > 2:
            doubtful.append((farthest, gap.least_certain))
    if clear:
        return Verdict("differs", ways=tuple(words for _, words in sorted(clear, key=lambda found: -found[0])))
    if doubtful:
        factor = max(doubtful)[1]
        wanted = {TRIAL: "more trials", CEILING: "harder trials"}.get(factor, f"more people {factor}")
        return Verdict("unclear", f"needs {wanted}")
    if needs := next((rule.needs for rule, gap in differences if rule.needs and not gap.interval), None):
        return Verdict("unclear", f"needs {needs}")
    trials = max((gap.trials for _, gap in differences if gap.interval), default=0)
    if trials < FEWEST_FOR_ALIKE:
        return Verdict("unclear", f"needs {count(FEWEST_FOR_ALIKE - trials, 'more trial')}")
    return Verdict("alike")
