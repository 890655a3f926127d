"""Pictures in a Textual app.

Textual sees a picture as a blank widget, and the pixels go straight to the terminal: one write when the picture
changes, a small patch when the aim moves, and nothing when text streams beside it. Only when Textual has written over
a picture is it sent again.
"""

from __future__ import annotations

import asyncio
import ctypes
import platform
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING

from textual import events
from textual.geometry import Region
from textual.widget import Widget

from fovtui.ui.graphics.private import HookedApp, get_time
from fovtui.ui.graphics.terminal import Terminal

if TYPE_CHECKING:
    from fovtui.search.marks import Mark
    from fovtui.ui.graphics.raster import Layers, Raster

_SYNC_START, _SYNC_END = "\x1b[?2026h", "\x1b[?2026l"
_M_ARENA_MAX = -8  # from glibc's malloc.h


def clock() -> float:
    """Monotonic seconds, as in the `time` of Textual's events."""
    return get_time()


def _share_one_heap() -> None:
    """glibc keeps what a thread frees for that thread. Pictures are made on many, so a long session would grow."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)


class PictureApp(HookedApp):
    def __init__(self, terminal: Terminal) -> None:
        _share_one_heap()
        self.terminal = terminal
        self.pictures: set[PictureView] = set()
        self._encoder = ThreadPoolExecutor(1, "pictures")
        super().__init__()

    def on_resize(self) -> None:
        if not self.is_headless:
            self.terminal = self.terminal.remeasured()

    async def encode(self, contents: Mapping[PictureView, Layers]) -> dict[PictureView, Raster]:
        """Get pictures ready without showing them. Those that are replaced while they wait are left out."""
        from fovtui.ui.graphics.raster import Raster  # NumPy and Pillow would delay the first screen

        jobs = [(picture, content, picture.content_region, picture.content) for picture, content in contents.items()]

        def work() -> dict[PictureView, Raster]:
            return {
                picture: Raster(content, room, self.terminal)
                for picture, content, room, then in jobs
                if room and picture.content is then
            }

        return await asyncio.get_running_loop().run_in_executor(self._encoder, work)

    async def show(
        self, contents: Mapping[PictureView, Layers], ready: Mapping[PictureView, Raster] | None = None
    ) -> float:
        """Draw pictures in one write. Returns when the terminal had taken it, by `clock`."""
        for picture, content in contents.items():
            picture.content, picture.overlay = content, ()
        rasters = ready or await self.encode(contents)
        self.send("".join(picture.take(raster) for picture, raster in rasters.items()))
        await self.writes_taken()
        return clock()

    def send(self, sequence: str) -> None:
        if sequence:
            # Three writes, so that `writes_taken` returns only once the pixels have been written.
            for part in _SYNC_START, sequence, _SYNC_END:
                self.write_to_terminal(part)

    def after_drawing(self, regions: list[Region]) -> None:
        """Restore the pictures that Textual has just blanked."""
        self.write_to_terminal("".join(picture.restore(regions) for picture in self.pictures))


class PictureView(Widget):
    ALLOW_SELECT = False
    app: PictureApp

    def __init__(self, id: str | None = None) -> None:
        super().__init__(id=id)
        self.content: Layers | None = None
        self.overlay: Sequence[Mark] = ()
        self.raster: Raster | None = None
        self._drawn: Raster | None = None
        self._refitting = False

    def render(self) -> str:
        return ""

    def on_mount(self) -> None:
        self.app.pictures.add(self)

    def on_unmount(self) -> None:
        self.app.pictures.discard(self)
        self.app.send(self._undraw())

    def on_resize(self, event: events.Resize) -> None:
        self._refit()

    def clear(self) -> None:
        self.content = self.raster = None
        self.app.send(self._undraw())
        self.refresh()

    def mark(self, marks: Sequence[Mark]) -> None:
        """Show marks over the picture, in place of the last ones, without sending it again."""
        self.overlay = marks
        if self._drawn:
            self.app.send(self._drawn.patch(marks))

    def take(self, raster: Raster) -> str:
        """Make this the picture's raster, unless it is out of date, and return what draws it."""
        if raster.content is not self.content or not self.is_attached:
            return ""
        self.raster = raster
        if self._drawn and self._drawn.region != raster.region and not self.app.is_headless:
            self.refresh()  # Textual blanks what the old one covered, and then restores the new one.
            return ""
        return self._draw()

    def restore(self, written: Sequence[Region]) -> str:
        if self._drawn and self._drawn is self.raster and self._fits():
            return self._draw() if any(self._drawn.region.overlaps(region) for region in written) else ""
        return self._draw()

    def _fits(self) -> bool:
        raster = self.raster
        return bool(
            raster
            and self.is_attached
            and self.screen.is_active
            and (raster.room, raster.terminal) == (self.content_region, self.app.terminal)
        )

    def _draw(self) -> str:
        if not (self.raster and self._fits()):
            self._refit()
            return self._undraw()
        removal = self._undraw() if self._drawn is not self.raster else ""
        self._drawn = self.raster
        return self.raster.sequence() + (self.raster.patch(self.overlay) if self.overlay else "") + removal

    def _undraw(self) -> str:
        drawn, self._drawn = self._drawn, None
        return drawn.removal if drawn else ""

    def _refit(self) -> None:
        def wanted() -> bool:
            return bool(self.is_attached and self.screen.is_active and self.content_region and not self._fits())

        async def refit() -> None:
            while self.content and wanted():
                for raster in (await self.app.encode({self: self.content})).values():
                    self.app.send(self.take(raster))
            self._refitting = False

        if self.content and not self._refitting and wanted():
            self._refitting = True
            self.run_worker(refit())
