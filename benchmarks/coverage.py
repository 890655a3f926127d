"""How often the 95% intervals of contrasts, slopes and means cover a planted truth. Exits with 1 if under 93%.

uv run python benchmarks/coverage.py [REPEATS]
"""

import sys
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import product
from types import SimpleNamespace

import numpy as np

from fovtui.analysis.contrasts import WithinSearcher
from fovtui.analysis.episodes import Episodes, Group, Scanpaths
from fovtui.searchers.identity import Identity

SIZES = (4, 16)
DIM_MS, ITEM_MS = 100, 50
# Episodes in a cell, by condition and set size.
CELLS = {"equal": [[12, 12], [12, 12]], "unequal": [[4, 20], [20, 4]], "sparse": [[1, 2], [2, 1]]}
APART = "one set size each"  # the unequal cells, of which each person has those of one size
# Under bright and under dim.
ACCURACIES = (1, 1), (1, 0.97), (0.99, 0.92), (0.95, 0.95), (0.9, 0.7), (0.7, 0.7)
# People who had both conditions, only bright, and only dim.
PEOPLE = (3, 0, 0), (5, 0, 0), (10, 0, 0), (0, 2, 2), (0, 2, 8), (0, 3, 7), (0, 5, 5), (1, 4, 5), (2, 1, 0), (4, 3, 3)
NO_FACTORS = SimpleNamespace(listed=defaultdict(lambda: SimpleNamespace(factors={})))


def planted(stream, people, cells, accuracies, is_model=False) -> WithinSearcher:
    """People differ in pace, in how much dimness slows them, and in their error rates. A sixth of cells is missing."""
    both, bright, dim = people
    had = np.array([(1, 1)] * both + [(1, 0)] * bright + [(0, 1)] * dim)
    pace, slowed, error_proneness = (
        stream.normal(0, 200, len(had)),
        stream.normal(0, 40, len(had)),
        stream.gamma(4, 0.25, len(had)),
    )
    hardness, groups = stream.uniform(0, 2, 48), []
    for code, condition in enumerate(("bright", "dim")):
        sizes = had[:, code, None] * CELLS["unequal" if cells == APART else cells][code]
        if cells == APART:
            sizes *= np.arange(len(had))[:, None] % 2 == (0, 1)
        if cells != "equal" and not is_model:
            sizes *= stream.random(sizes.shape) > 1 / 6
        rater, size = np.divmod(np.repeat(np.arange(sizes.size), sizes.ravel()), 2)
        trial = 24 * size + np.concatenate([np.arange(n) for n in sizes.ravel()])
        errors = (1 - accuracies[code]) * (hardness[trial] if is_model else error_proneness[rater])
        items, n = np.array(SIZES)[size], len(rater)
        noise = 150 * (stream.exponential(1, n) - 1)
        columns = {
            "rater": rater,
            "trial": trial,
            "factors": np.array([{"set_size": each} for each in items.tolist()]),
            "right": (stream.random(n) >= errors).astype(float),
            "response_ms": 500 + pace[rater] * (not is_model) + ITEM_MS * items + noise,
            "absent": np.zeros(n, bool),
        }
        columns["response_ms"] += code * (DIM_MS + slowed[rater] * (not is_model))
        columns |= dict.fromkeys(("present", "measured", "scored"), np.ones(n, bool))
        columns |= dict.fromkeys(("number", "fixations"), np.full(n, np.nan))
        who = Identity("searcher", "model" if is_model else "pilot")
        if n:
            episodes = Episodes(columns, Scanpaths(np.zeros(n), np.zeros(n), np.ones(n, int)))
            groups.append(Group(1, who.name, who, condition, episodes))
    if not groups:  # every cell was missing
        return planted(stream, people, cells, accuracies)
    return WithinSearcher(groups, NO_FACTORS, ["set_size"])


def estimates(within: WithinSearcher, accuracies):
    """What each interval is of, its truth, and its row."""
    for row in within.contrasts():
        accuracy, ms = (accuracies[1] - accuracies[0], DIM_MS) if row["a"] == "dim" else (0, ITEM_MS * np.ptp(SIZES))
        yield f"contrast of {row['factor']}", accuracy if row["measure"] == "accuracy" else ms, row
    for row in within.slopes():
        yield "slope", 0 if row["measure"] == "accuracy" else ITEM_MS, row
    for cell in within.means("condition"):
        if cell.measure == "accuracy":
            yield "mean", accuracies[cell.levels[0] == "dim"], cell.row


def coverage(repeats, people, cells, accuracies, is_model=False) -> dict[str, list[bool]]:
    stream, covered = np.random.default_rng([*people, repeats]), defaultdict(list)
    for _ in range(repeats):
        for name, truth, row in estimates(planted(stream, people, cells, accuracies, is_model), accuracies):
            if row["ci_low"] is not None:
                covered[f"{name}, {row['measure']}"].append(row["ci_low"] - 1e-9 <= truth <= row["ci_high"] + 1e-9)
    return covered


def settled(repeats, design) -> dict[str, list[bool]]:
    """With ten times the repeats, if it is too close to tell from so few."""
    found = coverage(repeats, *design)
    return coverage(10 * repeats, *design) if any(np.mean(covered) < 0.95 for covered in found.values()) else found


def main(repeats: str = "250") -> int:
    designs = [
        *product(PEOPLE, [*CELLS, APART], ACCURACIES, [False]),
        *product([(1, 0, 0), (5, 0, 0)], CELLS, ACCURACIES, [True]),
    ]
    shares = defaultdict(list)
    with ProcessPoolExecutor() as pool:
        for design, found in zip(designs, pool.map(partial(settled, int(repeats)), designs), strict=True):
            for name, covered in found.items():
                if len(covered) >= int(repeats) / 2:
                    shares["a model's" if design[-1] else "people's", name].append((np.mean(covered), design[:-1]))
    for (whose, name), found in sorted(shares.items()):
        least, design = min(found)
        print(f"{whose} {name}: mean {np.mean([share for share, _ in found]):.1%}, least {least:.1%} in {design}")
    return int(any(min(found)[0] < 0.93 for found in shares.values()))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
