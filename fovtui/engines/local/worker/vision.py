"""The projector: lays a prompt out as tokens and tiles, and encodes each tile once."""

import ctypes
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from cachetools import LRUCache
from numpy.typing import NDArray

from fovtui.engines.base import EngineFault
from fovtui.engines.local.process import LoadOptions, PictureKey
from fovtui.engines.local.worker import native
from fovtui.engines.local.worker.job import Job
from fovtui.engines.local.worker.native import llama, mtmd
from fovtui.engines.weights.gguf import metadata, projector_type

_NODES_BETWEEN_CHECKS = 16
# Without M-RoPE, llama.cpp does not tell a picture's grid. These projectors are known to give a token a cell, by rows.
_SQUARE_GRIDS, _SHAPED_GRIDS = ("idefics3",), ("gemma4v",)


@dataclass(frozen=True)
class Tile:
    """A part of a picture that is encoded on its own; for most models, the whole picture."""

    picture: PictureKey
    index: int
    tokens: int
    positions: int  # fewer than the tokens under M-RoPE
    chunk: Any = field(repr=False)  # without pixels, and valid only inside `layout`


class Vision:
    def __init__(self, options: LoadOptions, model: Any, on_gpu: bool) -> None:
        self._job, self._nodes = Job(0), 0
        self.parameters = mtmd.mtmd_context_params_default()
        self.parameters.use_gpu, self.parameters.n_threads = on_gpu, options.threads
        self.parameters.print_timings = self.parameters.warmup = False
        self.parameters.flash_attn_type = llama.LLAMA_FLASH_ATTN_TYPE_AUTO
        self.parameters.cb_eval = llama.ggml_backend_sched_eval_callback(self._carry_on)
        self.handle = mtmd.mtmd_init_from_file(str(options.projector).encode(), model, self.parameters)
        if not self.handle:
            raise native.load_failure(options.projector)
        self.width: int = llama.llama_model_n_embd_inp(model)
        self.non_causal: bool = mtmd.mtmd_decode_use_non_causal(self.handle, None)
        self._mrope: bool = mtmd.mtmd_decode_use_mrope(self.handle)
        self.embeddings: LRUCache[tuple[str, int], NDArray[np.float32]] = LRUCache(0)
        # Idefics3 adds an overview to the tiles. With room for one tile only, that is the same pixels again.
        fields = metadata(options.projector)
        one_tile = fields.get("clip.vision.preproc_image_size") == fields.get("clip.vision.image_size")
        self._type = projector_type(fields)
        self.twins = self._type == "idefics3" and one_tile
        # Its tiles are small and plainly positioned. Attention is twice as fast in a long batch as in the short
        # runs of text between them, so they are best evaluated together.
        self.mixes = self._type == "idefics3"

    @contextmanager
    def layout(self, parts: Sequence[str | PictureKey]) -> Iterator[list[int | Tile]]:
        """The prompt as tokens and tiles. It needs only the pictures' sizes."""
        with self._chunks(parts) as chunks:
            seen: Counter[int] = Counter()
            laid_out: list[int | Tile] = []
            for chunk in chunks:
                size = ctypes.c_size_t()
                if _is_text(chunk):
                    tokens = mtmd.mtmd_input_chunk_get_tokens_text(chunk, ctypes.byref(size))
                    laid_out += tokens[: size.value]
                    continue
                place = int(mtmd.mtmd_input_chunk_get_id(chunk))
                picture = parts[place]
                assert isinstance(picture, PictureKey)
                extent = mtmd.mtmd_input_chunk_get_n_tokens(chunk), mtmd.mtmd_input_chunk_get_n_pos(chunk)
                laid_out.append(Tile(picture, 0 if self.twins else seen[place], *extent, chunk))
                seen[place] += 1
            yield laid_out

    def without_twin(self, laid_out: list[int | Tile]) -> list[int | Tile]:
        """A prompt with one picture, which is then read once: as the overview. Two tokens announce each tile."""
        if not self.twins:
            return laid_out
        tile, overview = (at for at, item in enumerate(laid_out) if isinstance(item, Tile))
        return laid_out[: tile - 2] + laid_out[overview - 2 :]

    def positions(self, tile: Tile, start: int) -> list[tuple[int, ...]]:
        """Of each of the tile's tokens. Under M-RoPE, a position is time, row, column and one spare."""
        if not self._mrope:
            return [(start + at,) for at in range(tile.tokens)]
        places = (mtmd.mtmd_decoder_pos * tile.tokens)()
        mtmd.mtmd_helper_image_get_decoder_pos(mtmd.mtmd_input_chunk_get_tokens_image(tile.chunk), start, places)
        return [(place.t, place.y, place.x, place.z) for place in places]

    def grid(self, picture: PictureKey) -> tuple[int, int] | None:
        """The rows and columns of a picture's tokens, or None if they are not one grid over all of it."""
        with self.layout([picture]) as laid_out:
            tile, *others = (item for item in self.without_twin(laid_out) if isinstance(item, Tile))
            if others:
                return None
            if self._mrope:
                cells = [place[1:3] for place in self.positions(tile, 0)]
                rows, columns = cells[-1][0] + 1, cells[-1][1] + 1
                return (rows, columns) if cells == [divmod(at, columns) for at in range(rows * columns)] else None
        if self._type not in _SQUARE_GRIDS + _SHAPED_GRIDS:
            return None
        aspect = 1 if self._type in _SQUARE_GRIDS else picture.width / picture.height
        shapes = [(rows, tile.tokens // rows) for rows in range(1, tile.tokens + 1) if tile.tokens % rows == 0]
        return min(shapes, key=lambda shape: abs(math.log(shape[1] / shape[0] / aspect)))

    def embedding(self, tile: Tile, job: Job) -> NDArray[np.float32]:
        if (known := self.embeddings.get((tile.picture.digest, tile.index))) is not None:
            return known
        with job.doing("encode"), self._chunks([tile.picture], job.fetch(tile.picture)) as chunks:
            tiles = [chunk for chunk in chunks if not _is_text(chunk)][: 1 if self.twins else None]
            wanted = self._encode(tiles[tile.index], job)
            with suppress(ValueError):  # larger than the cache
                self.embeddings[tile.picture.digest, tile.index] = wanted
                for index in range(tile.index + 1, len(tiles)):  # while the pixels are at hand
                    if (tile.picture.digest, index) not in self.embeddings:
                        self.embeddings[tile.picture.digest, index] = self._encode(tiles[index], job)
        job.images_encoded += 1
        return wanted

    def close(self) -> None:
        mtmd.mtmd_free(self.handle)

    def _encode(self, chunk: Any, job: Job) -> NDArray[np.float32]:
        self._job, self._nodes = job, 0
        failed = mtmd.mtmd_encode_chunk(self.handle, chunk)
        job.check()  # an abandoned encoding reports success
        if failed:
            raise EngineFault(f"The glimpse could not be encoded: {native.complaint()}")
        shape = (mtmd.mtmd_input_chunk_get_n_tokens(chunk), self.width)
        return np.ctypeslib.as_array(mtmd.mtmd_get_output_embd(self.handle), shape).copy()

    def _carry_on(self, tensor: object, asking: bool, _: object) -> bool:
        """The encoder has no abort hook, but stops after any node that this asks to see and then rejects."""
        self._nodes += asking
        return self._nodes % _NODES_BETWEEN_CHECKS == 0 if asking else not self._job.cancelled

    @contextmanager
    def _chunks(self, parts: Sequence[str | PictureKey], pixels: bytes | None = None) -> Iterator[list[Any]]:
        with ExitStack() as stack:
            inputs = []
            for place, part in enumerate(parts):
                if isinstance(part, str):
                    text = mtmd.mtmd_input_text(data := part.encode(), len(data), False, True)
                    inputs.append(mtmd.mtmd_input_part(ctypes.pointer(text), None))
                    continue
                bitmap = mtmd.mtmd_bitmap_init(
                    part.width, part.height, ctypes.cast(ctypes.c_char_p(pixels), ctypes.POINTER(ctypes.c_uint8))
                )
                stack.callback(mtmd.mtmd_bitmap_free, bitmap)
                mtmd.mtmd_bitmap_set_id(bitmap, b"%d" % place)
                inputs.append(mtmd.mtmd_input_part(None, bitmap))
            chunks = mtmd.mtmd_input_chunks_init()
            stack.callback(mtmd.mtmd_input_chunks_free, chunks)
            pointers = (ctypes.POINTER(mtmd.mtmd_input_part) * len(inputs))(*map(ctypes.pointer, inputs))
            if mtmd.mtmd_tokenize_from_parts(self.handle, chunks, pointers, len(inputs), False):
                raise EngineFault(f"The conversation could not be tokenised: {native.complaint()}")
            yield [mtmd.mtmd_input_chunks_get(chunks, at) for at in range(mtmd.mtmd_input_chunks_size(chunks))]


def _is_text(chunk: Any) -> bool:
    return bool(mtmd.mtmd_input_chunk_get_type(chunk) == mtmd.MTMD_INPUT_CHUNK_TYPE_TEXT)
