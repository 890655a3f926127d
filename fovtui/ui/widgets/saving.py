"""Saving a picture from a screen."""

import asyncio
from collections.abc import Callable
from pathlib import Path
from typing import Any

from textual.screen import Screen
from textual.widgets import Static

from fovtui.errors import FovtuiError
from fovtui.files import user_path
from fovtui.formats.outputs import output
from fovtui.ui.widgets.chrome import Ask, Dialog, plain


def save_as(screen: Screen[Any], suggestion: str, write: Callable[[Path], None]) -> None:
    def save(path: Path) -> None:
        with output(path) as draft:
            write(draft)

    async def ask() -> None:
        app = screen.app
        if not (name := await app.push_screen_wait(Ask("Save as", f"In {Path.cwd()}, or give a path.", suggestion))):
            return
        path = user_path(name)
        # The name must say what the file is, and a slip must not replace some other kind of file.
        if path.suffix.lower() != (suffix := Path(suggestion).suffix):
            path = path / suggestion if path.is_dir() else Path(f"{path}{suffix}")
        if not path.exists() or await app.push_screen_wait(Dialog("Replace?", f"{path} exists.", confirm="replace")):
            news = Static(plain(f"Saving {path}…"))
            await app.push_screen(dialog := Dialog("Export", news))
            try:
                await asyncio.to_thread(save, path)
            except (FovtuiError, OSError):
                if dialog.is_active:
                    dialog.dismiss()
                raise
            news.update(plain(f"Saved {path.resolve()}"))

    # The app's worker, so that a failure is told even after the screen was left.
    screen.app.run_worker(ask())
