"""What commands show. Standard output is kept for data; messages and the progress of long jobs go to standard error."""

import sys
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Self

import typer

from fovtui.errors import InputError
from fovtui.jobs import Progress
from fovtui.text import duration, printable, with_flags

# Redrawing takes a core from the model.
_SECONDS_BETWEEN_BARS, _SECONDS_BETWEEN_LINES = 0.5, 10


def say(message: str) -> None:
    print(printable(with_flags(message)), file=sys.stderr, flush=True)


def print_table(rows: Sequence[Sequence[str]], right: Sequence[int] = ()) -> None:
    """Print rows in columns, of which those numbered in `right` are aligned right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = [cell.rjust(widths[at]) if at in right else cell.ljust(widths[at]) for at, cell in enumerate(row)]
        print(printable("  ".join(cells).rstrip()))


def confirm(what: str, yes: bool) -> None:
    """Before something that cannot be undone."""
    if not yes and not sys.stdin.isatty():
        raise InputError(f"This would {what}, and cannot be undone. Pass --yes to go ahead.")
    if not yes:
        typer.confirm(printable(f"Really {what}? This cannot be undone."), abort=True, err=True)


class StatusLine:
    """One line that is redrawn on a terminal, and otherwise a plain line now and then.

    Any thread may `show`. It is drawn by its own clock, since one reply can take minutes.
    """

    def __init__(self) -> None:
        self.on_terminal = sys.stderr.isatty()
        self._shown: tuple[str, int, int | None] = ("", 0, None)
        self._over = threading.Event()
        self._drawing: threading.Thread | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.clear()

    def show(self, text: str, done: int = 0, total: int | None = None) -> None:
        self._shown = text, done, total
        if not self._drawing:
            self._over.clear()
            self._drawing = threading.Thread(target=self._bars if self.on_terminal else self._lines, daemon=True)
            self._drawing.start()

    def clear(self) -> None:
        """Make way for other output, until the next `show`."""
        if self._drawing:
            self._over.set()
            self._drawing.join()
            self._drawing = None

    def _lines(self) -> None:
        while not self._over.wait(_SECONDS_BETWEEN_LINES):
            say(self._shown[0])

    def _bars(self) -> None:
        from rich import progress
        from rich.console import Console
        from rich.table import Column

        words = progress.TextColumn("{task.description}", markup=False, table_column=Column(ratio=1))
        columns = *([progress.BarColumn(16)] if self._shown[2] else []), progress.TimeElapsedColumn(), words
        with progress.Progress(
            *columns,
            console=Console(stderr=True),
            transient=True,
            auto_refresh=False,
            expand=True,
            redirect_stdout=False,
        ) as bars:
            bar = bars.add_task("", visible=False)
            while True:
                text, done, total = self._shown
                text = printable(with_flags(text))
                bars.update(bar, description=text, completed=done, total=total, visible=True, refresh=True)
                if self._over.wait(_SECONDS_BETWEEN_BARS):
                    return


@contextmanager
def progress_display(*, in_bytes: bool = True) -> Iterator[Progress]:
    """Gives `progress(label, done, total)`. Nothing is shown unless it is called; a new label starts a new job."""
    starts: dict[str, tuple[float, int]] = {}

    def progress(label: str, done: int, total: int | None) -> None:
        amounts = [f"{n / 1e6:,.1f}" if in_bytes else f"{n:,}" for n in (done, total) if n is not None]
        text = f"{label}: {' of '.join(amounts)}{' MB' if in_bytes else ''}"
        if label not in starts:
            starts[label] = time.monotonic(), done
            line.clear()
            if not line.on_terminal:
                say(text)
        start, first = starts[label]
        if total and first < done < total:
            text += f", about {duration((time.monotonic() - start) / (done - first) * (total - done))} left"
        if done == total:
            line.clear()
        else:
            line.show(text, done, total)

    with StatusLine() as line:
        yield progress
