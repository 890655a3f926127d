"""A figure of the report between its title and its caption, drawn to fill its room."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from io import BytesIO
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from PIL import Image
from textual import events, work
from textual.containers import Vertical
from textual.message import Message
from textual.reactive import var
from textual.widgets import Static

from fovtui.analysis.results import Results
from fovtui.search.frame import Box
from fovtui.ui.graphics.picture import PictureView
from fovtui.ui.graphics.raster import Layers
from fovtui.ui.widgets.chrome import plain

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# One thread, so that a figure which is no longer wanted is dropped from the queue. matplotlib is imported there.
_DRAWING = ThreadPoolExecutor(1, "figures")
T = TypeVar("T")


class Wanted(NamedTuple):
    title: str
    caption: str
    draw: "Callable[[], Figure | None]"


def from_catalog(report: Results, name: str) -> Wanted:
    from fovtui.reporting.figures.catalog import FIGURES

    drawing = FIGURES[name]
    return Wanted(drawing.title, drawing.caption_for(report), partial(drawing.draw, report))


async def off_loop(function: Callable[..., T], *arguments: object) -> T:
    return await asyncio.wrap_future(_DRAWING.submit(function, *arguments))


def is_drawable(report: Results, name: str) -> bool:
    from fovtui.reporting.figures.catalog import can_draw

    return can_draw(report, name)


class Canvas(PictureView):
    """A figure of exactly its size, or else a message."""

    class Blank(Message):
        """The data does not allow the figure."""

    def __init__(self) -> None:
        super().__init__()
        self._message = ""
        self._wanted: Wanted | None = None
        self._begun: object = None

    def render(self) -> str:
        return "" if self.content else self._message

    def say(self, message: str) -> None:
        self._message, self._wanted, self._begun = message, None, None
        self.workers.cancel_group(self, "drawing")
        self.clear()

    def draw(self, wanted: Wanted) -> None:
        self._wanted = wanted
        self.call_after_refresh(self._fit)  # its caption may change its size

    def on_resize(self, event: events.Resize) -> None:
        self._fit()

    def _fit(self) -> None:
        cell_width, cell_height = self.app.terminal.cell
        size = self.size.width * cell_width, self.size.height * cell_height
        if self._wanted and all(size) and self._begun != (self._wanted, size):
            self._begun = self._wanted, size
            self._paint(self._wanted, size)

    @work(group="drawing", exclusive=True)
    async def _paint(self, wanted: Wanted, size: tuple[int, int]) -> None:
        background, line_px = self.app.theme_variables["background"], self.app.terminal.cell[1]
        if image := await off_loop(_picture, wanted, size, background, line_px):
            await self.app.show({self: Layers(lambda: image, window=Box(0, 0, *size))})
        else:
            self.post_message(self.Blank())
            self.say("These groups have nothing for this figure.")


class FigureView(Vertical):
    place = var("", init=False)  # among other figures; it stands beside the title

    def __init__(self) -> None:
        self.canvas, self._caption = Canvas(), Static(classes="muted")
        self._title = ""
        super().__init__(self.canvas, self._caption)

    def watch_place(self) -> None:
        self.border_title = plain(f" {self._title}{self.place} " if self._title else "")

    @work(group="finding", exclusive=True)
    async def show(self, find: Callable[[], Wanted]) -> None:
        """`find` is called off the event loop."""
        self.canvas.say("Drawing…")
        wanted = await off_loop(find)
        self._title = wanted.title
        self.watch_place()
        self._caption.update(plain(wanted.caption))
        self.canvas.draw(wanted)


def _picture(wanted: Wanted, size: tuple[int, int], background: str, line_px: int) -> Image.Image | None:
    from fovtui.reporting.figures.catalog import draw_png

    png = draw_png(wanted.draw, size, background, line_px)
    return Image.open(BytesIO(png)).convert("RGB") if png else None
