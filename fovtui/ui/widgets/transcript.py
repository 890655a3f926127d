"""An episode in words: each step's directive, cost and distance from the target, and the end of what was said."""

import textwrap
import time
from collections import deque

from textual.containers import VerticalScroll
from textual.content import Content
from textual.widgets import Static

from fovtui.engines.base import Event
from fovtui.protocols.transcript import (
    brief,
    evidence_of,
    evidence_share,
    tokens_of,
    unread_replies,
    verdict,
    without_directive,
)
from fovtui.search.episode import Step
from fovtui.study.records import Record
from fovtui.text import count
from fovtui.ui.widgets.chrome import keys, plain

# Laying out text takes time from the model, so a reply in progress is cut to between one and two times this.
_LIVE_TAIL = 2000
_GAUGE_HALF = 6
_INDENT = "   "


def verdict_line(record: Record) -> Content:
    sign, style = {True: ("✓ ", "$success"), False: ("✗ ", "$error"), None: ("", "$warning")}[record.right]
    return plain(sign + verdict(record), style)


def _gauge(evidence: float, threshold: float) -> Content:
    """The fovea's evidence, with the threshold in the middle."""
    filled, color = (
        round(2 * _GAUGE_HALF * evidence_share(evidence, threshold)),
        "$success" if evidence > threshold else "$secondary",
    )
    bar = Content.assemble(("━" * filled, color), ("─" * (2 * _GAUGE_HALF - filled), "$text-disabled"))
    return Content.assemble(
        bar[:_GAUGE_HALF],
        "┃",
        bar[_GAUGE_HALF:],
        (f" {evidence:+5.1f}", color),
        (f" {'>' if evidence > threshold else '<'} {threshold:+.1f}  ", "$text-muted"),
    )


def _step_at(record: Record, fixation: int) -> Step | None:
    """Imported scanpaths have no steps."""
    return record.episode.steps[fixation] if fixation < len(record.episode.steps) else None


def _distances(record: Record, fixation: int) -> Content:
    """Of the gaze and then of the point that the step names, in green where they hit the target."""
    trial, step = record.trial, _step_at(record, fixation)
    points = [record.episode.fixations[fixation]]
    if step and step.directive and step.directive.point:
        points.append(step.directive.point)
    distances = [
        Content.styled(f"{trial.degrees_to_target(point):.1f}°", "$success" if trial.hit(point) else "")
        for point in points
    ]
    return Content.assemble(("  target ", "$text-muted"), Content(" → ").join(distances))


def step_line(record: Record, fixation: int, *, truth: bool) -> Content:
    """What was decided at a fixation, under its number. Only with `truth` does it say how far the target is."""
    if step := _step_at(record, fixation):
        what, cost = brief(step.directive), f" {step.seconds:4.1f}s"
        if tokens := tokens_of(step):
            cost += f"  {count(tokens, 'token'):>12}"
    else:
        what = "at     {:.2f}, {:.2f}".format(*record.episode.fixations[fixation].fractions)
        cost = "".join(f" {ms / 1000:4.1f}s" for ms in record.durations_ms[fixation : fixation + 1] if ms >= 0)
    line = Content.assemble((f"{fixation:>2} {what:<17}", "bold $accent"), (cost, "$text-muted"))
    return line + _distances(record, fixation) if truth and record.trial.boxes else line


def _ending(text: str, width: int, rows: int) -> tuple[list[str], bool]:
    """The last lines of a text as one paragraph, and whether that cuts it."""
    words = " ".join(text.split())
    lines = textwrap.wrap(words[-width * (rows + 1) :], width - 1)
    if len(lines) <= rows:
        return lines, False
    return ["…" + lines[-rows], *lines[len(lines) - rows + 1 :]], True


def _said(step: Step, width: int, rows: int) -> tuple[list[Content], bool]:
    """The answer first gets the rows that it needs, and the reasoning the rest. Also whether anything was cut."""
    parts = [
        # A reply that had no directive in it is still what the model said of its own accord.
        *(("first  ", raw, "$text-disabled") for raw in unread_replies(step)),
        ("thinks ", step.reasoning, "$text-muted"),
        ("", without_directive(step), ""),
    ]
    said: list[Content] = []
    cut = False
    for label, text, style in reversed([part for part in parts if part[1].strip()]):
        if len(said) >= rows:
            return said, True
        lines, shortened = _ending(text, width - len(label), rows - len(said))
        cut |= shortened
        labels = [label] + [" " * len(label)] * (len(lines) - 1)
        said[:0] = [
            Content.assemble((start, "$secondary"), plain(line, style))
            for start, line in zip(labels, lines, strict=True)
        ]
    return said, cut


