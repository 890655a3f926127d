"""From key press to last byte on a 160x48 pseudo-terminal, and what the interface costs a model's step.

The Sixel peer is the literal formula feeding textual-image's stock widget, on the same terminal. A local Kitty
terminal reads the pixels from a file; plain `kitty` here is one that cannot, and is sent them as text.
"""

import argparse
import random
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from tests.support.terminal import Terminal

AIMING_S = 0.3  # from one key to the next, and from the last to the look


def latency(terminal, keys, quiet=0.3):
    start = last = time.perf_counter()
    terminal.press(keys)
    while terminal.read(quiet):
        last = time.perf_counter()
    return (last - start) * 1000


def summary(times):
    return f"median {statistics.median(times):4.0f} ms, worst {max(times):4.0f} ms"


def keys(folder):
    stream = random.Random(0)
    for graphics in "half-cells", "kitty-local", "kitty", "sixel":
        arguments = "play", "--participant", "P1", "--study", f"{graphics}.db"
        with Terminal(*arguments, cwd=folder, graphics=graphics) as terminal:
            terminal.expect("c continue")
            terminal.press("c")
            terminal.expect("enter go on")
            terminal.press("\r")
            terminal.expect("space start")
            terminal.drain(2)
            start = latency(terminal, " ")
            aims, looks, hurried = [], [], []
            for _ in range(8):
                aims += [latency(terminal, key, AIMING_S) for key in stream.sample("qweadzxc", 2)]
                looks.append(latency(terminal, " "))
                hurried.append(latency(terminal, "".join(stream.sample("qweadzxc", 3)) + " "))
        print(f"{graphics:11} aim: {summary(aims)}   look: {summary(looks)}", end="   ")
        print(f"with no pause: {summary(hurried)}   trial's start: {start:.0f} ms")
    with Terminal("stock", cwd=folder, graphics="sixel", program=[__file__]) as terminal:
        terminal.drain(3)
        stock = [latency(terminal, " ", 2) for _ in range(3)]
    print(f"stock Sixel glimpse: {summary(stock)}: {statistics.median(stock) / statistics.median(hurried):.1f}x")


def stock(_):
    from textual.app import App
    from textual_image.widget import SixelImage

    from fovtui.stimuli.images import open_scene
    from fovtui.stimuli.sets import practice_trials
    from tests.support.literal import literal_glimpse

    frame = open_scene(practice_trials(4)[0]).frame

    class Stock(App):
        CSS = "#glimpse { width: 153; height: 45; }"

        def compose(self):
            yield SixelImage(frame, id="glimpse")

        def key_space(self):
            self.query_one("#glimpse").image = literal_glimpse(frame, "gist-16", random.random(), random.random())

    Stock().run()


def step_seconds(study):
    with closing(sqlite3.connect(study)) as db:
        sql = """SELECT key, steps.number, seconds FROM steps
            JOIN episodes ON episodes.id = episode_id JOIN trials ON trials.id = trial_id"""
        return {(key, number): seconds for key, number, seconds in db.execute(sql)}


def watch(folder):
    """The same steps of the starter model, headless and in Watch."""
    model = "--model", "smolvlm-256m", "--condition", "gist-16", "--context", "1536"  # five glimpses at most
    command = sys.executable, "-m", "fovtui", "run", *model, "--seeds", "1", "--limit", "4", "--no-questions"
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    headless = step_seconds(Path(folder, "fovtui.db"))
    for graphics in "half-cells", "sixel":
        with Terminal("watch", *model, "--study", f"w{graphics}.db", cwd=folder, graphics=graphics) as terminal:
            for _ in range(4):
                # Emulating the screen would take time from the model, so only the bytes are looked at.
                start = len(terminal.output)
                while terminal.output.find(b" at fixation ", start) < 0:
                    terminal.drain(0.2)
                terminal.press("n")
        watched = step_seconds(Path(folder, f"w{graphics}.db"))
        same = watched.keys() & headless.keys()
        ours, peer = (sum(seconds[step] for step in same) / len(same) for seconds in (watched, headless))
        print(f"{graphics:11} {len(same)} steps: {ours:.2f} s in Watch, {peer:.2f} s headless, {ours / peer - 1:+.0%}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["keys", "watch", "stock"], nargs="?", default="keys")
    with tempfile.TemporaryDirectory() as scratch:
        {"keys": keys, "watch": watch, "stock": stock}[parser.parse_args().part](scratch)
