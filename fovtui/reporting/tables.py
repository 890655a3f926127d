"""The report's tables as text, the same in the terminal, on the Results screen and in HTML."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from fovtui.analysis.answers import Verdict
from fovtui.analysis.arrays import Row
from fovtui.analysis.breakdowns import PCA_MEASURES
from fovtui.analysis.compare import Comparison
from fovtui.analysis.contrasts import MEASURED
from fovtui.analysis.episodes import PEOPLE, STRATA
from fovtui.analysis.field import SOURCE
from fovtui.analysis.measures.catalog import MEASURES, NOTABLE_DELTA, RULES
from fovtui.analysis.measures.gaze import GAZE
from fovtui.analysis.mixed import MODELLED
from fovtui.analysis.results import Results
from fovtui.reporting.numbers import (
    BLANK,
    NOTABLE,
    Cell,
    delta_cell,
    estimate,
    heading,
    interval,
    is_clear,
    marked,
    shown,
    side,
    signed,
)
from fovtui.text import one_line

GROUP = ("searcher", "condition")


@dataclass(frozen=True)
class Table:
    name: str  # by which the measures' catalog and the sections name it
    title: str
    caption: str
    row_names: Sequence[str]  # the headings of the columns that name a row
    headings: Sequence[str]  # of the others
    rows: list[list[Cell]]
    ends_in_words: bool = False  # the last column holds words, not numbers


def table(
    name: str, title: str, caption: str, row_names: Sequence[str], headings: Sequence[str], rows: list[list[Cell]]
) -> Table:
    """Without the rows and the columns that are wholly blank."""
    start = len(row_names)
    kept = [at for at in range(start, start + len(headings)) if any(row[at].value != BLANK for row in rows)]
    rows = [[*row[:start], *(row[at] for at in kept)] for row in rows if any(row[at].value != BLANK for at in kept)]
    return Table(name, title, caption, row_names, [headings[at - start] for at in kept], rows)


def detail_tables(report: Results) -> list[Table]:
    """The tables of the groups' measures, the empty ones included."""
    groups, rows = report.rows["groups"], report.rows
    compared = [row for row in groups if row["reference"]]
    return [
        _measures(
            "Counts",
            "Episodes",
            "Failed, gated and interrupted episodes are in no measure. Capped ones are neither found nor absent.",
            groups,
        ),
        _measures(
            "Outcomes",
            "Finding the target",
            "On all of a group's present trials. TFP is the probability of having fixated the target, by the first"
            " saccade and in the end. Fixations are the median.",
            groups,
        ),
        _measures(
            "Gaze",
            "How the gaze moves",
            "Medians over present episodes. ScanMatch within is the agreement between two raters on a trial.",
            groups,
        ),
        _measures(
            "Decision",
            "Detection and decision",
            "Accuracy needs the place too: a FOUND point must be a hit. d′ and the criterion count the decision alone."
            " Fixations are the median.",
            groups,
        ),
        _measures(
            "Rates",
            "How the searches ended",
            "By the decision alone. Declared absent, false present and capped are shares of the absent episodes.",
            groups,
        ),
        _measures(
            "Search",
            "More on finding and gaze",
            "Found on target: the share of FOUND points that are hits. Pointed: the share of hits made by FOUND alone.",
            groups,
        ),
        table(
            "Gaze δ",
            "Gaze against the reference",
            f"Cliff's δ, with its 95% interval over trials: + is above the reference."
            f" {NOTABLE} is beyond ±{NOTABLE_DELTA}.",
            GROUP,
            [heading(f"delta_{name}") for name in GAZE],
            _text(
                compared,
                GROUP,
                lambda row: [delta_cell(row, f"delta_{name}", row[f"delta_{name}_ci"]) for name in GAZE],
            ),
        ),
        _measures(
            "Agreement",
            "ScanMatch and density agreement",
            "ScanMatch within a group is the agreement ceiling for people, and self-consistency for a model. Higher"
            " is closer to the reference, except for KL and the TFP mismatch.",
            groups,
        ),
        _side_by_side(
            "Strata",
            "First-saccade hits by eccentricity and size",
            "TFP 1, with the number of trials in parentheses. The cut-offs are the medians of the group's own trials;"
            " there is none for near where the set labels every trial.",
            rows["strata"],
            ("stratum", {name: name for name in STRATA}),
            _stratum,
        ),
        _measures(
            "Tolerance",
            "Tolerance of a hit",
            "TFP 1 with the target's box grown by each margin.",
            rows["tolerance"],
        ),
        _measures(
            "One-shot",
            "One-shot questions on the sharp scene",
            "Is the target there, and where? The yes-bias is the share of yes on absent trials.",
            rows["one_shot"],
            row_names=("searcher",),
        ),
        _measures(
            "Field",
            "Scanpath similarity",
            "Against the reference's successful scanpaths, on shared trials; a reference's own row is each person"
            " against the others. A cut scanpath ends at its first hit. Lower is closer for the mismatch and the edit"
            " distance.",
            rows["field"],
        ),
        _measures("MultiMatch", "MultiMatch", "Of the same scanpaths, cut. 1 is identical.", rows["field"]),
        _measures(
            "Published",
            "Published, on another split: COCO-Search18's test trials",
            f"From {SOURCE}. They are other trials than this study's, so the rows are for orientation.",
            rows["field_published"],
            row_names=("searcher",),
        ),
        _measures(
            "People",
            "Each participant",
            "Over all of a participant's conditions. Accuracy needs the place too: a FOUND point must be a hit."
            " Fixations and response time are medians.",
            [row for row in rows["raters"] if row["kind"] in PEOPLE],
            row_names=("searcher", "rater"),
        ),
        _side_by_side(
            "Mixed",
            "Mixed models",
            "Difference from the reference with its 95% interval. REML, with crossed intercepts for trial and rater.",
            rows["mixed_models"],
            ("measure", {name: heading(name) for name in MODELLED}),
            _difference,
        ),
        table(
            "PCA",
            "PCA loadings",
            "Of the standardised medians of all groups.",
            ("component",),
            ["variance share", *(MEASURES[name].name for name in PCA_MEASURES)],
            [
                named(
                    row["component"].upper(),
                    f"{row['variance_share']:.2f}",
                    *(signed(row[key]) for key in PCA_MEASURES),
                )
                for row in rows["pca_loadings"]
            ],
        ),
    ]


