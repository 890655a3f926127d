"""The renderer against the literal formula, which blurs only the layers that it needs, anew for each glimpse."""

import random
import statistics
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from fovtui.search.conditions import PAPER_CONDITIONS
from fovtui.search.foveation import Scene
from fovtui.search.frame import Point
from fovtui.stimuli.images import open_scene
from fovtui.stimuli.sets import load_set
from tests.support.literal import literal_glimpse


def milliseconds(work, *arguments):
    start = time.perf_counter()
    work(*arguments)
    return (time.perf_counter() - start) * 1000


def main():
    stream = random.Random()
    frames = [open_scene(trial).frame for trial in stream.sample(load_set("objects").trials, 3)]
    print(f"{'':15}{'a glimpse, ms':^28}{'three on a new scene, ms':^28}")
    print(f"{'condition':15}" + f"{'literal':>10}{'fovtui':>9}{'ratio':>9}" * 2)
    for condition in PAPER_CONDITIONS[1:]:
        literal, first, later = [], [], []
        for frame in frames:
            gazes = [(0.5, 0.5), *((stream.random(), stream.random()) for _ in range(11))]
            literal.append(sum(milliseconds(literal_glimpse, frame, condition, *gaze) for gaze in gazes[:3]))
            scene = Scene(frame)
            times = [milliseconds(scene.render, condition, Point.from_fractions(*gaze)) for gaze in gazes]
            first.append(sum(times[:3]))
            later += times[3:]
        slow, episode, glimpse = map(statistics.median, (literal, first, later))
        pairs = (slow / 3, glimpse), (slow, episode)
        print(f"{condition:15}" + "".join(f"{peer:10.0f}{ours:9.1f}{peer / ours:8.1f}x" for peer, ours in pairs))


if __name__ == "__main__":
    main()
