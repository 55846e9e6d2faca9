"""PyTorch's scaled_dot_product_attention."""

from __future__ import annotations

from typing import Any

from attndiff.conventions.arguments import NO_DROPOUT, OWN, SCALE, Argument, Values, same
from attndiff.conventions.convention import Convention, Given
from attndiff.conventions.steps import in_output_dtype


def _read_causal(is_causal: bool, values: Values) -> None:
    if is_causal:
        values.update(causal=1, top_left=1)


def _in_four_dimensions(tensor: Any, batch: tuple[int, ...]) -> Any:
    """Every dimension before the heads is of the batch."""
    tensor = tensor[(None,) * (4 - tensor.ndim)] if tensor.ndim < 4 else tensor
    if tensor.ndim == 4 and tensor.shape[:1] == batch:
        return tensor
    return tensor.expand(*batch, *tensor.shape[-3:]).flatten(0, -4)


def _finish(values: Values, given: Given) -> None:
    # torch.nn.attention.bias has masks that hold no values.
    if (variant := getattr(values.get("mask"), "variant", None)) is not None:
        del values["mask"]
        values["causal"], values["top_left"] = 1, int(variant.name == "UPPER_LEFT")
    values["padding_rows"] = 1


def _outputs(out: Any, values: Values) -> Values:
    batch = tuple(out.shape[:-3]) or (1,)
    shaped = {name: _in_four_dimensions(values[name], batch) for name in "qkv"}
    out = _in_four_dimensions(out, batch)
    if shaped["q"].shape[1] < out.shape[1]:
        shaped["q"] = shaped["q"].expand(-1, out.shape[1], -1, -1)
    if "mask" in values:
        shaped["mask"] = _in_four_dimensions(values["mask"], batch)
    return {**shaped, **in_output_dtype(shaped, out)}


SDPA = Convention(
    name="torch-sdpa",
    adapters=("torch-flash", "torch-cudnn", "torch-efficient", "torch-math"),
    function="scaled_dot_product_attention",
    modules=("torch.nn.functional",),
    leading={"query": same("q"), "key": same("k"), "value": same("v"), "attn_mask": same("mask")},
    keywords={
        "dropout_p": NO_DROPOUT,
        # It lines the first query up with the first key.
        "is_causal": Argument(lambda values: "causal" in values, _read_causal),
        "scale": SCALE,
        "enable_gqa": OWN,
    },
    finish=_finish,
    outputs=_outputs,
    of_layer={"query": "q", "key": "k", "value": "v", "attn_mask": "mask"},
)
