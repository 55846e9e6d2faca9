"""attndiff.capture: stores what a Hugging Face model hands to its attention function."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, Callable
from unittest import mock

from attndiff.keywords import is_usual_scale

Axes = dict[str, object]


def capture(
    model: Any, inputs: Any, folder: str | os.PathLike[str], *, layers: Iterable[int] | None = None
) -> Path:
    """Runs the model once, and writes a file for each layer and a suite. Returns the suite's path.

    `inputs` is a tokenizer's output with no padding, or a tensor of token ids. Q and K are stored
    after RoPE. Raises ValueError if a layer's attention is not one that a suite can describe.
    """
    import torch
    from safetensors.torch import save_file

    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    suite = folder / "suite.yaml"
    suite.unlink(missing_ok=True)  # an earlier one would not fit the new files
    wanted = None if layers is None else set(layers)
    seen: list[int] = []
    files_by_axes: dict[str, list[str]] = {}

    def record(module: Any, q: Any, k: Any, v: Any, mask: Any, options: dict[str, Any]) -> None:
        index = getattr(module, "layer_idx", None)
        layer = len(seen) if index is None else index
        # A decoder's layer attends a second time, to the encoder.
        name = f"layer-{layer}" + (f"-{seen.count(layer) + 1}" if layer in seen else "")
        seen.append(layer)
        if wanted is not None and layer not in wanted:
            return
        axes = _axes_of(name, module, q, k, mask, options)
        tensors = {"q": q, "k": k, "v": v, "sinks": options.get("s_aux")}
        copies = {
            key: tensor.detach().to("cpu", copy=True).contiguous()
            for key, tensor in tensors.items()
            if tensor is not None
        }
        save_file(copies, folder / f"{name}.safetensors")
        lines = "".join(f"    {axis}: {json.dumps(value)}\n" for axis, value in axes.items())
        files_by_axes.setdefault(lines, []).append(f"{name}.safetensors")

    with _listening(model, record), torch.no_grad():
        model(**(inputs if isinstance(inputs, Mapping) else {"input_ids": inputs}))
    if not seen:
        raise ValueError(f"{type(model).__name__} does not use transformers' attention interface")
    if missing := sorted((wanted or set()) - set(seen)):
        raise ValueError(f"layer {missing[0]} has no attention; these have: {sorted(set(seen))}")
    if not files_by_axes:
        raise ValueError("layers is empty")
    text = "version: 1\nname: activations\nmatrices:\n"
    for lines, files in files_by_axes.items():
        text += "  - activations:\n" + "".join(f"      - {file}\n" for file in files) + lines
    suite.write_text(text)
    return suite


@contextmanager
def _listening(model: Any, record: Callable[..., None]) -> Iterator[None]:
    """Wraps the attention functions that the model may call. Its output stays the same."""
    from transformers.modeling_utils import ALL_ATTENTION_FUNCTIONS as FUNCTIONS

    def wrapped(function: Callable[..., Any]) -> Callable[..., Any]:
        def attention(
            module: Any,
            query: Any,
            key: Any,
            value: Any,
            attention_mask: Any = None,
            **options: Any,
        ) -> Any:
            record(module, query, key, value, attention_mask, options)
            return function(module, query, key, value, attention_mask, **options)

        return attention

    with ExitStack() as patches:
        # Only this table's own entries, which come before those that all tables share.
        own = {name: wrapped(function) for name, function in FUNCTIONS.items()}
        patches.enter_context(mock.patch.dict(FUNCTIONS._local_mapping, own))
        # Each model's file has an eager function of its own.
        for source in {sys.modules[type(module).__module__] for module in model.modules()}:
            if eager := vars(source).get("eager_attention_forward"):
                patches.enter_context(
                    mock.patch.object(source, "eager_attention_forward", wrapped(eager))
                )
        yield


def _axes_of(name: str, module: Any, q: Any, k: Any, mask: Any, options: dict[str, Any]) -> Axes:
    q_len, kv_len = q.shape[2], k.shape[2]
    causal = options.get("is_causal")
    causal = bool(getattr(module, "is_causal", True) if causal is None else causal)
    window = options.get("sliding_window")
    if window is not None and window >= kv_len:
        window = None
    has_bias = any(options.get(bias) is not None for bias in ("position_bias", "alibi"))
    if has_bias or (window and not causal) or not _is_plain(mask, q_len, kv_len, causal, window):
        raise ValueError(
            f"{name} has a mask or bias that causal and window do not describe; "
            "if that is padding, capture one prompt at a time"
        )
    axes: Axes = {"q_len": ["same" if q_len == kv_len else q_len, 1], "causal": causal}
    scale = options.get("scaling")
    if scale is not None and not is_usual_scale(scale, q.shape[3]):
        axes["scale"] = float(scale)
    if window:
        axes["window"] = int(window)
    if softcap := options.get("softcap"):
        axes["softcap"] = float(softcap)
    return axes


def _is_plain(mask: Any, q_len: int, kv_len: int, causal: bool, window: int | None) -> bool:
    """Whether the mask hides what `causal` and `window` do, and adds nothing to other scores."""
    import torch

    if mask is None:
        return True
    if not isinstance(mask, torch.Tensor):
        raise ValueError("this attention's mask cannot be read; load the model with sdpa or eager")
    if mask.dim() != 4:
        return bool(mask.all())  # flash attention's says only which tokens are real
    visible = torch.ones(q_len, kv_len, dtype=torch.bool, device=mask.device)
    if causal:
        visible = visible.tril(kv_len - q_len)
    if window:
        visible = visible.triu(kv_len - q_len - window + 1)
    kept = mask if mask.dtype == torch.bool else mask == 0
    return bool((kept[..., :kv_len] == visible).all())
