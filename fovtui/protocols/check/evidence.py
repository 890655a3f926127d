"""What a check gathers, as shares with 95% intervals that hold when several answers are about one picture."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import permutations
from statistics import fmean
from typing import Any

from scipy.special import betaincinv

from fovtui.search.frame import HEIGHT, HIT_MARGIN_DEG, PIXELS_PER_DEGREE, WIDTH, Point
from fovtui.searchers.prompted.coordinates import Coordinates, Pair
from fovtui.stimuli.trial import Trial
from fovtui.study.records import Record

# Two or three pictures cannot show how alike the answers about one picture are, so at least this is assumed.
_LEAST_CORRELATION = 0.3


@dataclass(frozen=True)
class Share:
    by_picture: tuple[tuple[int, int], ...]  # the count and the number of answers

    @property
    def count(self) -> int:
        return sum(count for count, _ in self.by_picture)

    @property
    def n(self) -> int:
        return sum(n for _, n in self.by_picture)

    @property
    def effective_n(self) -> float:
        """As many independent answers would say as much: n over the design effect."""
        share, pictures = self.count / self.n, len(self.by_picture)
        together = sum(n * n for _, n in self.by_picture) / self.n
        effect = 1 + (together - 1) * _LEAST_CORRELATION
        if pictures > 1 and 0 < share < 1:
            variance = sum((count - share * n) ** 2 for count, n in self.by_picture) * pictures / (pictures - 1)
            effect = max(effect, min(together, variance / (self.n * share * (1 - share))))
        return self.n / effect

    @property
    def interval(self) -> tuple[float, float]:
        """Clopper and Pearson's, at the effective number of answers. It holds at a handful, and at 0 or 100%."""
        if not self.n:
            return 0.0, 1.0
        right, wrong = (part / self.n * self.effective_n for part in (self.count, self.n - self.count))
        low = float(betaincinv(right, wrong + 1, 0.025)) if right else 0.0
        return low, float(betaincinv(right + 1, wrong, 0.975)) if wrong else 1.0

    @property
    def rest(self) -> "Share":
        return Share(tuple((n - count, n) for count, n in self.by_picture))

    def __str__(self) -> str:
        if not self.n:
            return "not measured"
        low, high = self.interval
        return f"{self.count} of {self.n} ({self.count / self.n:.0%}, interval {low * 100:.0f}–{high:.0%})"

    def facts(self) -> dict[str, Any]:
        share, interval = (self.count / self.n, list(self.interval)) if self.n else (None, None)
        return {"count": self.count, "n": self.n, "share": share, "interval": interval}


def share_of(results: Iterable[tuple[Hashable, bool]]) -> Share:
    """Each result comes with its picture.

    >>> print(share_of((picture, True) for picture in range(20)), share_of(("one", True) for _ in range(20)), sep="\\n")
    20 of 20 (100%, interval 83–100%)
    20 of 20 (100%, interval 29–100%)
    """
    by_picture: dict[Hashable, list[bool]] = defaultdict(list)
    for picture, result in results:
        by_picture[picture].append(result)
    return Share(tuple((sum(results), len(results)) for results in by_picture.values()))


# Fewer hits than this, or a smaller margin over another reading of the same numbers, may be luck.
_ENOUGH, _MARGIN = 3, 2


@dataclass(frozen=True)
class Pointing:
    hits: Share  # under the reading of the numbers that fits best
    chance: float | None
    scale: int | None  # None where the points do not tell
    y_first: bool | None
    fitting: Coordinates  # the setting to use: the one asked for, corrected where the points show another

    @property
    def above_chance(self) -> bool:
        return self.chance is not None and self.hits.count >= _ENOUGH and self.hits.interval[0] > self.chance


def _inside(trial: Trial, point: Point | None, margin_deg: float = 0.0) -> bool:
    return point is not None and any(box.contains(point, margin_deg) for box in trial.boxes)


