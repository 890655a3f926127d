"""What a report shows of this study, and in which order. The terminal, HTML and the Results screen all follow it."""

from collections.abc import Iterator
from typing import NamedTuple

from fovtui.analysis.results import Results
from fovtui.reporting.effects import contrasts_tables, learning_table, means_table, slopes_table
from fovtui.reporting.facts import blanks, facts
from fovtui.reporting.opening import opening
from fovtui.reporting.statements import Statement
from fovtui.reporting.tables import Table, answers_table, detail_tables, question_tables, reference_name
from fovtui.searchers.identity import PARTICIPANT_KINDS

_FEW_GROUPS = 6
_FEW_ROWS = 16


class Section(NamedTuple):
    title: str
    tables: list[Table]
    figures: list[str]  # names for `figures.catalog`. One that the data does not allow draws as None
    more_tables: list[Table]  # the long ones; with --all they are among `tables`


class Contents(NamedTuple):
    opening: list[Statement]
    facts: list[str]
    sections: list[Section]
    blanks: list[str]  # why some values are missing


def contents_of(report: Results) -> Contents:
    return Contents(opening(report), facts(report), sections(report), blanks(report))


def sections(report: Results) -> list[Section]:
    """The section that answers the study's question comes first, and its first figure is the report's."""
    found = []
    for title, tables, figures, more_tables, more_figures in _planned(report) if report.measured else ():
        if report.settings.all:
            tables, figures, more_tables = tables + more_tables, figures + more_figures, []
        tables, more_tables = ([table for table in each if table.rows] for each in (tables, more_tables))
        if tables or figures or more_tables:
            found.append(Section(title, tables, figures, more_tables))
    return found


def _planned(report: Results) -> Iterator[tuple[str, list[Table], list[str], list[Table], list[str]]]:
    """A title, the tables and figures of the short report, and those that --all adds."""
    rows, tables = report.rows, {table.name: table for table in detail_tables(report)}

    def those(*names: str) -> list[Table]:
        return [tables[name] for name in names]

    if compared := any(comparison.values["n_shared_present_trials"] for comparison in report.comparisons.values()):
        main, more = question_tables(report), those("Gaze δ", "Agreement")
        if len(report.comparisons) > _FEW_GROUPS:
            main, more = [answers_table(report)], main + more
        main += those("Mixed")
        yield f"Against {reference_name(report)}", main, ["summary"], more, ["density-vs-entropy"]
    if rows["slopes"]:
        yield "Slopes", [slopes_table(report)], ["slopes"], [], []
    if rows["contrasts"]:
        figures = ["effects"] if any(row["factor"] == "condition" for row in rows["contrasts"]) else []
        if any(row["factor"] != "condition" for row in rows["contrasts"]):
            figures.insert(0, "factors")
        more_figures = ["blur-ladder", "sharp-vs-geisler-perry"]
        title = "Conditions and factors" if report.settings.by else "Conditions"
        shown, *others = contrasts_tables(report)
        yield title, [shown], figures, [*others, means_table(report)], more_figures
    if rows["field"]:
        yield "The field's measures", those("Field", "MultiMatch", "Published"), [], [], []

    main, more = those("Outcomes"), those("Rates", "Counts", "Search", "Strata", "Tolerance", "One-shot")
    figures = ["tfp-curves"] if rows["tfp_curves"] else []
    few = len(report.measured) <= _FEW_ROWS
    asked = compared and any(each.differences["d_prime"].difference is not None for each in report.comparisons.values())
    (main if few and not asked else more).insert(0, tables["Decision"])
    if not compared:
        more.append(tables["Agreement"])
        if len(report.within) > 1:
            figures.insert(0, "summary")
    if not rows["contrasts"] and rows["means"]:
        timed = any(row["measure"] == "response_ms" for row in rows["means"])
        (main if timed and not compared else more).append(means_table(report))
    more_figures = ["detection", "strata", "temperature"]
    if not rows["contrasts"] and len(report.within) > 1:
        more_figures.append("effects")
    if not compared and "summary" not in figures:
        more_figures.insert(0, "summary")
    piloted = any(row["kind"] in PARTICIPANT_KINDS for row in rows["groups"])
    yield "Outcomes", main, figures, more if piloted else more + those("People"), more_figures

    if any(row["n_present"] for row in rows["groups"]):
        main, more = (those("Gaze"), those("PCA")) if few else ([], those("Gaze", "PCA"))
        yield "Gaze", main, ["scanpaths", "density-maps"], more, ["gaze-distributions", "directions", "turns", "pca"]
    main, more = [], [learning_table(report)]
    if piloted:
        (main if len(tables["People"].rows) <= _FEW_ROWS else more).insert(0, tables["People"])
    yield "Participants", main, ["learning"] if rows["learning"] else [], more, []
