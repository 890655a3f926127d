"""The words of one step on the whole screen, or the conversation that the model was given for it."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import ClassVar, NamedTuple

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.screen import Screen
from textual.widgets import Static

from fovtui.protocols.transcript import Passage, conversation_at, prompts_of, words_of
from fovtui.search.episode import Step
from fovtui.study.records import Record
from fovtui.text import count, printable
from fovtui.ui.widgets.chrome import KeyBar, TitleBar, plain
from fovtui.ui.widgets.saving import save_as
from fovtui.ui.widgets.transcript import LiveReply, step_line

_BLOCK = 2000  # characters laid out together, so that a growing reply is not laid out again from its start


class Reading(NamedTuple):
    """The episode as it is now."""

    record: Record
    reply: LiveReply | None  # to its last glimpse
    truth: bool


def _blocks(passages: Sequence[Passage]) -> Iterator[tuple[str, bool]]:
    """Pieces of text, and whether each is a heading."""
    for heading, text in passages:
        yield heading, True
        start = 0
        while (end := text.find("\n", start + _BLOCK)) >= 0:
            yield text[start:end], False
            start = end + 1
        yield text[start:], False


class ReaderScreen(Screen[int]):
    """Dismissed with the fixation that it showed last."""

    HELP = """\
All that the searcher wrote at one fixation. A reply in progress grows here too.

The **conversation** is all that the model was given at this fixation. Its earlier reasoning is left out of that, and so
are the glimpses beyond its memory.

| Key | Does |
|---|---|
| `↑` `↓` `pgup` `pgdn` `home` `end` | Scroll |
| `←` `→` | The fixation before or after |
| `tab` | Switch between the words and the conversation |
| `c` | Copy what you selected with the mouse, or else the whole page |
| `e` | Save the page as a text file |
"""
    CSS_PATH = "viewing.tcss"
    AUTO_FOCUS = "VerticalScroll"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("left", "walk(-1)", "walk", key_display="←→", tooltip="earlier fixation", priority=True),
        Binding("right", "walk(1)", "later fixation", show=False, priority=True),
        Binding("tab", "switch", "conversation or words", priority=True),
        Binding("c", "copy", "copy"),
        Binding("e", "export", "save"),
        Binding("escape,q,w", "leave", "back"),
    ]

    def __init__(self, read: Callable[[], Reading], fixation: int) -> None:
        super().__init__()
        self._read, self._conversation = read, False
        self.fixation = min(fixation, self._last(read()))
        self.walked = self._was_live = False
        self._titled: object = None
        self._passages: list[Passage] = []
        self._shown: list[tuple[Static, tuple[str, bool]]] = []
        self.bar, self._heading = TitleBar("words"), Static(classes="line")
        self._page, self._status = VerticalScroll(id="page"), Static(id="status", classes="muted")

    def compose(self) -> ComposeResult:
        yield from (self.bar, self._heading, self._page, self._status, KeyBar())

    def on_mount(self) -> None:
        self._update()
        self.set_interval(0.25, self._update)

    @staticmethod
    def _last(now: Reading) -> int:
        """The last fixation that has words, or is getting them."""
        episode = now.record.episode
        return len(episode.fixations) - 1 if now.reply else max(min(len(episode.steps), len(episode.fixations)) - 1, 0)

    def _update(self) -> None:
        now = record, reply, truth = self._read()
        steps, at_end = record.episode.steps, self._page.is_vertical_scroll_end
        if self._was_live and at_end:  # Someone who has scrolled back is left to read.
            self.fixation = self._last(now)
        self.fixation = min(self.fixation, len(record.episode.fixations) - 1)
        self._was_live = live = bool(reply) and self.fixation == len(steps)

        if self._conversation:
            passages = list(conversation_at(record, self.fixation))
        elif live and reply:
            passages = words_of(Step(None, reasoning=reply.reasoning, answer=reply.answer))
        else:
            passages = [passage for step in steps[self.fixation : self.fixation + 1] for passage in words_of(step)]
        heading = plain(f"{self.fixation:>2} {reply}") if live else step_line(record, self.fixation, truth=truth)
        if heading != self._heading.content:
            self._heading.update(heading, layout=False)
        if passages != self._passages or not self._shown:
            self._passages = passages
            self._lay_out(list(_blocks(passages)) or [("" if live else "Nothing was written here.", False)])
            if live and at_end and not self._conversation:
                self._page.scroll_end(animate=False)
        if self._titled != (title := (self._conversation, self.fixation, len(record.episode.fixations) - 1)):
            self._titled = title
            what = "the conversation, as the model gets it" if self._conversation else "what it wrote"
            self.bar.set(f"{record.trial.target} · {what}", f"fixation {self.fixation} of {title[2]}")

    def _lay_out(self, blocks: Sequence[tuple[str, bool]]) -> None:
        for widget, _ in self._shown[len(blocks) :]:
            widget.remove()
        del self._shown[len(blocks) :]
        for number, (text, is_heading) in enumerate(blocks):
            if number == len(self._shown):
                self._shown.append((Static(), ("", False)))
                self._page.mount(self._shown[number][0])
            widget, shown = self._shown[number]
            if shown != (text, is_heading):
                widget.update(plain(text))
                widget.set_class(is_heading, "heading")
                self._shown[number] = widget, (text, is_heading)

    def _turn_page(self) -> None:
        self._was_live = False
        self._status.update("")
        self.clear_selection()
        self._page.scroll_home(animate=False, immediate=True)
        self._update()

    def action_walk(self, by: int) -> None:
        self.walked = True
        self.fixation = min(max(self.fixation + by, 0), self._last(self._read()))
        self._turn_page()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "switch" or prompts_of(self._read().record) is not None

    def action_switch(self) -> None:
        self._conversation = not self._conversation
        self._turn_page()

    @property
    def _text(self) -> str:
        return printable("\n\n".join(f"[{heading}]\n{text}" for heading, text in self._passages))

    def action_copy(self) -> None:
        text = self.get_selected_text() or self._text
        self.app.copy_to_clipboard(text)
        self._status.update(
            f"Copied {count(len(text), 'character')}. If your terminal did not take them, e saves a file."
        )

    def action_export(self) -> None:
        text = self._text + "\n"

        def write(path: Path) -> None:
            path.write_text(text, encoding="utf-8")

        save_as(self, f"{'conversation' if self._conversation else 'words'}-{self.fixation}.txt", write)

    def action_leave(self) -> None:
        self.dismiss(self.fixation)