class Transcript(VerticalScroll, can_focus=False):
    """The step in view gets as many words as the room holds, and each of the others one line of them."""

    def __init__(self, *, reader_key: str = "") -> None:
        self._live, self._ending = Static(classes="live"), Static()
        super().__init__(self._live, self._ending)
        self._live.display = self._ending.display = False
        self._reader_key = reader_key
        self._entries: list[tuple[Static, object]] = []
        self._record: Record | None = None
        self._current: int | None = None
        self._truth = False
        self.following = True

    def show(self, record: Record | None, current: int | None = None, *, truth: bool = False) -> None:
        """`current` is the fixation in view."""
        self._record, self._current, self._truth = record, current, truth
        self._fill()

    def on_resize(self) -> None:
        self._fill()

    def _fill(self) -> None:
        record, current, total = self._record, self._current, 0
        if record:
            episode = record.episode
            total = min(len(episode.steps), len(episode.fixations))
            if not total and episode.outcome:
                total = len(episode.fixations)
        # The status line may have no room for the reason.
        broke_off = bool(record and record.episode.reason and record.episode.outcome != "interrupted")
        self._ending.display = broke_off and current is not None
        if record and broke_off:
            self._ending.update(verdict_line(record))

        for widget, _ in self._entries[total:]:
            widget.remove()
        del self._entries[total:]
        self._entries += [(Static(), None) for _ in range(len(self._entries), total)]
        if new := [widget for widget, shown in self._entries if shown is None]:
            self.mount_all(new, before=self._live)
        in_view = None if current is None else min(current, total - 1)
        for number, (widget, shown) in enumerate(self._entries):
            assert record
            rows = max(self.size.height - 2, 2) if number == in_view else 1
            wanted = record.trial, record.episode.fixations[number], _step_at(record, number), rows
            if shown != (state := (wanted, self._truth, self.size.width, record.durations_ms[number : number + 1])):
                widget.update(self._entry(record, number, rows))
                self._entries[number] = widget, state
            widget.set_class(number == current, "current")

        self.following = current is not None and current >= total - 1
        if self.following:
            self.scroll_end(animate=False)
        elif self._entries:
            self.call_after_refresh(self.scroll_to_widget, self._entries[current or 0][0], top=True, animate=False)

    def _entry(self, record: Record, number: int, rows: int) -> Content:
        heading, step = step_line(record, number, truth=self._truth), _step_at(record, number)
        if not step:
            return heading
        gauge = _gauge(*evidence) if (evidence := evidence_of(step)) else Content()
        width = max(self.size.width - len(_INDENT) - gauge.cell_length - 3, 20)
        lines, cut = _said(step, width, rows)
        if gauge:
            lines = [gauge + (lines[0] if lines else ""), *lines[1:]]
        if step.needed_grammar:
            lines.append(Content.styled("asked again, with grammar", "$warning"))
        if cut and rows > 1 and self._reader_key:
            heading += "  " + keys(**{self._reader_key: "all"})
        return Content("\n").join([heading, *(_INDENT + line for line in lines)])

    def stream(self, reasoning: str | None = None, answer: str = "") -> None:
        """The reply so far, or with no arguments, nothing."""

        def tail(text: str) -> str:
            # Cut in strides, so that the lines do not shift with every word.
            start = max(len(text) // _LIVE_TAIL - 1, 0) * _LIVE_TAIL
            return "…" + text[start:] if start else text.lstrip()

        self._live.display = reasoning is not None
        parts = (
            [Content.assemble(("thinks ", "$secondary"), plain(tail(reasoning), "$text-muted"))] if reasoning else []
        )
        self._live.update(Content("\n").join([*parts, plain(tail(answer))] if answer else parts) + "▌")
        if self.following:
            self.scroll_end(animate=False)


class LiveReply:
    """The model's thread appends to `events`, and the screen catches up when it has time."""

    def __init__(self) -> None:
        self.events: deque[Event] = deque()
        self.restart()

    def restart(self) -> None:
        self.events.clear()
        self.events.append(Event("status", "working"))
        self.reasoning = self.answer = self._doing = ""
        self._pieces, self._since = 0, 0.0

    def catch_up(self) -> bool:
        """Whether anything is new."""
        news = bool(self.events)
        while self.events:
            event = self.events.popleft()
            if event.kind == "status":
                self._doing, self._pieces, self._since = event.text, 0, time.monotonic()
                # A second reply to the same glimpse starts on a line of its own.
                self.answer = self.answer and self.answer.rstrip("\n") + "\n"
                continue
            self._pieces += 1
            if event.kind == "reasoning":
                self.reasoning += event.text
            else:
                self.answer += event.text
        return news

    def __str__(self) -> str:
        seconds = time.monotonic() - self._since
        return self._doing + (f" · {self._pieces / seconds:.0f} tok/s" if self._pieces and seconds > 0.3 else "")
