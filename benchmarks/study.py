"""Episodes per hour on the local engine, as a ratio to llama-server on the same GGUF files.

    uv run python benchmarks/study.py PATH/TO/llama-server

Only a server built from llama-cpp-python's own llama.cpp, with the same flags, is a fair peer. It runs one slot with
its prompt cache on, and gets the seeds of a condition back to back. Both sides use the same searcher, runner and
limit on steps; loading is not timed. The defaults take about 22 minutes on two cores.
"""

import argparse
import itertools
import json
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

import httpx

from fovtui.engines.machine import default_threads
from fovtui.engines.weights.gguf import ModelFiles
from fovtui.engines.weights.library import resolve
from fovtui.options import ModelOptions, RunOptions
from fovtui.protocols.run.tasks import RunListener, Tally, do_work
from fovtui.protocols.run.work import work_left
from fovtui.search.conditions import PAPER_CONDITIONS, parse_conditions
from fovtui.search.episode import Directive, Step, absent, look
from fovtui.search.frame import Point
from fovtui.searchers.base import BrokeOff, Origin, Searcher, Turn
from fovtui.searchers.registry import open_searcher
from fovtui.stimuli.sets import load_set
from fovtui.stimuli.trial import Trial
from fovtui.study.store import Study

DATA = Path(__file__).parents[2] / "shared" / "data"
CONTEXT = 8192
# Row: its title, and its conditions, seeds and most steps unless the options say otherwise.
ROWS = {
    "own": ("The model's own choices", PAPER_CONDITIONS, 5, 3),
    "forced": ("Gaze forced along human scanpaths", PAPER_CONDITIONS, 2, 3),
    "memory": ("--memory 3, gaze forced", ("geisler-perry", "gist-16"), 1, 10),
}


class Steered(Searcher):
    """A model whose episodes end after so many steps, taken in turn. With routes, its gaze follows those instead."""

    def __init__(self, model: Searcher, steps: Sequence[int], routes: Sequence[list[Directive]] = ()) -> None:
        self.model, self.identity = model, model.identity
        self._plans = zip(itertools.cycle(steps), itertools.cycle(routes or [[]]))

    def close(self) -> None:
        self.model.close()

    def decide(self, turn: Turn) -> Step:
        if not turn.steps:
            self._steps, self._route = next(self._plans)
        step = self.model.decide(turn)
        if self._route:
            directive = [*self._route, absent()][len(turn.steps)]
            step = replace(step, directive=directive, answer=str(directive))
        if len(turn.steps) + 1 >= self._steps and step.directive and step.directive.kind == "LOOK":
            raise BrokeOff("cap", "the benchmark's limit on steps", step)
        return step


def run(searcher: Searcher, trials: Sequence[Trial], options: RunOptions, listener=None) -> tuple[Tally, float]:
    with tempfile.TemporaryDirectory() as folder, Study(Path(folder) / "study.db") as study:
        start, work = time.perf_counter(), work_left(study, "", [searcher], trials, replace(options, questions=False))
        tally = do_work(study, work, 1, True, listener or RunListener(), None, lambda: None)
        return tally, time.perf_counter() - start


@contextmanager
def llama_server(program: Path, files: ModelFiles, threads: int, slots: int = 1) -> Iterator[str]:
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    command = [program, "-m", files.model, "--mmproj", files.projector, "--alias", "peer", "--host", "127.0.0.1"]
    command += ["--port", port, "--ctx-size", slots * CONTEXT, "--parallel", slots, "--threads", threads]
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            while process.poll() is None:
                try:
                    if httpx.get(f"http://127.0.0.1:{port}/health", trust_env=False).is_success:
                        break
                except httpx.TransportError:
                    time.sleep(0.2)
            yield f"http://127.0.0.1:{port}"
        finally:
            process.kill()


