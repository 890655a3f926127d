"""llama.cpp's context: evaluates batches, and saves, restores and shortens what it remembers of them.

It holds one conversation in each lane, in cells that all lanes draw from. It starts small, and grows as they fill it.
Attention adds up a lane's cells in the order in which they lie, so they must lie in the order of its tokens.
With several lanes, a freed cell is therefore not used again until the context is rebuilt.
"""

import ctypes
import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fovtui.engines.base import EngineFault
from fovtui.engines.local.worker import native
from fovtui.engines.local.worker.batches import BATCH, Batch
from fovtui.engines.local.worker.job import Job
from fovtui.engines.local.worker.native import llama
from fovtui.engines.local.worker.vision import Tile, Vision

_BYTES, _FLOATS = ctypes.POINTER(ctypes.c_uint8), ctypes.POINTER(ctypes.c_float)
_BRIEF = 8  # tokens; watching so short a batch for cancellation would cost more than waiting for it
_LOGITS_AT_ONCE = 128  # rows, each as long as the vocabulary

Logits = NDArray[np.float32]
PictureReader = Callable[[Logits], None]  # given the logits at some image tokens, valid during the call


class Input(NamedTuple):
    lane: int
    item: int | NDArray[np.float32]  # a token or an embedding
    position: tuple[int, ...]


@dataclass(frozen=True)
class Extent:
    first: int  # cells at the start
    tokens: int  # the most in one lane
    largest_tile: int
    lanes: int = 1


