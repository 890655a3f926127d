"""Memory of a run, the engine's process included, as its episodes pile up.

    uv run python benchmarks/memory.py

To keep this to minutes, one episode in a hundred may take ten steps, and the others end after their first.
"""

import argparse
from contextlib import closing

import psutil
from study import Steered, run

from fovtui.options import ModelOptions, RunOptions
from fovtui.protocols.run.tasks import RunListener
from fovtui.searchers.base import Origin
from fovtui.searchers.registry import open_searcher
from fovtui.stimuli.sets import load_set
from fovtui.stimuli.trial import balanced

CONDITIONS, SEEDS = ("geisler-perry", "gist-16"), 20


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--model", default="smolvlm-256m")
    parser.add_argument("--trials", type=int, default=25, help=f"of {len(CONDITIONS) * SEEDS} episodes each")
    parser.add_argument("--long-steps", type=int, default=10)
    parser.add_argument("--threads", type=int)
    given = parser.parse_args()
    trials, design = balanced(load_set("objects").trials, given.trials), RunOptions(condition=CONDITIONS, seeds=SEEDS)
    episodes, me, used = len(trials) * len(CONDITIONS) * SEEDS, psutil.Process(), []

    def measure(text: str, done: int = 0, total: int | None = None) -> None:
        if done == len(used):
            return
        own, engine = me.memory_info().rss / 1e6, sum(child.memory_info().rss for child in me.children()) / 1e6
        used.append(own + engine)
        if len(used) % (episodes // 10) == 0:
            print(f"{len(used):6,} episodes: {used[-1]:6,.0f} MB ({own:,.0f} fovtui, {engine:,.0f} engine)", flush=True)

    listener = RunListener()
    listener.status = measure
    with closing(open_searcher(Origin(given.model, ModelOptions(grammar=True, threads=given.threads)))) as model:
        tally, seconds = run(Steered(model, [given.long_steps] + [1] * 99), trials, design, listener)
    third, last = max(used[episodes // 2 : episodes * 3 // 4]), max(used[episodes * 3 // 4 :])
    print(f"{tally.steps:,} steps in {seconds:.0f} s. Peak {max(used):,.0f} MB.")
    print(f"The peak of the last quarter is {last / third:.3f} times that of the third.")


if __name__ == "__main__":
    main()