def human_routes(scanpaths: Path, picture: Path, target: str) -> list[list[Directive]]:
    records = json.loads(scanpaths.read_text(encoding="utf-8"))
    people = [record for record in records if (record["name"], record["task"]) == (picture.name, target)]
    paths = [[Point(x, y).fractions for x, y in zip(person["X"], person["Y"], strict=True)][1:] for person in people]
    return [[look(round(x, 3), round(y, 3)) for x, y in path] for path in paths if path]


def describe(side: str, tally: Tally, seconds: float) -> float:
    rate, reuse = tally.outcomes.total() / seconds * 3600, tally.reuse
    parts = {name: tally.seconds[name] for name in ("encode", "prefill", "generate") if name in tally.seconds}
    split = ", ".join(
        f"{name} {spent:.1f}" for name, spent in (parts | {"other": seconds - sum(parts.values())}).items()
    )
    steps = f"{tally.steps} steps, {tally.grammar_steps} retried, {tally.outcomes['failed']} episodes failed"
    hits = [
        f"{reuse[hit]:,} of {reuse[hit] + reuse[miss]:,} {what}"
        for what, hit, miss in (
            ("images", "images_reused", "images_encoded"),
            ("tokens", "tokens_reused", "tokens_evaluated"),
        )
        if reuse[hit] + reuse[miss]
    ]
    print(f"  {side:<13}{rate:7,.0f} episodes/h; {steps}")
    print(f"  {'':<13}{seconds:7.1f} s: {split}; reused {' and '.join(hits)}", flush=True)
    return rate


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("server", type=Path, help="the llama-server program")
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=list(ROWS))
    parser.add_argument("--conditions", nargs="+", help="for every row; `all` is the paper's nine")
    parser.add_argument("--seeds", type=int, help="for every row")
    parser.add_argument("--steps", type=int, help="the most steps of an episode, for every row")
    parser.add_argument("--model", default="smolvlm-256m")
    parser.add_argument("--threads", type=int, default=default_threads())
    parser.add_argument("--picture", type=Path, default=DATA / "coco-photos" / "000000403385.jpg")
    parser.add_argument("--target", default="toilet")
    default = DATA / "coco-search18" / "coco_search18_fixations_TP_validation_split1.json"
    parser.add_argument("--scanpaths", type=Path, default=default, help="COCO-Search18 records for that picture")
    given = parser.parse_args()

    files, trials = resolve(given.model), load_set(str(given.picture), given.target).trials
    print(f"{files.name}, {given.threads} threads, one trial. The server's prefill includes its vision encoder.")
    for row in given.rows:
        title, conditions, seeds, steps = ROWS[row]
        design = RunOptions(condition=parse_conditions(given.conditions or conditions), seeds=given.seeds or seeds)
        steps = given.steps or steps
        routes = [] if row == "own" else human_routes(given.scanpaths, given.picture, given.target)
        if row == "memory":  # nobody needs ten steps for one target, so people's scanpaths are joined end to end
            routes = [list(itertools.chain(*routes[first:], *routes))[:steps] for first in range(len(routes))]
        # Where the gaze is forced the model still writes a directive, which is then replaced.
        options = ModelOptions(grammar=bool(routes), memory=3 if row == "memory" else None)
        plan = [steps], routes[: design.seeds]
        print(f"{title}: {len(design.condition)} conditions × {design.seeds} seeds, at most {steps} steps", flush=True)
        with closing(
            open_searcher(Origin(given.model, replace(options, context=CONTEXT, threads=given.threads)))
        ) as model:
            ours, our_seconds = run(Steered(model, *plan), trials, design)
        rate = describe("fovtui", ours, our_seconds)
        with (
            llama_server(given.server, files, given.threads) as url,
            closing(open_searcher(Origin("peer", replace(options, server=url)))) as model,
        ):
            theirs, their_seconds = run(Steered(model, *plan), trials, design)
        ratio = rate / describe("llama-server", theirs, their_seconds)
        print(f"  ratio {ratio:.2f} by episodes, {ratio * ours.steps / theirs.steps:.2f} by steps", flush=True)


if __name__ == "__main__":
    main()
