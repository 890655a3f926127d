"""Gives the logits that follow a conversation, evaluating as little of it as the caches allow."""

from collections.abc import Mapping, Sequence
from contextlib import suppress

import numpy as np
from cachetools import LRUCache
from numpy.typing import NDArray

from fovtui.engines.local.sizing import Budgets
from fovtui.engines.local.worker.batches import Batch
from fovtui.engines.local.worker.context import Context, Input, Logits, PictureReader
from fovtui.engines.local.worker.job import Job

Path = Sequence[Batch]  # the empty conversation, then its batches
_Keys = tuple[bytes, ...]

_SPOILED = b"spoiled"  # the key of what an interrupted batch leaves behind
_BATCHES_KEPT = 24  # of a reply; replies that have agreed for longer are rare, and would push the rest out


class Evaluator:
    def __init__(self, context: Context, budgets: Budgets) -> None:
        self._context = context
        self._held = [[Batch()] for _ in range(context.lanes)]  # what each lane remembers
        self._logits: LRUCache[bytes, Logits] = LRUCache(budgets.logits, lambda logits: logits.nbytes)
        # A recurrent state cannot be shortened, so it is saved after each batch of a prompt.
        self._checkpoints: LRUCache[bytes, NDArray[np.uint8]] = LRUCache(budgets.states, len)
        # Conversations that were left for another. A saved sliding window lacks its past and comes back in other
        # cells, which changes the rounding, so such models keep none. Several lanes borrow from each other instead.
        saves = not context.windowed and context.lanes == 1
        self._branches: LRUCache[_Keys, NDArray[np.uint8]] = LRUCache(budgets.states if saves else 0, len)

    def logits(self, path: Path, job: Job, lane: int = 0) -> Logits:
        if (known := self._logits.get(path[-1].key)) is not None:
            return known
        if self._held[lane][-1].key != path[-2].key:
            with job.doing("prefill"):
                self._return_to(lane, path[:-1])
        self._make_room(path[-1].tokens - self._held[lane][-1].tokens)
        for batch in path[len(self._held[lane]) :]:
            with job.doing("generate" if batch.generated else "prefill"):
                self._extend(lane, batch, job)
        return self._remember(path, self._context.logits())

    def adds_one_token(self, path: Path, lane: int) -> bool:
        """Whether `logits_together` can take it."""
        last = path[-1]
        follows = self._context.lanes > 1 and self._held[lane][-1].key == path[-2].key
        return follows and last.generated and len(last.content) == 1 and last.key not in self._logits

    def logits_together(self, paths: Mapping[int, Path]) -> list[Logits]:
        """For paths by lane, in one batch."""
        self._make_room(len(paths))
        entries = []
        for lane, path in paths.items():
            (token,) = path[-1].content
            assert isinstance(token, int)
            entries.append(Input(lane, token, (path[-2].position,)))
            self._held[lane].append(_spoiled(path[-1]))
        rows = self._context.evaluate_together(entries)
        for (lane, path), logits in zip(paths.items(), rows, strict=True):
            self._held[lane][-1] = path[-1]
            self._remember(path, logits)
        return rows

    def read_picture(self, path: Path, job: Job, read: PictureReader) -> None:
        """Evaluates a conversation afresh in the first lane, as far as its picture, and hands over the logits there."""
        self._clear(0)
        self._make_room(path[-1].tokens)
        with job.doing("prefill"):
            for batch in path[1:]:
                self._extend(0, batch, job, read)
                if batch.tiles:
                    return

    def _remember(self, path: Path, logits: Logits) -> Logits:
        if not path[max(0, len(path) - 1 - _BATCHES_KEPT)].generated:
            with suppress(ValueError):  # larger than the cache
                self._logits[path[-1].key] = logits
        return logits

    def _make_room(self, tokens: int) -> None:
        if not self._context.make_room(sum(held[-1].tokens for held in self._held), tokens):
            self._held = [[Batch()] for _ in self._held]

    def _clear(self, lane: int) -> None:
        self._context.clear(lane)
        self._held[lane] = [Batch()]

    def _extend(self, lane: int, batch: Batch, job: Job, read: PictureReader | None = None) -> None:
        job.check()
        held = self._held[lane]
        previous = held[-1]
        held.append(_spoiled(batch))
        self._context.evaluate(lane, previous, batch, job, read)
        held[-1] = batch
        if batch.generated:
            return
        job.tokens_evaluated += batch.tokens - previous.tokens
        if self._context.recurrent and self._checkpoints.get(batch.key) is None:
            with suppress(ValueError):
                self._checkpoints[batch.key] = self._context.save(lane, partial=True)

    def _return_to(self, lane: int, path: Path) -> None:
        """Leaves the lane holding the longest start of the path that it, another lane or a saved branch has."""
        context, lanes = self._context, [_keys(held) for held in self._held]
        source = max([lanes[lane], *lanes, *self._branches], key=lambda keys: self._reach(keys, path))
        depth, state = self._reach(source, path), self._branches.get(source)
        self._set_aside(lane, path)
        intact = depth > 1
        if intact and source != lanes[lane]:
            context.clear(lane)
            if state is None:
                context.share(lanes.index(source), lane)
            else:
                intact = context.restore(lane, state, partial=False)
        if intact and depth < len(source):
            # In this order, and both: anything else decodes without an error and is wrong.
            if (checkpoint := self._checkpoints.get(path[depth - 1].key)) is not None:
                intact = context.restore(lane, checkpoint, partial=True)
            intact = intact and context.shorten(lane, path[depth - 1].position)
        self._held[lane] = list(path[:depth])
        if not intact:
            self._clear(lane)

    def _reach(self, keys: _Keys, path: Path) -> int:
        """How many batches of the path can be had from a lane that holds these."""
        depth = _shared(keys, path)
        if self._context.recurrent and depth < len(keys):
            while depth > 1 and keys[depth - 1] not in self._checkpoints:
                depth -= 1
        return depth

    def _set_aside(self, lane: int, path: Path) -> None:
        """Saves the lane's conversation, if the path leaves a picture of it behind."""
        held = self._held[lane]
        keys = _keys(held)
        if keys[-1] == _SPOILED or not any(batch.tiles for batch in held[_shared(keys, path) :]):
            return
        prompt = [batch for batch in held if not batch.generated]
        if any(_shared(branch, prompt) == len(prompt) for branch in self._branches):
            return
        if self._context.state_size(lane, partial=False) <= self._branches.maxsize:
            self._branches[keys] = self._context.save(lane, partial=False)


def _spoiled(batch: Batch) -> Batch:
    return Batch(_SPOILED, tokens=batch.tokens, generated=True)


def _keys(path: Path) -> _Keys:
    return tuple(batch.key for batch in path)


def _shared(keys: _Keys, path: Path) -> int:
    # A key stands for all before it, so the last that agrees settles it.
    return next(depth for depth in range(min(len(keys), len(path)), 0, -1) if keys[depth - 1] == path[depth - 1].key)
