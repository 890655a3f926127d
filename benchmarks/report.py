"""`fovtui report`, start-up included, against the same measures and intervals written as plain loops.

The loops take minutes in full, so they run on three of the 27 groups, and their time is scaled up.
"""

import json
import random
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import plain_report as plain
import psutil
import synthetic

from fovtui.search.episode import Episode
from fovtui.study.filters import select
from fovtui.study.read import read_records
from fovtui.study.records import Record
from fovtui.study.store import Study
from fovtui.study.write import add_records

GROUPS = 27
# Short, middling and long scanpaths.
SAMPLED = (("model-a", "geisler-perry"), ("model-b", "gist-24"), ("model-c", "gist-128"))


def run_report(study: Path, output: Path, repeats: int = 3, *options: str) -> tuple[float, float]:
    """The best time in seconds, and the most memory seen in MB."""
    times, peak = [], 0
    for _ in range(repeats):
        start = time.perf_counter()
        command = [sys.executable, "-m", "fovtui", "report", "--study", study, "-o", output, *options]
        process = psutil.Popen(command, stderr=subprocess.DEVNULL)
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                peak = max(peak, process.memory_info().rss)
            time.sleep(0.01)
        assert process.returncode == 0
        times.append(time.perf_counter() - start)
    return min(times), peak / 1e6


def read_side(study: Study, searcher: str, condition: str) -> plain.Side:
    selection = select(study, searchers=[searcher], conditions=[condition])
    return plain.Side(map(plain.episode_of, read_records(study, selection, steps=False)))


def run_loops(path: Path, printed: list[dict]) -> float:
    """The seconds that all the groups would take. Every value must agree with the command's."""
    ours = {(row["searcher"], row["condition"]): row for row in printed}
    with Study(path) as study:
        start = time.perf_counter()
        reference = read_side(study, "people", "eye-tracker")
        ready = time.perf_counter()
        for group in SAMPLED:
            side = read_side(study, *group)
            for key, value in (side.row | side.against(reference)).items():
                assert np.allclose(ours[group][key], value, rtol=0, atol=1e-6), (group, key)
    return ready - start + (time.perf_counter() - ready) * GROUPS / len(SAMPLED)


def build_pilot(source: Path, path: Path) -> None:
    """Ten people and one model under two conditions, on 48 trials."""
    with Study(source) as whole, Study(path) as pilot:
        conditions = ["eye-tracker", "geisler-perry", "gist-16"]
        selection = select(whole, searchers=["people", "model-a"], conditions=conditions)
        add_records(pilot, read_records(whole, replace(selection, trial_ids=range(1, 49)), steps=False))


def build_namesakes(path: Path, pictures: int) -> None:
    stream, model = random.Random(0), next(iter(synthetic.MODELS))
    trials = synthetic.make_trials(pictures / 285, stream)
    with Study(path) as study:
        namesakes = (replace(trial, image="a.png", target="cup", picture=trial.image) for trial in trials)
        add_records(study, (Record(model, "sharp", trial, "0", Episode(outcome="absent")) for trial in namesakes))


def main() -> None:
    with TemporaryDirectory() as name:
        paper, tenfold, pilot, result = (Path(name, file) for file in ("1.db", "10.db", "pilot.db", "report.json"))
        episodes = synthetic.build(paper)
        seconds, memory = run_report(paper, result)
        loops = run_loops(paper, json.loads(result.read_bytes())["groups"])
        print(f"{episodes:,} episodes, JSON: {seconds:.2f} s, {memory:.0f} MB")
        print(f"  plain loops, from {len(SAMPLED)} of {GROUPS} groups: {loops:.0f} s, {loops / seconds:.0f}× as long")
        page = result.with_suffix(".html")
        print(f"  HTML: {run_report(paper, page)[0]:.1f} s; with --all: {run_report(paper, page, 1, '--all')[0]:.1f} s")
        build_pilot(paper, pilot)
        print(f"A pilot's tables: {run_report(pilot, result.with_suffix('.txt'))[0]:.2f} s")
        episodes = synthetic.build(tenfold, 10)
        longer, memory = run_report(tenfold, result, 1)
        print(f"{episodes:,} episodes, JSON: {longer:.1f} s ({longer / seconds:.1f}× as long), {memory:.0f} MB")
        for pictures in (400, 4000):
            build_namesakes(namesakes := Path(name, f"{pictures}.db"), pictures)
            print(f"{pictures:,} pictures with one file name: {run_report(namesakes, result)[0]:.2f} s")


if __name__ == "__main__":
    main()
