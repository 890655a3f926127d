"""Which of llama.cpp's CPU kernels a model gets, and how many lanes can share a batch without changing a bit.

llama.cpp chooses a matrix kernel by the number of rows, and each kernel rounds in its own way. On x86, quantised
weights keep the kernel of one row for up to three rows if they are repacked, and for up to seven if not.
Floating-point weights change kernel at two.
"""

from collections.abc import Mapping

import numpy as np
from gguf import GGMLQuantizationType as Kind

from fovtui.engines.local.worker.context import Context, Input, Logits
from fovtui.engines.local.worker.native import llama
from fovtui.engines.weights.gguf import Tensor

_SHORT_THINKING = 512  # tokens; up to here, reading a glimpse costs more than the choice of kernel saves in writing
_TRIAL_TOKENS = (40, 41, 42)


def repacks(tensors: Mapping[str, Tensor], thinking_budget: int) -> bool:
    """With AVX-512 VNNI, Q4_K weights as they are read a prompt twice as fast, but generate in company more slowly."""
    tiled = b"AVX512_VNNI = 1" in llama.llama_print_system_info() and Kind.Q4_K in _matrix_kinds(tensors)
    return not tiled or thinking_budget > _SHORT_THINKING


def all_quantised(tensors: Mapping[str, Tensor]) -> bool:
    """Asked before `rows_alike`, which could miss a small floating-point matrix: later layers round its error away."""
    return not _matrix_kinds(tensors) & {Kind.F32, Kind.F16, Kind.BF16}


def rows_alike(context: Context) -> int:
    """Tries on this processor how many lanes in a batch get the logits of one alone. The lanes must be empty."""

    def logits(lanes: int) -> list[Logits]:
        context.make_room(0, lanes * len(_TRIAL_TOKENS))
        for position, token in enumerate(_TRIAL_TOKENS):
            rows = context.evaluate_together([Input(lane, token, (position,)) for lane in range(lanes)])
        for lane in range(lanes):
            context.clear(lane)
        return rows

    (alone,) = logits(1)
    for lanes in range(2, context.lanes + 1):
        if not all(np.array_equal(row, alone) for row in logits(lanes)):
            return lanes - 1
    return context.lanes


def _matrix_kinds(tensors: Mapping[str, Tensor]) -> set[int]:
    return {tensor.kind for name, tensor in tensors.items() if len(tensor.shape) > 1 and "conv1d" not in name}
