"""The report as plain text, laid out for a width."""

import textwrap
from collections.abc import Iterator, Sequence
from itertools import chain

from rich.cells import cell_len
from rich.text import Text

from fovtui.analysis.results import Results
from fovtui.reporting.contents import contents_of
from fovtui.reporting.numbers import TIE, Cell
from fovtui.reporting.tables import Table
from fovtui.text import listed, one_line

_PROSE_WIDTH = 120


# The styles that lines are marked with. The Results screen gives them its own colours.
STYLES = {"heading": "cyan", "notable": "yellow", "differs": "yellow", "alike": "green", "unclear": "none"}


def wrapped(text: str, width: int, indent: str = "") -> list[str]:
    # textwrap counts characters, and some are two cells wide.
    room = max(width - (cell_len(text) - len(text)), width // 2)
    return [
        line.replace(TIE, " ") for line in textwrap.wrap(text, room, subsequent_indent=indent, break_on_hyphens=False)
    ]


def render_text(report: Results, width: int = 10_000) -> Text:
    """With the default width, a row of a table is one line."""

    def prose(text: str, style: str = "", indent: str = "") -> list[Text]:
        return [Text(line, style) for line in wrapped(text, min(width, _PROSE_WIDTH), indent)]

    shown = contents_of(report)
    lines = []
    for statement in shown.opening:
        lines += prose(statement.sentence, "bold", "  ")
        lines += [line for caveat in statement.caveats for line in prose(f"  {caveat}", "yellow", "    ")]
    if shown.facts:
        lines += [Text(), *prose(" ".join(shown.facts), "dim")]
    for table in (table for section in shown.sections for table in section.tables):
        lines += [Text(), *prose(table.title, "bold"), *prose(table.caption, "dim"), *table_lines(table, width)]
    if report.settings.all and shown.blanks:
        lines += [Text(), Text("Why some values are missing", "bold")]
        lines += [line for reason in shown.blanks for line in prose(reason, indent="  ")]
    if hints := " ".join(_hints(report)):
        lines += [Text(), *prose(one_line(hints), "dim")]
    return Text("\n").join(lines)


def _hints(report: Results) -> Iterator[str]:
    settings = report.settings
    if report.measured and not settings.all:
        yield "--all adds the long tables, and -o report.html the figures and methods."
    if unused := [name for name, levels in report.levels.items() if name not in settings.by and len(levels) > 1]:
        yield f"--by can add the contrasts of {listed(unused)}."
    if not report.references and not settings.reference and len(report.within) > 1:
        yield "--reference compares the searchers with one of them."


def stacked(heading: str) -> list[str]:
    """A heading on two lines, as narrow as it can be.

    >>> stacked("centre bias (°)"), stacked("d′")
    (['centre', 'bias (°)'], ['', 'd′'])
    """
    words = heading.split()
    splits = ([" ".join(words[:at]), " ".join(words[at:])] for at in range(len(words)))
    return min(splits, key=lambda lines: max(map(len, lines))) if len(heading) > 7 else ["", heading]


def _beside(rows: Sequence[Sequence[Cell]]) -> list[list[list[str]]]:
    """One line for each row. A column's intervals are padded to one width, so that its values line up."""
    widths = [max(len(cell.aside) for cell in column) for column in zip(*rows, strict=True)]
    return [[[cell.value + cell.aside.ljust(room) for cell, room in zip(row, widths, strict=True)]] for row in rows]


def _beneath(rows: Sequence[Sequence[Cell]]) -> list[list[list[str]]]:
    """Two lines for each row: the values, and their intervals."""
    return [[[cell.value for cell in row], [cell.aside.strip() for cell in row]] for row in rows]


def table_lines(table: Table, width: int) -> Iterator[Text]:
    """As room gets short, words and then intervals go under their row, searchers become subheadings, and columns go
    on in a new block."""
    head = [list(line) for line in zip(*map(stacked, (*table.row_names, *table.headings)), strict=True) if any(line)]
    naming, values = list(range(len(table.row_names))), list(range(len(table.row_names), len(head[0])))

    cells = table.rows
    if table.ends_in_words:
        cells = [[*row, Cell(": ".join(filter(None, last[:2])), style=last.style)] for *row, last in cells]

    def fits(columns: Sequence[int], gap: int) -> bool:
        return sum(widths[column] + gap for column in columns) - gap <= width

    for arrange in (_beside, _beneath):
        rows = arrange(cells)
        widths = [max(map(cell_len, column)) for column in zip(*head, *chain(*rows), strict=True)]
        if fits(naming + values[: len(values) - table.ends_in_words], 2):
            break

    def line(row: Sequence[str], columns: Sequence[int], styled: Sequence[Cell] = ()) -> Text:
        parts = []
        for at in columns:
            padding, text = " " * (widths[at] - cell_len(row[at])), (row[at], styled[at].style if styled else "")
            to_the_left = at in naming or (table.ends_in_words and at == len(row) - 1)
            parts.append(Text.assemble(text, padding) if to_the_left else Text.assemble(padding, text))
        joined = Text(" " * gap).join(parts)
        joined.rstrip()
        return joined

    if words_below := table.ends_in_words and not fits(naming + values, 2):
        values.pop()
    if subheadings := len(naming) > 1 and not fits(naming + values, 2):
        naming.pop(0)
    gap = 1 if fits(naming + values, 1) and not fits(naming + values, 2) else 2
    blocks = [list(naming)]
    for column in values:
        if not fits([*blocks[-1], column], gap) and blocks[-1] != naming:
            blocks.append(list(naming))
        blocks[-1].append(column)

    for columns in blocks:
        yield from (Text(text.plain, "heading") for row in head if (text := line(row, columns)))
        for previous, own, (row, *intervals) in zip([[Cell("")], *cells], cells, rows, strict=False):
            if subheadings and own[0] != previous[0]:
                yield Text(f"{row[0]}:", "italic")
            yield line(row, columns, own)
            yield from (Text(text.plain, "dim") for bounds in intervals if (text := line(bounds, columns)))
            if words_below and columns is blocks[-1]:
                words = textwrap.wrap(row[-1], width, initial_indent="  → ", subsequent_indent="    ")
                yield from (Text(part, own[-1].style) for part in words)
