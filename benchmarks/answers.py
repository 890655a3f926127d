"""How often the three answers are right, on COCO-Search18's real eye movements. Exits with 1 if too seldom.

uv run python benchmarks/answers.py coco_search18_fixations_TP_validation_split1.json [REPEATS]

The paper's 141 present trials are the present trials. The file has no absent ones, so its other trials stand in for
them, with each wrong answer as a false alarm: that keeps real differences between people and between trials.
"""

import sys
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from threadpoolctl import threadpool_limits

from fovtui.analysis.answers import Side, differences, judge
from fovtui.analysis.dataset import load, measure_episodes
from fovtui.analysis.episodes import Episodes, Scanpaths, first_hit
from fovtui.formats.importer import import_files
from fovtui.options import ReportOptions
from fovtui.search.frame import CENTER, WIDTH
from fovtui.stimuli.paper import listed_trials
from fovtui.study.store import Study

SIDES = ((1, 1), (1, 5), (2, 2), (2, 5), (3, 3), (3, 5), (4, 4), (5, 5))
TRIALS = (10, 24, 60, 141)


class Simulation:
    """Draws two groups of different raters, on the same trials, from one group of people."""

    def __init__(self, people: Episodes, trials, seed: int = 0) -> None:
        self.people, self.trials, self.stream = people, trials, np.random.default_rng(seed)
        self._units = [np.unique(people["unit"][people[kind]]) for kind in ("present", "absent")]

    def rates(self, sides: tuple[int, int], trials: int, repeats: int, change=None, is_model: bool = False) -> Counter:
        """The share of each (question, answer). `change` alters the first group's episodes."""
        found, people = Counter(), self.people
        for _ in range(repeats):
            units = np.concatenate([self.stream.permutation(units)[:trials] for units in self._units])
            place = self.stream.permutation(people["rater_number"].max() + 1)[people["rater_number"]]
            drawn = np.isin(people["unit"], units)
            first = people.take(drawn & (place < sides[0]))
            ours = Side(change(first) if change else first, None if is_model else "in the first")
            theirs = Side(people.take(drawn & (place >= sides[0]) & (place < sum(sides))), "in the second")
            verdicts = judge(ours, theirs, differences(ours, theirs))
            found.update((question, verdict.answer) for question, verdict in verdicts.items())
        return Counter({key: number / repeats for key, number in found.items()})

    def straight(self, episodes: Episodes) -> Episodes:
        """One saccade from the centre to the middle of the target."""
        episodes = episodes.where("present")
        paths = Scanpaths.of([CENTER, self.trials.listed[n].boxes[0].center] for n in episodes["trial"])
        return measure_episodes(Episodes(episodes.columns, paths), self.trials, "never")

    def mirrored(self, episodes: Episodes) -> Episodes:
        """Left to right, with the boxes, which changes no measure of a single episode."""
        paths = episodes.scanpaths
        return Episodes(episodes.columns, Scanpaths(WIDTH - paths.x, paths.y, paths.lengths))

    def slower(self, episodes: Episodes) -> Episodes:
        """With as many first-saccade hits put off by one fixation as lowers the true `tfp_1` by 0.2."""
        share = np.mean(self.people[first_hit()][self.people["present"]] <= 1)
        first = episodes[first_hit()]
        late = (first <= 1) & (self.stream.random(len(first)) < 0.2 / share)
        return episodes.having(**{first_hit(): np.where(late, 2, first)})


def real_people(path: Path) -> Simulation:
    with TemporaryDirectory() as folder, Study(Path(folder, "people.db")) as study:
        import_files(study, [path])
        dataset = load(study, None, ReportOptions())
    people, papers = dataset.groups[0].measured, {(trial.image, trial.target) for trial in listed_trials()}
    present = np.array([(trial.image, trial.target) in papers for trial in dataset.trials.listed])[people["trial"]]
    outcome = np.where((people["outcome"] == "found") == present, "found", "absent")
    hidden = {name: np.where(present, people[name], np.nan) for name in people.columns if people[name].dtype == float}
    sides = dict.fromkeys(("present", "decided_present", "boxed"), present)
    sides |= dict.fromkeys(("absent", "decided_absent"), ~present)
    people = people.having(**hidden, **sides, outcome=outcome)
    return Simulation(people, dataset.trials)


def main(path: str, repeats: str = "200") -> int:
    simulation, failed = real_people(Path(path)), []

    def cells(change=None) -> dict:
        # Sides that are too small for any answer need few repeats to show it.
        times = {sides: 10 if min(sides) < 3 else int(repeats) // (2 if change else 1) for sides in SIDES}
        return {(sides, n): simulation.rates(sides, n, times[sides], change) for sides in SIDES for n in TRIALS}

    def show(case: str, found: dict, key: tuple[str, str], least: float = 0, most: float = 1) -> None:
        shares = [rates[key] for rates in found.values()]
        print(f"{case}: {key[0]} says {key[1]} {min(shares):.1%} to {max(shares):.1%} of the time", flush=True)
        failed.extend((case, key, cell) for cell, rates in found.items() if not least <= rates[key] <= most)

    same = cells()
    for question in ("decide", "find", "gaze"):
        show("The same people", same, (question, "differs"), most=0.05)
    for question in ("decide", "find", "gaze"):
        show(
            "5 against 5 on 141 trials",
            {141: same[(5, 5), 141]},
            (question, "alike"),
            1 / 3 if question == "find" else 0,
        )
    straight = {24: simulation.rates((5, 5), 24, int(repeats), simulation.straight, is_model=True)}
    for question in ("find", "gaze"):
        show("Five seeds straight to the target, 24 trials", straight, (question, "differs"), least=0.9)
    show("Mirrored", cells(simulation.mirrored), ("gaze", "alike"), most=0)
    show("A gap of 0.2 in tfp_1", cells(simulation.slower), ("find", "alike"), most=0.05)
    print(f"Out of bounds: {failed or 'none'}")
    return int(bool(failed))


if __name__ == "__main__":
    with threadpool_limits(1):
        sys.exit(main(*sys.argv[1:]))