class Context:
    def __init__(self, model: Any, vision: Vision, extent: Extent, threads: int, on_gpu: bool) -> None:
        self._model, self._vision, self._extent, self._job = model, vision, extent, Job(0)
        self.lanes = extent.lanes
        self.recurrent: bool = llama.llama_model_is_recurrent(model) or llama.llama_model_is_hybrid(model)
        self.windowed: bool = llama.llama_model_n_swa(model) > 0
        parameters = self.parameters = llama.llama_context_default_params()
        self._freed = self.lanes  # a further sequence, which keeps the freed cells from being used
        parameters.n_seq_max = 1 if self.lanes == 1 else self.lanes + 1
        # Also for one lane: without it, a lone token's attention is added up in another order than in company.
        parameters.kv_unified = not (on_gpu or self.windowed)
        # An image that attends to all of itself cannot be split.
        parameters.n_batch = parameters.n_ubatch = max(BATCH, extent.largest_tile if vision.non_causal else 0)
        parameters.n_threads = parameters.n_threads_batch = threads
        parameters.flash_attn_type = llama.LLAMA_FLASH_ATTN_TYPE_AUTO
        parameters.offload_kqv = parameters.op_offload = on_gpu
        parameters.swa_full = True  # going back needs what has left the sliding window
        parameters.no_perf = True
        self._vocabulary_size = llama.llama_vocab_n_tokens(llama.llama_model_get_vocab(model))
        self._abort = llama.ggml_abort_callback(lambda _: self._job.cancelled)
        self._used = 0  # no cell beyond these is taken
        self._open(parameters.n_batch)

    @property
    def cells(self) -> int:
        return int(self.parameters.n_ctx)

    def make_room(self, held: int, more: int) -> bool:
        """For more tokens, beside those that all lanes hold. False if those were lost for it."""
        intact = True
        if self.lanes == 1:
            self._used = held
        if self._used + more > self.cells:
            intact, self._used = self._rebuild(held + more), held
        self._used += more
        return intact

    def evaluate(self, lane: int, previous: Batch, batch: Batch, job: Job, read: PictureReader | None = None) -> None:
        entries, size = list(self._entries(lane, batch, previous.position, job)), llama.llama_n_ubatch(self.handle)
        whole = bool(batch.tiles) and self._vision.non_causal
        if whole and len(entries) > size:
            raise EngineFault(f"The picture takes {len(entries)} tokens, more than the {size} of the glimpse size set.")
        if read and not whole:
            size = _LOGITS_AT_ONCE
        for start in range(0, len(entries), size):
            part = entries[start : start + size]
            scored = [at for at, entry in enumerate(part) if read and isinstance(entry.item, np.ndarray)]
            self._decode(part, [*scored, len(part) - 1] if batch.scored else scored, job, causal=not whole)
            if read and scored:
                first = llama.llama_get_logits_ith(self.handle, scored[0])
                read(np.ctypeslib.as_array(first, (len(scored), self._vocabulary_size)))

    def evaluate_together(self, entries: Sequence[Input]) -> list[Logits]:
        """One token for each of some lanes, and the logits that follow each."""
        self._decode(entries, range(len(entries)), Job(0), causal=True)
        return [self.logits(row) for row in range(len(entries))]

    def logits(self, row: int = -1) -> Logits:
        return np.ctypeslib.as_array(llama.llama_get_logits_ith(self.handle, row), (self._vocabulary_size,)).copy()

    def state_size(self, lane: int, *, partial: bool) -> int:
        return int(llama.llama_state_seq_get_size_ext(self.handle, lane, _flags(partial)))

    def save(self, lane: int, *, partial: bool) -> NDArray[np.uint8]:
        """All that the lane remembers, or only the recurrent part, which cannot be shortened."""
        state = np.empty(self.state_size(lane, partial=partial), np.uint8)
        llama.llama_state_seq_get_data_ext(self.handle, state.ctypes.data_as(_BYTES), state.size, lane, _flags(partial))
        return state

    def restore(self, lane: int, state: NDArray[np.uint8], *, partial: bool) -> bool:
        data = state.ctypes.data_as(_BYTES)
        return bool(llama.llama_state_seq_set_data_ext(self.handle, data, state.size, lane, _flags(partial)))

    def share(self, source: int, lane: int) -> None:
        """Gives an empty lane the conversation of another, in the same cells."""
        llama.llama_memory_seq_cp(self._memory, source, lane, -1, -1)

    def shorten(self, lane: int, position: int) -> bool:
        if self.lanes > 1:
            llama.llama_memory_seq_cp(self._memory, lane, self._freed, position, -1)
        return bool(llama.llama_memory_seq_rm(self._memory, lane, position, -1))

    def clear(self, lane: int = 0) -> None:
        if self.lanes > 1:
            self.shorten(lane, -1)
        else:
            llama.llama_memory_clear(self._memory, False)

    def close(self) -> None:
        llama.llama_batch_ext_free(self._batch)
        llama.llama_free(self.handle)

    def _open(self, cells: int) -> None:
        extent = self._extent
        # A batch attends to a multiple of 256 cells, so a size between those would change the rounding.
        cells = min(max(cells, extent.first), extent.lanes * extent.tokens)
        self.parameters.n_ctx = cells + -cells % 256
        self.handle = llama.llama_init_from_model(self._model, self.parameters)
        if not self.handle:
            raise MemoryError(f"no room for a context of {cells:,} tokens: {native.complaint()}")
        self._memory = llama.llama_get_memory(self.handle)
        self._batch = llama.llama_batch_ext_init(self.handle)

    def _rebuild(self, tokens: int) -> bool:
        """Moves to a context with room to spare for these tokens, keeping the order of the cells but no freed ones."""
        if self.windowed:
            # After a restore, llama.cpp would write over the cells that have left the window.
            self.close()
            self._open(2 * tokens)
            return False
        if self.lanes > 1:
            llama.llama_memory_seq_rm(self._memory, self._freed, -1, -1)
        state = _scratch(llama.llama_state_get_size(self.handle))
        llama.llama_state_get_data(self.handle, state.ctypes.data_as(_BYTES), state.size)
        self.close()
        self._open(tokens * 3 // 2)
        if not llama.llama_state_set_data(self.handle, state.ctypes.data_as(_BYTES), state.size):
            raise MemoryError(f"the context could not be moved to a larger one: {native.complaint()}")
        return True

    def _entries(self, lane: int, batch: Batch, position: int, job: Job) -> Iterator[Input]:
        for item in batch.content:
            if isinstance(item, Tile):
                rows = zip(self._vision.embedding(item, job), self._vision.positions(item, position), strict=True)
                yield from (Input(lane, embedding, place) for embedding, place in rows)
                position += item.positions
            else:
                yield Input(lane, item, (position,))
                position += 1

    def _decode(self, entries: Sequence[Input], scored: Sequence[int], job: Job, *, causal: bool) -> None:
        self._job = job
        watch = self._abort if len(entries) > _BRIEF else llama.ggml_abort_callback()
        llama.llama_set_abort_callback(self.handle, watch, None)
        llama.llama_set_causal_attn(self.handle, causal)
        llama.llama_batch_ext_clear(self._batch)
        for at, (lane, item, position) in enumerate(entries):
            if isinstance(item, np.ndarray):
                embedding = llama.llama_embd(item.ctypes.data_as(_FLOATS), 1, item.size)
                llama.llama_batch_ext_add_embd(self._batch, lane, embedding)
            else:
                llama.llama_batch_ext_add_token(self._batch, lane, item)
            llama.llama_batch_ext_set_pos(self._batch, at, (llama.llama_pos * 4)(*position))
        for at in scored:
            llama.llama_batch_ext_set_output_logits(self._batch, at, True)
        if llama.llama_process(self.handle, llama.LLAMA_PROCESS_TYPE_DECODE, self._batch):
            reason = native.complaint()
            job.check()
            raise EngineFault(f"llama.cpp could not evaluate the conversation: {reason}")


def _flags(partial: bool) -> int:
    return int(llama.LLAMA_STATE_SEQ_FLAGS_PARTIAL_ONLY) if partial else 0


def _scratch(size: int) -> NDArray[np.uint8]:
    """Bytes that the system can write out to disk, since memory was shared out for one copy of the context only."""
    if shutil.disk_usage(tempfile.gettempdir()).free < 2 * size:
        return np.empty(size, np.uint8)
    with tempfile.TemporaryFile() as file:
        return np.memmap(file, np.uint8, "w+", shape=size)