def named(*texts: str) -> list[Cell]:
    return [Cell(one_line(text)) for text in texts]


def _stratum(row: Row) -> Cell:
    cell = estimate(row, "tfp_1")
    trials = f" ({row['n_trials']:,})"
    return cell._replace(aside=cell.aside + trials) if cell.aside else Cell(cell.value + trials)


def _difference(row: Row) -> Cell:
    note = f" ({row['note']})" if row["note"] else ""
    return Cell(signed(row["estimate"]), interval(row["ci"]) + note) if row["ci"] else Cell(BLANK + note)


def _text(rows: Iterable[Row], row_names: Sequence[str], cells: Callable[[Row], list[Cell]]) -> list[list[Cell]]:
    return [[*named(*(row[key] for key in row_names)), *cells(row)] for row in rows]


def _keys(table: str, rows: list[Row]) -> list[str]:
    """The measures that the catalog puts in the table of this name."""
    listed = [measure for measure in MEASURES.values() if table in measure.tables.split()]
    return [measure.key for measure in listed if not measure.rare or any(row[measure.key] for row in rows)]


def _measures(name: str, title: str, caption: str, rows: list[Row], row_names: Sequence[str] = GROUP) -> Table:
    keys = _keys(name, rows)
    text = _text(rows, row_names, lambda row: [estimate(row, key) for key in keys])
    return table(name, title, caption, row_names, [heading(key) for key in keys], text)


def _side_by_side(
    name: str,
    title: str,
    caption: str,
    rows: list[Row],
    columns: tuple[str, dict[str, str]],
    cell: Callable[[Row], Cell],
) -> Table:
    """Several tidy rows of a group side by side. `columns` is the key that tells them apart, and its headings."""
    key, headings = columns
    wide: dict[tuple[str, str], Row] = {}
    for row in rows:
        wide.setdefault((row["searcher"], row["condition"]), dict(row))[row[key]] = cell(row)
    keys = _keys(name, rows)
    text = _text(
        wide.values(), GROUP, lambda row: [*map(row.__getitem__, headings), *(Cell(shown(k, row[k])) for k in keys)]
    )
    return table(name, title, caption, GROUP, [*headings.values(), *map(heading, keys)], text)


