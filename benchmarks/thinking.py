"""A trial's seeds, each writing hundreds of tokens a step: the local engine, or llama-server with a slot for each.

    uv run python benchmarks/thinking.py MODEL                       the local engine, with the seeds side by side
    uv run python benchmarks/thinking.py MODEL --jobs 1              one seed after another
    uv run python benchmarks/thinking.py MODEL --server PATH/TO/llama-server

MODEL is the one from `full_size.py`, which never stops writing, so every reply has the same length. As in a thinking
model's episode, the seeds share the first glimpse, then part, and only their directives stay in the conversation.
The local engine's digest of the replies must be the same for any --jobs. Loading is not timed.
"""

import argparse
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path

from study import CONTEXT, llama_server

from fovtui.engines.base import Message, Picture, Request
from fovtui.engines.local.engine import LocalEngine
from fovtui.engines.machine import default_threads
from fovtui.engines.server.engine import ServerEngine
from fovtui.engines.weights.library import resolve
from fovtui.hashing import key_of
from fovtui.search.foveation import Glimpse
from fovtui.search.frame import GLIMPSE_SIZE, HEIGHT, WIDTH, Point
from fovtui.searchers.prompted.coordinates import Coordinates
from fovtui.searchers.prompted.prompts import Prompts, about
from fovtui.stimuli.images import open_scene
from fovtui.stimuli.sets import load_set


def episode(seed: int, steps: int, tokens: int, glimpse_size: int) -> list[Request]:
    trial, prompts = load_set("objects").trials[0], Prompts().asking_in(Coordinates())
    messages, requests = [Message("system", about(prompts.system, trial.target))], []
    for step in range(steps):
        x, y = (0.5 + step * (0.37 + 0.11 * seed)) % 1, (0.5 + step * 0.23) % 1
        if step:
            messages.append(Message("assistant", f"LOOK: x={x:.2f}, y={y:.2f}"))
        glimpse = Glimpse(open_scene(trial), "geisler-perry", Point(WIDTH * x, HEIGHT * y))
        messages.append(Message("user", about(prompts.turn, trial.target), Picture(glimpse.image(glimpse_size))))
        requests.append(Request(tuple(messages), seed=seed, max_tokens=tokens))
    return requests


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model")
    parser.add_argument("--server", type=Path, help="the llama-server program")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--jobs", type=int, default=5)
    parser.add_argument("--steps", type=int, default=2)
    parser.add_argument("--tokens", type=int, default=200, help="of each reply")
    parser.add_argument("--budget", type=int, default=24_576, help="for thinking, which the engine's kernels depend on")
    parser.add_argument("--glimpse-size", type=int, default=GLIMPSE_SIZE)
    parser.add_argument("--threads", type=int, default=default_threads())
    given = parser.parse_args()
    files = resolve(given.model)
    episodes = [episode(seed, given.steps, given.tokens, given.glimpse_size) for seed in range(given.seeds)]

    with ExitStack() as stack:
        if given.server:
            url = stack.enter_context(llama_server(given.server, files, given.threads, slots=given.jobs))
            engine, side = ServerEngine(url, "peer"), f"llama-server, {given.jobs} slots"
        else:
            engine = LocalEngine(files, context=CONTEXT, threads=given.threads, thinking_budget=given.budget)
            engine.load(jobs=given.jobs)
            side = "fovtui, {replies_at_once} at once and {replies_in_a_batch} in a batch".format_map(engine.provenance)
        stack.enter_context(closing(engine))
        pool, start = stack.enter_context(ThreadPoolExecutor(given.jobs)), time.perf_counter()
        made = pool.map(lambda requests: [engine.reply(request) for request in requests], episodes)
        replies = [reply for replies in made for reply in replies]
        seconds = time.perf_counter() - start

    tokens = sum(reply.reply_tokens for reply in replies)
    print(f"{side}: {seconds:.1f} s for {len(replies)} steps and {tokens:,} tokens, on {given.threads} threads")
    if not given.server:
        spent = {phase: sum(reply.seconds[phase] for reply in replies) for phase in ("encode", "prefill", "generate")}
        split = ", ".join(f"{phase} {total:.1f}" for phase, total in spent.items())
        print(f"  {split} ({tokens / spent['generate']:.1f} tokens/s); digest {key_of(*(r.raw for r in replies))}")


if __name__ == "__main__":
    main()
