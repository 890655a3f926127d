"""The report's tables as text, the same in the terminal, on the Results screen and in HTML."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from fovtui.analysis.answers import Verdict
from fovtui.analysis.arrays import Row
from fovtui.analysis.breakdowns import PCA_MEASURES
from fovtui.analysis.compare import Comparison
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
    shown,
    signed,
)
from fovtui.text import one_line

GROUP = ("searcher", "condition")

_ACCURACY = "Accuracy needs the right place too, from a searcher that names one."
_TFP = "TFP is the probability of having fixated the target, by the first saccade and in the end."
_WITHIN = "ScanMatch within is the agreement of two raters on a trial: people's ceiling, or a model's self-consistency."
_DELTA = f"Cliff's δ runs from -1 to +1, and {NOTABLE} marks one beyond ±{NOTABLE_DELTA}."
_DURATION = "A fixation's duration is the median of the episodes' means, with or without the target."
# By table and measure, a sentence of the caption. It is left out with its column.
_GLOSSES = {
    "Outcomes": {"tfp_1": _TFP, "fixations_present": "Fixations are the median."},
    "Gaze": {"entropy_bits": "Entropy grows with the number of grid cells visited."}
    | {"fixation_ms": _DURATION, "scanmatch_within": _WITHIN},
    "Decision": {
        "accuracy": _ACCURACY,
        "d_prime": "d′ and the criterion count the decision alone.",
        "fixations_absent": "Fixations are the median.",
    },
    "Rates": {"declared_absent": "Declared absent, false present and capped are shares of the absent episodes."},
    "Search": {
        "found_on_target": "Found on target is the share of FOUND points that are hits.",
        "pointed_share": "Pointed is the share of hits made by FOUND alone.",
    },
    "Agreement": {
        "scanmatch_within": _WITHIN,
        "scanmatch_reference": "Higher is closer to the reference.",
        "density_kl": "For KL, lower is.",
        "tfp_mismatch": "A TFP mismatch of 0 means equal curves.",
    },
    "One-shot": {"yes_bias": "The yes-bias is the share of yes on absent trials."},
    "People": {"accuracy": _ACCURACY, "fixation_ms": _DURATION, "response_ms": "Response time is the median."},
    "Decide": {"d_prime": "d′ is how well present is told from absent; a positive criterion leans to absent."},
    "Find": {"tfp_1": _TFP},
    "Moves": {
        "delta_entropy_bits": _DELTA,
        "scanmatch_within": _WITHIN,
        "scanmatch_reference": "ScanMatch to the reference stands beside the reference's agreement with itself.",
    },
}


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
    """Without the rows and the columns that are wholly blank. The caption goes on to explain the columns that stay."""
    start = len(row_names)
    kept = [at for at in range(start, start + len(headings)) if any(row[at].value != BLANK for row in rows)]
    rows = [[*row[:start], *(row[at] for at in kept)] for row in rows if any(row[at].value != BLANK for at in kept)]
    headings = [headings[at - start] for at in kept]
    glosses = _GLOSSES.get(name, {})
    explained = [text for key, text in glosses.items() if heading(key) in headings]
    return Table(name, title, " ".join(filter(None, [caption, *dict.fromkeys(explained)])), row_names, headings, rows)


def detail_tables(report: Results) -> list[Table]:
    """The tables of the groups' measures, the empty ones included."""
    groups, rows = report.rows["groups"], report.rows
    compared = [row for row in groups if row["reference"]]
    return [
        _measures(
            "Counts",
            "Episodes",
            "A failure for want of a directive is a wrong answer. Otherwise failed, gated and interrupted episodes are"
            " in no measure. Capped ones are neither found nor absent.",
            groups,
        ),
        _measures(
            "Outcomes",
            "Finding the target",
            "On all of a group's present trials.",
            groups,
        ),
        _measures(
            "Gaze",
            "How the gaze moves",
            "Medians over present episodes.",
            groups,
        ),
        _measures(
            "Decision",
            "Detection and decision",
            "",
            groups,
        ),
        _measures(
            "Rates",
            "How the searches ended",
            "By the decision alone.",
            groups,
        ),
        _measures(
            "Search",
            "More on finding and gaze",
            "On present trials.",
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
            "Agreement",
            "On present trials.",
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
            "Is the target there, and where?",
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
            "Over all of a participant's conditions. Fixations are the median.",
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
                if shows_pca(report)
            ],
        ),
    ]


def shows_pca(report: Results) -> bool:
    """With no more groups than measures, the components describe nothing but those few points."""
    return len(report.rows["pca"]) > len(PCA_MEASURES)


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
    table: str
    asks: str
    evidence: tuple[str, ...]


QUESTIONS = {
    "decide": _Question("Decide", "decide", ("d_prime", "criterion")),
    "find": _Question("Find", "find", ("tfp_1", "tfp_end")),
    "gaze": _Question(
        "Moves",
        "move its gaze",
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
    """For the groups that have a reference. A question that their trials cannot ask, or answer fairly, has no rows."""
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
            and not comparison.loser
            and any(comparison.differences[key].difference is not None for key in RULES[name])
        ]
        headings = [*map(heading, question.evidence), "trials", "episodes", "answer"]
        caption = "“a vs b” is the searcher and its reference, on shared trials."
        if name == "decide":
            caption += " Both are corrected as if they had the smaller side's number of episodes."
        if any(each.differences[key].interval for each in report.comparisons.values() for key in RULES[name]):
            caption += " Brackets hold the interval of the difference, corrected within the question."
        title = f"Does it {question.asks} like {reference_name(report)}?"
        tables.append(replace(table(question.table, title, caption, GROUP, headings, rows), ends_in_words=True))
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
