"""A searcher's contrasts, slopes and means, as tables."""

import math
from collections.abc import Iterable, Sequence

from fovtui.analysis.arrays import Row
from fovtui.analysis.contrasts import MEASURED, slope_levels
from fovtui.analysis.factors import CONDITION, SET_SIZE
from fovtui.analysis.results import Results
from fovtui.reporting.numbers import BLANK, CLEAR, Cell, decimals_for, heading, interval, is_clear, marked, side, span
from fovtui.reporting.tables import Table, named, table
from fovtui.search.conditions import EYE_TRACKER
from fovtui.text import listed, one_line

_DECIMALS = {"accuracy": 2, "response_ms": 0, "fixations": 2}
_MARK = f"{CLEAR} marks a 95% interval that excludes zero."


def shown_contrasts(report: Results) -> list[Row]:
    """In the short report, a numeric factor or one of more than three levels has only those with its first level."""
    factors = {(each.searcher, name): each.factors[name] for each in report.within for name in each.contrasted}
    shown = []
    for row in report.rows["contrasts"]:
        factor = factors[row["searcher"], row["factor"]]
        if report.settings.all or row["b"] == factor.levels[0] or not (factor.is_numeric or factor.levels[3:]):
            shown.append(row)
    return shown


def contrasts_tables(report: Results) -> list[Table]:
    """Those that are shown, and then all of them if there are more."""
    shown, every = shown_contrasts(report), report.rows["contrasts"]
    caption = f"{_MARK} No interval is corrected for the number of contrasts."

    def of(title: str, rows: Sequence[Row]) -> Table:
        labelled = [(f"{level_name(row, 'a')} − {row['b']}", row) for row in rows]
        return _table(report, "Contrasts", title, caption, "contrast", labelled, "difference")

    if len(shown) == len(every):
        return [of("Contrasts", every)]
    return [of("Contrasts with the first level", shown), of("All contrasts", every)]


def slope_place(row: Row) -> str:
    """The condition, and the levels of the other factors."""
    levels = [f"{name} {level}" for name, level in slope_levels(row).items()]
    if levels and row["condition"] == EYE_TRACKER:
        return listed(levels)
    return f"{row['condition']} with {listed(levels)}" if levels else str(row["condition"])


def slope_step(report: Results, factor: str) -> float:
    """What a slope is shown for: one item, or the largest power of ten that fits into the factor's range."""
    levels = [level for level in report.levels[factor] if not isinstance(level, str)]
    return 1 if factor == SET_SIZE else 10.0 ** math.floor(math.log10(max(levels) - min(levels)) + 1e-9)


def shown_slopes(report: Results) -> list[Row]:
    """For each `slope_step`."""
    scaled = ("slope", "ci_low", "ci_high")
    return [
        row | {key: row[key] and row[key] * slope_step(report, row["factor"]) for key in scaled}
        for row in report.rows["slopes"]
    ]


def step_name(report: Results, factor: str) -> str:
    return "each further item" if factor == SET_SIZE else f"each step of {slope_step(report, factor):,.10g} in {factor}"


def slopes_table(report: Results) -> Table:
    rows = shown_slopes(report)
    steps = {row["factor"]: step_name(report, row["factor"]) for row in rows}
    labelled = [(f"{row['factor']}, " * (len(steps) > 1) + slope_place(row), row) for row in rows]
    caption = one_line(f"The change for {listed(steps.values(), 'or')}. {_MARK}")
    return _table(report, "Slopes", "Search slopes", caption, "condition", labelled, "slope")


def means_table(report: Results) -> Table:
    labelled = [(level_name(row, "level"), row) for row in report.rows["means"]]
    return _table(report, "Means", "Means", "With 95% intervals.", "level", labelled, "mean")


def learning_table(report: Results) -> Table:
    labelled = [(f"{row['first_trial']}–{row['last_trial']}", row) for row in report.rows["learning"]]
    return _table(report, "Learning", "Over the session", "With 95% intervals.", "trials", labelled, "mean")


def level_name(row: Row, key: str) -> str:
    return str(row[key]) if row["factor"] == CONDITION else f"{row['factor']} {row[key]}"


def _table(
    report: Results, name: str, title: str, caption: str, naming: str, labelled: Sequence[tuple[str, Row]], key: str
) -> Table:
    """The three measures side by side."""
    wide: dict[tuple[str, str], dict[bool, dict[str, Row]]] = {}
    for label, row in labelled:
        wide.setdefault((row["searcher"], label), {}).setdefault(row["present"], {})[row["measure"]] = row
    rows = [
        named(*names, side(present), span(row["n"] for row in found.values()))
        + [_cell(found[measure], key) if measure in found else Cell(BLANK) for measure in MEASURED]
        for names, sides in wide.items()
        for present, found in sides.items()
    ]
    searchers = {searcher for searcher, _ in wide}
    units = ["participants" if each.is_people else "trials" for each in report.within if each.searcher in searchers]
    told = [
        caption,
        _over_right_answers(row["measure"] for _, row in labelled),
        f"n counts {listed(units or ['trials'], 'or')}.",
    ]
    if any("–" in row[3].value for row in rows):
        told.append("Of a range, the lower number had right answers.")
    headings = ["n", *map(heading, MEASURED)]
    return table(name, title, " ".join(filter(None, told)), ("searcher", naming, "target"), headings, rows)


def _over_right_answers(measures: Iterable[str]) -> str:
    had = set(measures)
    names = [words for measure, words in {"response_ms": "times", "fixations": "fixations"}.items() if measure in had]
    return f"{listed(names).capitalize()} are means over right answers." if names else ""


def _cell(row: Row, key: str) -> Cell:
    decimals = _DECIMALS[row["measure"]] + (key == "slope" and row["measure"] != "fixations")
    clear = key != "mean" and is_clear(row)
    # A starred value never rounds to zero, and its bounds keep their sign.
    spec = f"+,.{decimals_for(row[key], decimals)}f" if clear else f"{'' if key == 'mean' else '+'}z,.{decimals}f"
    if row["ci_low"] is None:
        return Cell(format(row[key], spec))
    value, bounds = format(row[key], spec), interval((row["ci_low"], row["ci_high"]), spec)
    return Cell(value, bounds) if key == "mean" else marked(value, CLEAR if clear else "", bounds)
