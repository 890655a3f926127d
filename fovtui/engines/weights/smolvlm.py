"""Packs an Idefics3 (SmolVLM) model from its publisher's safetensors into a GGUF pair, without PyTorch."""

import json
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from gguf import GGMLQuantizationType as Precision
from numpy.typing import NDArray

Source = Mapping[str, Path]  # the publisher's files, by name
Advance = Callable[[int], None]  # told the bytes of each tensor read


@dataclass(frozen=True)
class _Tensor:
    """A bfloat16 tensor in a safetensors file."""

    file: Path
    shape: tuple[int, ...]
    offset: int

    def read(self) -> NDArray[np.float32]:
        halves = np.fromfile(self.file, "<u2", math.prod(self.shape), offset=self.offset)
        return np.asarray(np.left_shift(halves, 16, dtype=np.uint32).view(np.float32).reshape(self.shape))


def pack_model(source: Source, path: Path, advance: Advance) -> None:
    text = _json(source, "config.json")["text_config"]
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    writer.add_block_count(text["num_hidden_layers"])
    writer.add_context_length(text["max_position_embeddings"])
    writer.add_embedding_length(text["hidden_size"])
    writer.add_feed_forward_length(text["intermediate_size"])
    writer.add_head_count(text["num_attention_heads"])
    writer.add_head_count_kv(text["num_key_value_heads"])
    writer.add_rope_dimension_count(text["head_dim"])
    writer.add_rope_freq_base(text["rope_theta"])
    writer.add_layer_norm_rms_eps(text["rms_norm_eps"])
    _add_tokenizer(writer, source)

    def arranged(name: str, values: NDArray[np.float32]) -> NDArray[np.float32]:
        # The publisher rotates the two halves of a head together; llama.cpp rotates neighbours.
        if name.endswith(("attn_q.weight", "attn_k.weight")):
            return values.reshape(-1, 2, text["head_dim"] // 2, values.shape[1]).swapaxes(1, 2).reshape(values.shape)
        return values

    tensors = {name.replace("text_model.", ""): tensor for name, tensor in _tensors(source).items()}
    _write(writer, _renamed(tensors, gguf.MODEL_ARCH.LLAMA, text), Precision.Q8_0, advance, arranged)


def pack_projector(source: Source, path: Path, precision: str, advance: Advance) -> None:
    config, preprocessor = _json(source, "config.json"), _json(source, "preprocessor_config.json")
    vision = config["vision_config"]
    writer = gguf.GGUFWriter(path, "clip")
    writer.add_type("mmproj")
    writer.add_file_type(gguf.LlamaFileType[f"MOSTLY_{precision}"])
    writer.add_clip_has_vision_encoder(True)
    writer.add_clip_projector_type("idefics3")
    writer.add_vision_projection_dim(config["text_config"]["hidden_size"])
    writer.add_vision_projector_scale_factor(config["scale_factor"])
    writer.add_vision_image_size(vision["image_size"])
    # The publisher's 2048 would cut a glimpse into thirteen tiles.
    writer.add_vision_preproc_image_size(vision["image_size"])
    writer.add_vision_patch_size(vision["patch_size"])
    writer.add_vision_embedding_length(vision["hidden_size"])
    writer.add_vision_feed_forward_length(vision["intermediate_size"])
    writer.add_vision_block_count(vision["num_hidden_layers"])
    writer.add_vision_head_count(vision["num_attention_heads"])
    writer.add_vision_attention_layernorm_eps(vision["layer_norm_eps"])
    writer.add_vision_use_gelu(True)
    writer.add_vision_image_mean(preprocessor["image_mean"])
    writer.add_vision_image_std(preprocessor["image_std"])
    _write(writer, _renamed(_tensors(source), gguf.MODEL_ARCH.MMPROJ, vision), Precision[precision], advance)


def _json(source: Source, name: str) -> Any:
    return json.loads(source[name].read_bytes())


def _tensors(source: Source) -> dict[str, _Tensor]:
    path = source["model.safetensors"]
    with path.open("rb") as file:
        length = int.from_bytes(file.read(8), "little")
        index = json.loads(file.read(min(length, 2**24)))
    index.pop("__metadata__", None)
    if {tensor["dtype"] for tensor in index.values()} != {"BF16"}:
        raise ValueError("the weights are not all bfloat16")
    return {name: _Tensor(path, tuple(at["shape"]), 8 + length + at["data_offsets"][0]) for name, at in index.items()}


def _renamed(tensors: dict[str, _Tensor], architecture: gguf.MODEL_ARCH, config: Any) -> dict[str, _Tensor]:
    """The tensors that belong to this half of the model, under llama.cpp's names."""
    known = gguf.get_tensor_name_map(architecture, config["num_hidden_layers"])
    return {new: tensor for old, tensor in tensors.items() if (new := known.get_name(old, (".weight", ".bias")))}


def _add_tokenizer(writer: gguf.GGUFWriter, source: Source) -> None:
    tokenizer, settings = _json(source, "tokenizer.json"), _json(source, "tokenizer_config.json")
    special = {token["content"]: token["id"] for token in tokenizer["added_tokens"]}
    ids = tokenizer["model"]["vocab"] | special
    tokens = sorted(ids, key=ids.get)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in tokens])
    writer.add_token_merges([" ".join(pair) for pair in tokenizer["model"]["merges"]])
    writer.add_bos_token_id(ids[settings["bos_token"]])
    writer.add_eos_token_id(ids[settings["eos_token"]])
    writer.add_add_bos_token(False)
    writer.add_chat_template(settings["chat_template"])


def _write(
    writer: gguf.GGUFWriter,
    tensors: dict[str, _Tensor],
    precision: Precision,
    advance: Advance,
    arranged: Callable[[str, NDArray[np.float32]], NDArray[np.float32]] = lambda name, values: values,
) -> None:
    """Writes one tensor at a time, so that the model is never in memory as a whole."""
    matrices = {name for name, tensor in tensors.items() if len(tensor.shape) == 2 and "position" not in name}
    kinds = {name: precision if name in matrices else Precision.F32 for name in tensors}
    for name, tensor in tensors.items():
        in_bytes = gguf.quant_shape_to_byte_shape(tensor.shape, kinds[name])
        writer.add_tensor_info(name, in_bytes, np.dtype(np.uint8), math.prod(in_bytes), kinds[name])
    try:
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_ti_data_to_file()
        for name, tensor in tensors.items():
            writer.write_tensor_data(gguf.quantize(arranged(name, tensor.read()), kinds[name]))
            advance(2 * math.prod(tensor.shape))
    finally:
        writer.close()
