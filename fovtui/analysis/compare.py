"""Groups against their references: whom each is compared with, on which trials, and with what result."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass

import numpy as np

from fovtui.analysis.answers import FEWEST_TRIALS, Difference, Side, Verdict, differences, judge
from fovtui.analysis.arrays import Row, distinct
from fovtui.analysis.dataset import Dataset
from fovtui.analysis.episodes import KINDS, Episodes, Group, Trials
from fovtui.analysis.measures.density import ReferenceDensity
from fovtui.analysis.measures.gaze import GAZE
from fovtui.analysis.measures.group import tfp_curve
from fovtui.analysis.stats.bootstrap import Estimate, cliffs_deltas, trial_weights
from fovtui.text import count

NO_REFERENCE = "none"


@dataclass(frozen=True, eq=False)
class Pairing:
    """A group and its reference. `ours` and `theirs` are their measured episodes on the trials in common."""

    group: Group
    reference: Group
    ours: Episodes
    theirs: Episodes


def choose_reference(group: Group, dataset: Dataset, chosen: str | None) -> Group | None:
    """The chosen searcher's group for this condition or, by default, the best human data on the same trials."""
    if group.is_watched:
        return None
    conditions = Counter(other.searcher for other in dataset.candidates)
    others = [
        other
        for other in dataset.candidates
        if other.condition == group.condition or (other.eye_tracked and conditions[other.searcher] == 1)
    ]
    if chosen is not None:
        return next((other for other in others if other.searcher == chosen != group.searcher), None)
    # People are compared only with people who rank before them, so two groups are never each other's reference.
    people = [other for other in others if other.is_people and _rank(other) < _rank(group)]
    choices = []
    for other in people:
        shared, present = _shared_trials(group, other, dataset.trials)
        if shared:
            # Enough trials for an answer come first, then the kind of data, then the number of trials.
            choices.append(((-min(present, FEWEST_TRIALS), _rank(other)[0], -shared, _rank(other)), other))
    return min(choices, key=lambda choice: choice[0])[1] if choices else None


def pair(group: Group, reference: Group, trials: Trials, *alongside: Group) -> Pairing:
    """`alongside` are other groups whose trials must be numbered in the same way."""
    units = trials.units(*(side.attempted["trial"] for side in (group, reference, *alongside)))
    ours, theirs = (side.attempted.having(unit=units[side.attempted["trial"]]) for side in (group, reference))
    # As in the paper, the reference keeps the trials that the group was gated out of.
    theirs = theirs.take(theirs["measured"] & np.isin(theirs["unit"], ours["unit"][ours["measured"] | ours["gated"]]))
    same = [ours[kind] & np.isin(ours["unit"], theirs["unit"][theirs[kind]]) for kind in ("present", "absent")]
    return Pairing(group, reference, ours.take(ours["measured"] & (same[0] | same[1])), theirs)


def _rank(group: Group) -> tuple[int, int, str]:
    """A sort key: eye tracker, pilot, duels, and within a kind the larger group first."""
    return KINDS.index(group.identity.kind), -int(group.attempted["measured"].sum()), group.searcher


def _shared_trials(group: Group, other: Group, trials: Trials) -> tuple[int, int]:
    """How many the two have in common, and how many of those have the target present."""
    ours, theirs = group.attempted["trial"], other.attempted["trial"][other.attempted["measured"]]
    units = trials.units(ours, theirs)
    shared = ours[np.isin(units[ours], units[theirs])]
    return distinct(units[shared]), distinct(units[shared[trials.present[shared]]])


# A group without a reference has these too, as nulls.
KEYS = (
    *("reference", "n_shared_present_trials", "n_shared_absent_trials"),
    *(f"delta_{name}{suffix}" for name in GAZE for suffix in ("", "_ci")),
    *("scanmatch_reference", "density_cc", "density_nss", "density_kl", "tfp_mismatch"),
)


