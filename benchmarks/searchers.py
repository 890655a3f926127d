"""How well the baselines and guided models find targets, on scenes that the guided rule was not tuned on.

    python benchmarks/searchers.py [--model M]... [--scenes N] [--photos instances.json] [--study FILE] [--jobs N]
    python benchmarks/searchers.py --model M --step      a step's time, over that of its encoding and reading

Whole episodes, seed 0, with the default settings. Each job loads the model for itself. With --study, the episodes are
kept and a later call resumes. The table has every searcher in that file, so it can be printed without the models.
"""

import argparse
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from itertools import product
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import NamedTuple

from fovtui.analysis.dataset import load
from fovtui.analysis.field import tfp_auc
from fovtui.options import ModelOptions, ReportOptions, RunOptions
from fovtui.protocols.attempt import SearcherAttempt
from fovtui.protocols.run.work import work_left
from fovtui.search.conditions import GEISLER_PERRY, parse_conditions
from fovtui.searchers.base import Origin
from fovtui.searchers.registry import BASELINES, find_searchers, open_searcher
from fovtui.stimuli.drawn.objects import design as recipes
from fovtui.stimuli.sets import load_set
from fovtui.study.read import finished_record, read_records
from fovtui.study.store import Study

SEED = 20270102
GUIDED = ModelOptions(guided=True)


class Design(NamedTuple):
    trials: tuple
    conditions: tuple


def drawn(count):
    return tuple(recipe.trial() for recipe in recipes(count, 32, 130, SEED))


def search(names, options, path, design):
    """The searchers take turns on each scene, so that it is drawn and blurred once."""
    with Study(path) as study, ExitStack() as stack:
        searchers = [stack.enter_context(closing(open_searcher(Origin(name, options)))) for name in names]
        for trial, searcher, condition in product(design.trials, searchers, design.conditions):
            attempt = SearcherAttempt(study, searcher, trial, condition, 0)
            if not finished_record(study, attempt.record):
                attempt.finish()


def complete(study, names, design, jobs):
    options, models = RunOptions(condition=design.conditions, seeds=1), [Origin(name, GUIDED) for name in names]
    if not any(work_left(study, "", find_searchers(model), design.trials, options).tasks for model in models):
        return
    if jobs == 1:
        search(names, GUIDED, study.path, design)
        return
    search(names, GUIDED, study.path, design._replace(trials=()))  # calibrates once
    shards = [design._replace(trials=design.trials[first::jobs]) for first in range(jobs)]
    with ProcessPoolExecutor(jobs, get_context("spawn")) as pool:
        list(pool.map(partial(search, names, replace(GUIDED, threads=1), study.path), shards))


def share(flags):
    return f"{sum(flags) / len(flags):.0%} ({sum(flags)} of {len(flags)})" if flags else "–"


def glimpses(records):
    return f"{median(len(record.episode.steps) for record in records):g}" if records else "–"


def rows(study, scenes, design):
    wanted, records = {trial.key for trial in design.trials}, defaultdict(list)
    with study.transaction(write=False):
        dataset = load(study, design.trials, ReportOptions())
        for record in read_records(study, steps=True):
            if record.trial.key in wanted and record.episode.outcome not in (None, "interrupted"):
                records[record.searcher.key, record.condition, record.trial.present].append(record)
    order = {name: place for place, name in enumerate(BASELINES)}
    groups = sorted(dataset.groups, key=lambda group: order.get(group.searcher, len(order)))
    for condition, group in product(design.conditions, groups):
        if group.condition == condition:
            present, absent = (records[group.identity.key, condition, truth] for truth in (True, False))
            note = ", which knows the box" if group.identity.knows_box else ""
            yield (
                f"{scenes}, `{condition}`",
                f"`{group.searcher}`{note}",
                share([bool(record.right) for record in present]),
                share([record.episode.outcome == "found" for record in absent]),
                f"{glimpses(present)} / {glimpses(absent)}",
                f"{tfp_auc(group.measured, dataset.trials):.2f}",
            )


def quality(arguments):
    designs = {"drawn": Design(drawn(arguments.scenes), parse_conditions(arguments.conditions))}
    if arguments.photos:
        designs["photographs"] = Design(tuple(load_set(arguments.photos).trials), (GEISLER_PERRY,))
    turns = [list(BASELINES), *([model] for model in arguments.model if model not in BASELINES)]
    with TemporaryDirectory() as folder, Study(arguments.study or Path(folder, "study.db")) as study:
        for names, design in product(turns, designs.values()):
            complete(study, names, design, arguments.jobs)
        print(
            "| Scenes | Searcher | Found in the right place | FOUND on absent trials"
            " | Median glimpses, present / absent | TFP-AUC |\n|---|---|---|---|---|---|"
        )
        for scenes, design in designs.items():
            for row in rows(study, scenes, design):
                print(f"| {' | '.join(row)} |")


def step_time(model):
    """The first trial is absent from the figures, since the engine warms up on it."""
    with closing(open_searcher(Origin(model, GUIDED))) as searcher:
        records = [SearcherAttempt(None, searcher, trial, GEISLER_PERRY, 0).finish() for trial in drawn(8)[::2]]
    steps = [step for record in records[1:] for step in record.episode.steps]
    engine = sum(step.detail["seconds"]["encode"] + step.detail["seconds"]["prefill"] for step in steps)
    total = sum(step.seconds for step in steps)
    print(f"{model}: {len(steps)} steps, median {median(step.seconds for step in steps):.2f} s")
    print(f"{total / engine:.2f} times their encoding and reading")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--model", action="append", default=[], help="a model to guide; the baselines always run")
    parser.add_argument("--scenes", type=int, default=48)
    parser.add_argument("--conditions", nargs="+", default=[GEISLER_PERRY, "gist-16"])
    parser.add_argument("--photos")
    parser.add_argument("--study", type=Path)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--step", action="store_true")
    arguments = parser.parse_args()
    if arguments.step:
        for model in arguments.model or ["smolvlm-500m"]:
            step_time(model)
    else:
        quality(arguments)
