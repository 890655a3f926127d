"""The facts that a report's opening rests on, and why some of its values are missing."""

from collections import defaultdict
from collections.abc import Iterable

from fovtui.analysis.episodes import Group
from fovtui.analysis.results import Results, why_unboxed, why_uncompared
from fovtui.analysis.stats.bootstrap import FEWEST_FOR_INTERVAL
from fovtui.text import count, listed, one_line


def facts(report: Results) -> list[str]:
    """What was measured, and against whom."""
    settings, groups, rows = report.settings, list(report.measured), list(report.measured.values())
    if not groups:
        return []
    words = {
        "failed": "failed",
        "capped": "capped",
        "gated": "gated out",
        "grammar": "needed the grammar",
        "stuck": "stuck",
    }
    totals = {text: sum(row[f"n_{key}"] for row in rows) for key, text in words.items()}
    mishaps = ", ".join(f"{total:,} {text}" for text, total in totals.items() if total)
    episodes = count(sum(len(group.attempted) for group in groups), "episode")
    lines = [f"{episodes} in {count(len(groups), 'group')}" + (f": {mishaps}." if mishaps else ".")]
    if interrupted := sum(row["n_interrupted"] for row in rows):
        lines.append(f"Left out: {count(interrupted, 'interrupted episode')}.")
    if narrowed := [*settings.searcher, *settings.condition, *filter(None, (settings.scenes, settings.target))]:
        lines.append(f"Narrowed to {listed(narrowed)}.")
    if settings.found_fixation != "moved":
        lines.append(f"A FOUND point {settings.found_fixation} counts as a fixation.")
    pairs = [(row[key], row[f"{key}_ci"]) for row in rows for key in ("accuracy", "tfp_1")]
    if any(bounds for _, bounds in pairs) or any(row["ci_low"] is not None for row in report.rows["means"]):
        lines.append("Brackets hold 95% intervals.")
    if any(value is not None and not bounds for value, bounds in pairs):
        lines.append(f"A group's intervals take {FEWEST_FOR_INTERVAL} trials and, for people, two participants.")
    if any(group.is_watched for group in groups):
        lines.append("Watched episodes were picked by hand, and say nothing of a searcher in general.")
    served: dict[str, dict[str, None]] = {}
    for group, reference in report.references.items():
        served.setdefault(reference.searcher, {})[group.searcher] = None
    if served:
        names = served if len(served) == 1 else (f"{name} for {', '.join(them)}" for name, them in served.items())
        lines.append(f"Reference: {'; '.join(names)}.")
    if not settings.all:  # The long report has every reason for a blank. These are the ones that a reader would miss.
        lines += _explained((group, why_unboxed(group, row)) for group, row in report.measured.items())
        if settings.reference or any(group.is_people for group in report.dataset.candidates):
            reasons = [
                (group, why_uncompared(group, row, settings.reference)) for group, row in report.measured.items()
            ]
            lines += _explained(reasons)
    return [one_line(line) for line in lines]


def blanks(report: Results) -> list[str]:
    return _explained((group, reason) for group, row in report.measured.items() for reason in row["blanks"])


def _explained(reasons: Iterable[tuple[Group, str | None]]) -> list[str]:
    """Each reason for a blank once, with the groups that it applies to."""
    affected: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for group, reason in reasons:
        if reason:
            affected[reason][group.searcher].append(group.condition)
    lines = []
    for reason, searchers in affected.items():
        names = [
            f"{name} ({', '.join(conditions) if len(conditions) < 4 else count(len(conditions), 'condition')})"
            for name, conditions in searchers.items()
        ]
        lines.append(one_line(f"{reason} Applies to {', '.join(names)}."))
    return lines
