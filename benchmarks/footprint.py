"""The most memory that fovtui and its engine hold together through one episode, every glimpse a new picture.

    uv run python benchmarks/footprint.py MODEL [--glimpses 5]

It is resident memory, mapped files included, read every 20 ms.
"""

import argparse
import threading
from contextlib import closing, suppress

import psutil
from study import Steered, run

from fovtui.options import ModelOptions, RunOptions
from fovtui.search.episode import look
from fovtui.searchers.base import Origin
from fovtui.searchers.registry import open_searcher
from fovtui.stimuli.sets import load_set


def resident() -> int:
    me, total = psutil.Process(), 0
    for process in [me, *me.children()]:
        with suppress(psutil.Error):
            total += process.memory_info().rss
    return total


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model")
    parser.add_argument("--glimpses", type=int, default=5)
    parser.add_argument("--threads", type=int)
    given = parser.parse_args()
    trials, design = load_set("objects").trials[:1], RunOptions(condition=["geisler-perry"], seeds=1)
    route = [look(round(0.37 * step % 1, 2), round(0.23 * step % 1, 2)) for step in range(1, given.glimpses + 1)]
    readings, done = [], threading.Event()

    def watch() -> None:
        while not done.wait(0.02):
            readings.append(resident())

    threading.Thread(target=watch, daemon=True).start()
    with closing(open_searcher(Origin(given.model, ModelOptions(grammar=True, threads=given.threads)))) as model:
        print(f"Loaded: {resident() / 1e9:.2f} GB, and may grow to {model.provenance['context_tokens']:,} tokens")
        tally, _ = run(Steered(model, [given.glimpses], [route]), trials, design)
        done.set()
    each = ", ".join(f"{phase} {tally.seconds[phase] / tally.steps:.1f}" for phase in ("encode", "prefill", "generate"))
    print(f"Peak: {max(readings) / 1e9:.2f} GB through {tally.steps} glimpses. Seconds a step: {each}")


if __name__ == "__main__":
    main()