class _Question(NamedTuple):
    asks: str
    caption: str
    evidence: tuple[str, ...]


QUESTIONS = {
    "decide": _Question(
        "decide",
        "d′ is how well present is told from absent; a positive criterion leans to absent. Both sides are"
        " corrected as if they had the smaller side's number of episodes.",
        ("d_prime", "criterion"),
    ),
    "find": _Question(
        "find",
        "TFP: the chance of having fixated the target, by the first saccade and in the end.",
        ("tfp_1", "tfp_end"),
    ),
    "gaze": _Question(
        "move its gaze",
        f"Cliff's δ runs from -1 to +1, and {NOTABLE} marks a notable one. ScanMatch within is self-consistency."
        " ScanMatch to the reference stands beside the reference's agreement with itself.",
        ("delta_entropy_bits", "delta_amplitude_deg", "scanmatch_within", "scanmatch_reference"),
    ),
}


def reference_name(report: Results) -> str:
    """What the groups are compared with: “people”, unless they are people themselves."""
    if all(reference.is_people and not group.is_people for group, reference in report.references.items()):
        return "people"
    names = {reference.searcher for reference in report.references.values()}
    return one_line(names.pop()) if len(names) == 1 else "the reference"


def question_tables(report: Results) -> list[Table]:
    """For the groups that have a reference. A question that their trials cannot ask has no rows."""
    tables = []
    for name, question in QUESTIONS.items():
        rows = [
            [
                *named(*group.names.values()),
                *(_evidence(report.measured[group], comparison, key) for key in question.evidence),
                *named(*_counts_behind(report.measured[group], comparison, name)),
                _answer(comparison.verdicts[name]),
            ]
            for group in report.references
            if (comparison := report.comparisons[group])
            and any(comparison.differences[key].difference is not None for key in RULES[name])
        ]
        headings = [*map(heading, question.evidence), "trials", "episodes", "answer"]
        caption = f"{question.caption} “a vs b” is the searcher and its reference, on shared trials."
        if any(each.differences[key].interval for each in report.comparisons.values() for key in RULES[name]):
            caption += " Brackets hold the interval of the difference, corrected within the question."
        title = f"Does it {question.asks} like {reference_name(report)}?"
        tables.append(replace(table(name.title(), title, caption, GROUP, headings, rows), ends_in_words=True))
    return tables


def _evidence(row: Row, comparison: Comparison, key: str) -> Cell:
    """“a vs b” on the trials in common. Without those, the group's value on its own trials."""
    gap = comparison.differences[key.removeprefix("delta_")]
    if key.startswith("delta_"):
        return delta_cell(row, key, gap.interval)
    if gap.theirs is None:
        return Cell(shown(key, row[key]))
    return Cell(f"{shown(key, gap.ours)} vs {shown(key, gap.theirs)}", interval(gap.interval))


def _counts_behind(row: Row, comparison: Comparison, question: str) -> tuple[str, str]:
    kinds = ("present", "absent") if question == "decide" else ("present",)
    ours, theirs = (sum(comparison.episodes[kind][side] for kind in kinds) for side in (0, 1))
    return f"{sum(row[f'n_shared_{kind}_trials'] for kind in kinds):,}", f"{ours:,} vs {theirs:,}"


def _answer(verdict: Verdict) -> Cell:
    if not verdict.answer:
        return Cell(one_line(verdict.detail))
    return Cell(verdict.answer, one_line(verdict.detail), verdict.answer)


def answers_table(report: Results) -> Table:
    """The three answers in one line a group."""
    rows = [
        named(*group.names.values())
        + [Cell(each.answer or BLANK, style=each.answer or "") for each in report.comparisons[group].verdicts.values()]
        for group in report.references
    ]
    title = f"Does it search like {reference_name(report)}?"
    caption = "Alike or differs where the intervals bear that out, and otherwise unclear."
    return table("Answers", title, caption, GROUP, ["decides", "finds", "gaze"], rows)


_FORMATS = {"accuracy": ".2f", "response_ms": ",.0f", "fixations": ".2f"}
_SLOPE_FORMATS = {"accuracy": ".3f", "response_ms": ",.1f", "fixations": ".2f"}
_SHORT = 12  # comparisons that a short report lists
_UNITS = (
    "Time and fixations are means over right answers. n counts participants, or a model's trials; of a range, the"
    " lower number had right answers."
)
_MARK = f"{NOTABLE} marks a 95% interval that excludes zero."