@dataclass(frozen=True, eq=False)
class Comparison:
    reference: Group
    values: Row
    differences: dict[str, Difference]
    verdicts: dict[str, Verdict]
    tfp_curves: tuple[list[float] | None, list[float] | None]
    episodes: dict[str, tuple[int, int]]  # on present and on absent trials: the group's, and the reference's
    n_reference_raters: int
    loser: Group | None  # the side that lost too many episodes for there to be any answers


def compare(pairings: Sequence[Pairing], whole: dict[Group, Side], pool: Executor) -> dict[Group, Comparison]:
    """`whole` has the groups on all their trials, which need no measuring again where those are all shared."""
    # Groups that attempted the same trials share all the work on the reference.
    batches = defaultdict(list)
    for pairing in pairings:
        batches[pairing.reference, pairing.theirs["trial"].tobytes(), pairing.theirs["unit"].tobytes()].append(pairing)
    shared = (_SharedReference(batch, whole).compare(pool) for batch in batches.values())
    return {group: result for results in shared for group, result in results.items()}


class _SharedReference:
    """A reference, cut down to the trials of some groups."""

    def __init__(self, pairings: Sequence[Pairing], whole: dict[Group, Side]) -> None:
        self._pairings, self._whole = pairings, whole
        self._theirs = self._side(pairings[0].reference, pairings[0].theirs)
        present = pairings[0].theirs.where("present")
        self._units = np.unique(present["unit"])
        self._weights = trial_weights(len(self._units))
        self._density = ReferenceDensity(present.scanpaths)

    def compare(self, pool: Executor) -> dict[Group, Comparison]:
        deltas = pool.map(self._deltas, GAZE)
        comparisons = list(pool.map(self._compare, self._pairings))
        for name, estimates in zip(GAZE, deltas, strict=True):
            for comparison, delta in zip(comparisons, estimates, strict=True):
                comparison.values.update({f"delta_{name}": delta.value, f"delta_{name}_ci": delta.interval})
        return {pairing.group: comparison for pairing, comparison in zip(self._pairings, comparisons, strict=True)}

    def _side(self, group: Group, episodes: Episodes) -> Side:
        whole = self._whole.get(group)
        if whole and all(np.array_equal(whole.episodes[name], episodes[name]) for name in ("episode_id", "unit")):
            return whole
        return Side.of(group, episodes)

    def _deltas(self, name: str) -> list[Estimate]:
        sides = [self._theirs.episodes, *(pairing.ours for pairing in self._pairings)]
        theirs, *ours = (
            (side[name][side["present"]], np.searchsorted(self._units, side["unit"][side["present"]])) for side in sides
        )
        return list(cliffs_deltas(ours, theirs, self._weights))

    def _compare(self, pairing: Pairing) -> Comparison:
        ours, theirs, side = pairing.ours, pairing.theirs, self._side(pairing.group, pairing.ours)
        found, curves = differences(side, self._theirs), (tfp_curve(ours), tfp_curve(theirs))
        values = dict.fromkeys(KEYS) | {
            "reference": pairing.reference.searcher,
            **{f"n_shared_{kind}_trials": distinct(ours["unit"][ours[kind]]) for kind in ("present", "absent")},
            "scanmatch_reference": found["scanmatch_reference"].ours,
            **self._density.agreement(ours.scanpaths.take(ours["present"])),
            "tfp_mismatch": float(np.abs(np.subtract(curves[0], curves[1])).sum()) if curves[0] and curves[1] else None,
        }
        episodes = {kind: (int(ours[kind].sum()), int(theirs[kind].sum())) for kind in ("present", "absent")}
        verdicts = judge(side, self._theirs, found)
        if loser := next((group for group in (pairing.group, pairing.reference) if group.lost_too_many), None):
            why = f"{loser.searcher} lost {loser.n_lost:,} of {count(len(loser.attempted), 'episode')}"
            verdicts = dict.fromkeys(verdicts, Verdict(None, why))
        return Comparison(
            pairing.reference, values, found, verdicts, curves, episodes, distinct(theirs["rater_number"]), loser
        )
