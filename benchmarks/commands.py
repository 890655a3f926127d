"""Commands and screens, on a tiny study and on ten times the paper's, and memory over a long pilot session.

Each time is from starting the command, or from the key that opens a screen, until its result is there.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

import psutil
import synthetic

from tests.support.terminal import Terminal

LIMIT = 60
# The command, with a built-in set as long as its first argument, so that no pictures need be written first.
LONG_SET = """import sys, fovtui.cli
from fovtui.stimuli.drawn.table import catalog
trials = sys.argv.pop(1)
catalog()["set"]["count"] = int(trials)
sys.argv += ["--trials", trials]
fovtui.cli.main()"""
COMMANDS = (
    "--help",
    "doctor",
    "models list",
    "scenes list",
    "participants",
    "run --model random --dry-run",
    "run --model random --limit 2 --seeds 1",
    "export --episode 1 -o one.csv",
    "report",
)
# A key, and the text that shows that it has had its effect. None goes on timing the key before.
SCREENS = {
    "Home, first frame": ("", "Understand"),
    "Run": ("u", "Searcher 1"),
    "Model picker": ("\r", "Needs no download"),
    "Model chosen again": ("o", "Another model"),
    "Run again": ("random\r", "1 searcher"),
    "A run's cost": ("r", "Ready"),
    "Run once more": ("q", "Searcher 1"),
    "Left Run again": ("q", "Understand"),
    "Check": ("c", "minutes"),
    "Left Check again": ("q", "Understand"),
    "Scenes": ("s", "Here:"),
    "Left Scenes again": ("q", "Understand"),
    "Pilot": ("t", "trials from"),
    "Left Pilot again": ("q", "Understand"),
    "Import": ("i", "skip conflicts"),
    "Left Import again": ("q", "Understand"),
    "Groups": ("g", "conditions"),
    "Left Groups again": ("q", "Understand"),
    "Episodes": ("e", "✓"),
    "Overlay": ("o", "scanpaths"),
    "Episodes again": ("\x1b", "filter"),
    "Replay": ("\r", "fixation 0"),
    "Episodes once more": ("\x1b", "filter"),
    "Focus again": ("/", ""),
    "Filter": ("people 7\r", "eye-tracker"),
    "Home again": ("\x1b", "episodes ·"),
    "Results, first frame": ("r", "results"),
    "Results, its numbers": (None, "Brackets"),
}


def timings(folder, times):
    synthetic.build(Path(folder, "fovtui.db"), times)
    seconds = {}
    with Terminal(cwd=folder) as terminal:
        for name, (keys, sign) in SCREENS.items():
            if keys is not None:
                start, seen = time.perf_counter(), len(terminal.output)
                terminal.press(keys)
            while terminal.output.find(sign.encode(), seen) < 0:
                assert time.perf_counter() - start < LIMIT, name
                terminal.read()
            if not name.endswith(("again", "more")):
                seconds[name] = time.perf_counter() - start
            terminal.drain(0.5)
    for command in COMMANDS:
        start = time.perf_counter()
        subprocess.run([sys.executable, "-m", "fovtui", *command.split()], cwd=folder, check=True, capture_output=True)
        seconds[command] = time.perf_counter() - start
    return seconds


def sizes():
    with tempfile.TemporaryDirectory() as tiny, tempfile.TemporaryDirectory() as large:
        small, big = timings(tiny, 2 / 285), timings(large, 10)
    print(f"{'':45}{'290 episodes':>14}{'413,250':>10}{'ratio':>7}")
    for name, seconds in small.items():
        print(f"{name:45}{seconds:12.2f} s{big[name]:8.2f} s{big[name] / seconds:7.1f}")


def answer(terminal, *signs):
    """Wait for one of these to be written."""
    deadline, written = time.monotonic() + LIMIT, b""
    while not (seen := [sign for sign in signs if sign in written]):
        assert time.monotonic() < deadline, terminal.text
        written += terminal.read()
    terminal.files.clear()
    return seen[0]


def play(trials):
    """One look a trial, with the waiting left out."""
    with tempfile.TemporaryDirectory() as folder:
        arguments = "play", "--participant", "P1", "--practice", 0
        with Terminal(trials, *arguments, cwd=folder, graphics="kitty-local", program=["-c", LONG_SET]) as terminal:
            process, used = psutil.Process(terminal.child.pid), []
            terminal.expect("c continue")
            terminal.press("c")
            terminal.expect("enter go on")
            terminal.press("\r")
            for _ in range(trials):
                while answer(terminal, b"start", b"Take a break") != b"start":
                    terminal.press("c")
                for keys in " ", "qc ":
                    terminal.press(keys)
                    answer(terminal, b"not there")
                used.append(process.memory_info().rss / 1e6)
                terminal.press("n\r")
    quarters = [max(used[len(used) * part // 4 : len(used) * (part + 1) // 4]) for part in range(4)]
    print(f"{trials} trials; peak MB in each quarter:", ", ".join(f"{peak:.0f}" for peak in quarters))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["sizes", "play"], nargs="?", default="sizes")
    parser.add_argument("--trials", type=int, default=300, help="for play")
    asked = parser.parse_args()
    sizes() if asked.part == "sizes" else play(asked.trials)