def against_first(report: Results) -> dict[tuple[str, str], list[Row]]:
    """By searcher and factor, the contrasts with its first level: the clearest condition, or the smallest number."""
    found: dict[tuple[str, str], list[Row]] = {}
    for within in report.within:
        for name in within.contrasted:
            own = [
                row for row in report.rows["contrasts"] if (row["searcher"], row["factor"]) == (within.searcher, name)
            ]
            if own:
                order = within.factors[name].levels.index
                first = min((row["b"] for row in own), key=order)
                rows = [row for row in own if row["b"] == first]
                found[within.searcher, name] = sorted(rows, key=lambda row: order(row["a"]))
    return found


def widest(rows: Sequence[Row]) -> list[Row]:
    """Of one list of `against_first`, the last level against the first."""
    return [row for row in rows if row["a"] == rows[-1]["a"]]


def contrasts_table(report: Results) -> Table:
    rows, title = report.rows["contrasts"], "Contrasts"
    if not report.settings.all and len({(row["searcher"], row["factor"], row["a"], row["b"]) for row in rows}) > 3:
        lists = against_first(report).values()
        rows, title = [row for each in lists for row in each], "Contrasts with the first level"
        if len({(row["searcher"], row["factor"], row["a"]) for row in rows}) > _SHORT:
            rows, title = [row for each in lists for row in widest(each)], "The last level against the first"
    labelled = ((f"{_level(row, 'a')} − {one_line(str(row['b']))}", row) for row in rows)
    caption = f"{_MARK} No interval is corrected for the number of contrasts. {_UNITS}"
    return _table("Contrasts", title, caption, "contrast", labelled, "difference")


def slopes_table(report: Results) -> Table:
    labelled = ((one_line(f"{row['factor']}, {row['condition']}"), row) for row in report.rows["slopes"])
    caption = f"The change for each step of 1 in the factor. {_MARK} {_UNITS}"
    return _table("Slopes", "Search slopes", caption, "factor", labelled, "slope")


def means_table(report: Results) -> Table:
    labelled = ((_level(row, "level"), row) for row in report.rows["means"])
    return _table("Means", "Means", f"With 95% intervals. {_UNITS}", "level", labelled, "mean")


def learning_table(report: Results) -> Table:
    labelled = ((f"{row['first_trial']}–{row['last_trial']}", row) for row in report.rows["learning"])
    return _table("Learning", "Over the session", f"With 95% intervals. {_UNITS}", "trials", labelled, "mean")


def _level(row: Row, key: str) -> str:
    return one_line(row[key] if row["factor"] == "condition" else f"{row['factor']} {row[key]}")


def _table(name: str, title: str, caption: str, naming: str, labelled: Iterable[tuple[str, Row]], key: str) -> Table:
    """The three measures side by side."""
    wide: dict[tuple[str, str], dict[bool, dict[str, Row]]] = {}
    for label, row in labelled:
        wide.setdefault((one_line(row["searcher"]), label), {}).setdefault(row["present"], {})[row["measure"]] = row
    rows = [
        named(*names, side(present), _span([row["n"] for row in found.values()]))
        + [_cell(found[measure], key) if measure in found else Cell(BLANK) for measure in MEASURED]
        for names, sides in wide.items()
        for present, found in sides.items()
    ]
    return table(name, title, caption, ("searcher", naming, "target"), ["n", *map(heading, MEASURED)], rows)


def _span(sizes: Sequence[int]) -> str:
    """A unit without a right answer has no time or fixations, so those may rest on fewer than accuracy does."""
    return f"{max(sizes):,}" if min(sizes) == max(sizes) else f"{min(sizes):,}–{max(sizes):,}"


def _cell(row: Row, key: str) -> Cell:
    spec = ("z" if key == "mean" else "+z") + (_SLOPE_FORMATS if key == "slope" else _FORMATS)[row["measure"]]
    if row["ci_low"] is None:
        return Cell(format(row[key], spec))
    value, bounds = format(row[key], spec), interval((row["ci_low"], row["ci_high"]), spec)
    return Cell(value, bounds) if key == "mean" else marked(value, is_clear(row), bounds)