def pointing(answers: Sequence[tuple[Trial, Pair | None]], asked: Coordinates) -> Pointing:
    """Tries each reading of the numbers. Only targets away from the diagonal can tell the two axis orders apart."""
    trials = [trial for trial, _ in answers]
    # (0, 0) and (1, 1) fit every scale, and so say nothing.
    pairs = [pair for _, pair in answers if pair and len(asked.fitting([pair])) < len(asked.scales)]
    votes = Counter(fit for pair in pairs for fit in asked.fitting([pair])[:1])
    written = next((fit for fit, n in votes.most_common(1) if n >= max(_ENOUGH, 0.75 * votes.total())), None)

    def read(scale: Coordinates, swap: bool) -> list[Point | None]:
        swapped = (
            pair._replace(first=pair.second, second=pair.first) if pair and swap else pair for _, pair in answers
        )
        return [pair and scale.point(pair) for pair in swapped]

    hits = {
        (scale, swap): sum(map(_inside, trials, read(scale, swap))) for scale in asked.scales for swap in (False, True)
    }

    def beats(one: tuple[Coordinates, bool], other: tuple[Coordinates, bool]) -> bool:
        return hits[one] >= max(_ENOUGH, hits[other] + _MARGIN)

    follows = sum(bool(asked.point(pair)) for pair in pairs) >= len(pairs) / 2
    plain = (asked if follows else written or asked, False)
    best = max(hits, key=lambda reading: (hits[reading], reading[0] == plain[0]))
    scale, swap = best if beats(best, plain) else plain
    y_first = asked.y_first != swap
    points = read(scale, swap)
    return Pointing(
        hits=share_of((trial.picture, _inside(trial, point)) for trial, point in zip(trials, points, strict=True)),
        chance=chance_of(trials, points),
        scale=scale.scale if written else None,
        y_first=y_first if beats((scale, swap), (scale, not swap)) else None,
        fitting=replace(scale, y_first=y_first),
    )


def chance_of(trials: Sequence[Trial], points: Sequence[Point | None], margin_deg: float = 0.0) -> float | None:
    """The higher of two hit rates: pointing at random, and the model's own points scored on the other trials."""
    if not trials:
        return None
    grown = 2 * margin_deg * PIXELS_PER_DEGREE
    areas = (sum((box.width + grown) * (box.height + grown) for box in trial.boxes) for trial in trials)
    anywhere = fmean(min(1.0, area / (WIDTH * HEIGHT)) for area in areas)
    shuffled = [_inside(trials[one], points[other], margin_deg) for one, other in permutations(range(len(trials)), 2)]
    return max(anywhere, fmean(shuffled or [0]))


@dataclass
class Answers:
    """To the one-shot questions. None is a reply that could not be read."""

    existence: list[tuple[Trial, bool | None]] = field(default_factory=list)
    localization: list[tuple[Trial, Pair | None]] = field(default_factory=list)
    lost: list[Trial] = field(default_factory=list)  # the existence question's reply failed, or was empty
    pointing_seconds: list[float] = field(default_factory=list)

    @property
    def readable(self) -> Share:
        replies = [*self.existence, *((trial, None) for trial in self.lost)]
        return share_of((trial.picture, yes is not None) for trial, yes in replies)

    @property
    def accuracy(self) -> Share:
        return share_of((trial.picture, yes is trial.present) for trial, yes in self.existence)

    def says(self, answer: bool, present: bool) -> Share:
        return share_of((trial.picture, yes is answer) for trial, yes in self.existence if trial.present is present)


@dataclass
class Searches:
    """One that the time or the limit on steps cut short has no outcome, and is in no share of episodes."""

    condition: str
    records: list[Record] = field(default_factory=list)

    @property
    def completed(self) -> Share:
        ended = (record for record in self.records if record.episode.outcome)
        return share_of((record.trial.picture, record.episode.outcome != "failed") for record in ended)

    @property
    def _boxed(self) -> list[Record]:
        return [record for record in self.records if record.judgement and record.trial.boxes]

    @property
    def finds(self) -> Share:
        return share_of((record.trial.picture, bool(record.right)) for record in self._boxed)

    @property
    def chance(self) -> float | None:
        return chance_of(
            [each.trial for each in self._boxed], [each.episode.found for each in self._boxed], HIT_MARGIN_DEG
        )

    @property
    def false_alarms(self) -> Share:
        absent = (record for record in self.records if record.judgement and not record.trial.present)
        return share_of((record.trial.picture, record.judgement == "false alarm") for record in absent)

    @property
    def unaided(self) -> Share:
        """Of a prompted model's steps that began without the grammar, those whose first reply held a directive."""
        return share_of(
            (record.trial.picture, bool(step.directive) and len(step.detail["replies"]) == 1)
            for record in self.records
            for step in record.episode.steps
            if not step.detail["replies"][0]["grammar"]
        )
