"""attndiff.assert_attention: the oracle and the budget, on a test's own tensors."""

from __future__ import annotations

import array
import numbers
import operator
from collections.abc import Iterable
from functools import cache
from typing import Any

from attndiff import CouldNotTestError, abi
from attndiff.abi import Format
from attndiff.judge_library import HostTensor, Judge, Outcome, host_tensor, in_plugin_format
from attndiff.keywords import GRADIENTS
from attndiff.program import find_program

_COUNTS = ("window", "window_right", "chunk")
_REALS = ("scale", "softcap", "dropout")
_SCALES = ("q_scale", "k_scale", "v_scale", "out_scale")
_BACKWARD = ("d_out", *GRADIENTS)
_FURTHER_GRADIENTS = ("d_sinks", "d_mask")
_INDICES = (
    *("q_lens", "kv_lens", "q_starts", "kv_starts", "cu_seqlens_q", "cu_seqlens_kv"),
    *("page_table", "kv_indptr", "kv_indices"),
)
_ARRAYS = (
    *("lse", "mask", "tree_mask", "sinks", "alibi_slopes", "k_block_scales", "v_block_scales"),
    *("dropout_mask", *_BACKWARD, *_FURTHER_GRADIENTS),
    *_SCALES,
    *_INDICES,
)
# By keyword, the arrays whose format it names. Only bytes need that.
_FORMATS = {"q_format": ("q",), "kv_format": ("k", "v"), "out_format": ("out",)}
# A plain function may be told these, but they follow from the arrays or do not change the truth.
_IMPLIED = (
    *("v_head_dim", "max_q_len", "max_kv_len", "packed_q", "kv_tiles", "token_scales"),
    *("splits", "misalign", "own_stream", "graph", "return_lse"),
    *("dropout_seed", "deterministic", "return_d_sinks", "return_d_mask"),
)
_KEYWORDS = ("top_left", *_COUNTS, *_REALS, *_ARRAYS, *_FORMATS, *_IMPLIED)
# The gravest first.
_ERRORS = {
    Outcome.INVALID: ValueError,
    Outcome.WRONG: AssertionError,
    Outcome.INCONCLUSIVE: CouldNotTestError,
    Outcome.FAILED: CouldNotTestError,
}


def assert_attention(
    out: Any,
    q: Any,
    k: Any,
    v: Any,
    *,
    causal: bool,
    rounding: str | Iterable[str] = (),
    **options: Any,
) -> None:
    """Asserts that `out`, or (out, lse), is the attention of q, k and v to within its rounding.

    The arrays, of NumPy or PyTorch, and the options are those that a plain function is given: q is
    [batch, heads, q_len, head_dim], and so on. `rounding` is as a config's.

    Given `d_out`, it also judges `dq`, `dk` and `dv`, and any `d_sinks` and `d_mask`. `out` may
    then be None. `dropout` needs `dropout_mask`, which is true for each weight that was kept.

    Raises AssertionError if a row is wrong, ValueError or TypeError for bad input, and
    CouldNotTestError if the budget could not have failed or the inputs are not finite.
    """
    __tracebackhide__ = True
    if unknown := options.keys() - _KEYWORDS:
        raise TypeError(
            f"assert_attention() has no keyword '{min(unknown)}'; it has {', '.join(_KEYWORDS)}"
        )
    given = {name: value for name, value in options.items() if value is not None}
    if isinstance(out, (tuple, list)):
        out, given["lse"] = out
    is_backward = bool(options.keys() & _BACKWARD or given.keys() & _FURTHER_GRADIENTS)
    if is_backward and (missing := [name for name in _BACKWARD if name not in given]):
        raise TypeError(f"gradients need all of {', '.join(_BACKWARD)}, and {missing[0]} is None")
    scalars: dict[str, float] = {"causal": bool(causal), "top_left": bool(given.get("top_left"))}
    scalars.update((name, operator.index(given[name])) for name in _COUNTS if name in given)
    scalars.update((name, float(given[name])) for name in _REALS if name in given)
    arrays = {"out": out, "q": q, "k": k, "v": v, **{n: given[n] for n in _ARRAYS if n in given}}
    if is_backward and out is None:
        del arrays["out"]
    on_host = {name: _on_host(name, value) for name, value in arrays.items()}
    if _is_start_of(v, k):  # a copy to the host would hide that
        on_host["v"] = on_host["k"][..., : v.shape[-1]]
    tensors = {name: _described(name, value) for name, value in on_host.items()}
    for keyword, names in _FORMATS.items():
        if keyword in given:
            tensors.update((name, _in_format(tensors[name], given[keyword])) for name in names)

    judge = _judge_with((rounding,) if isinstance(rounding, str) else tuple(rounding))
    # A call is of the backward pass if it has gradients.
    calls = [[x for x in tensors.values() if x.name not in _BACKWARD]] if "out" in tensors else []
    calls += [[*tensors.values()]] if is_backward else []
    judgements = [judge.judge(scalars, call) for call in calls]
    for outcome, error in _ERRORS.items():
        if texts := [judgement.text for judgement in judgements if judgement.outcome == outcome]:
            raise error(texts[0])


@cache
def _judge_with(rounding: tuple[str, ...]) -> Judge:
    return Judge(find_program(), rounding=rounding)


def _on_host(name: str, value: Any) -> Any:
    if name in _SCALES and isinstance(value, numbers.Real):
        return array.array("f", [float(value)])
    if name in _INDICES and isinstance(value, (list, tuple)):
        return array.array("i", value)
    if hasattr(value, "data_ptr"):
        return in_plugin_format(value.detach().cpu())
    if not hasattr(value, "ctypes"):
        raise TypeError(
            f"{name} is a {type(value).__name__}; expected an array of NumPy or PyTorch"
        )
    return in_plugin_format(value if value.flags.aligned else value.copy())


def _described(name: str, value: Any) -> HostTensor:
    if isinstance(value, array.array):
        stored = Format.FP32 if value.typecode == "f" else Format.INT32
        tensor = HostTensor(name, value.buffer_info()[0], stored, (len(value),), (1,))
    else:
        try:
            tensor = host_tensor(name, value)
        except TypeError as error:
            raise TypeError(f"{name}: {error}") from None
    if name in _SCALES and all(size == 1 for size in tensor.shape):
        return tensor._replace(shape=(1,) * 4, strides=(0,) * 4)
    if name in ("mask", "d_mask", "dropout_mask"):  # as any library broadcasts it
        lacking = 4 - len(tensor.shape)
        shape, strides = (*(1,) * lacking, *tensor.shape), (*(0,) * lacking, *tensor.strides)
        return tensor._replace(shape=shape, strides=strides)
    return tensor


def _is_start_of(v: Any, k: Any) -> bool:
    if not (hasattr(v, "data_ptr") and hasattr(k, "data_ptr")):
        return False
    place = [(x.data_ptr(), x.stride(), x.dtype, x.shape[:-1]) for x in (v, k)]
    return bool(place[0] == place[1] and v.shape[-1] < k.shape[-1])


def _in_format(tensor: HostTensor, word: str) -> HostTensor:
    formats = {stored.label: stored for stored in Format}
    if word not in formats:
        raise ValueError(f"unknown format '{word}'; expected one of {', '.join(formats)}")
    stored = formats[word]
    if tensor.format == stored:
        return tensor
    if tensor.format != Format.BYTES or stored.itemsize > 1:
        raise ValueError(f"{tensor.name} holds {tensor.format.label}, and not {word}")
    if stored.type_name != "uint8":
        return tensor._replace(format=stored)
    # The inverse of abi.array_layout.
    block = abi.BLOCK_BYTES.get(stored, 1)
    *strides, last = tensor.strides
    if last != 1 or any(step % block for step in (*strides, tensor.shape[-1])):
        raise ValueError(f"the rows of {tensor.name} must be whole, contiguous blocks of {word}")
    channels = tensor.shape[-1] // block * (abi.BLOCK_CHANNELS if block > 1 else 2)
    shape, strides = (*tensor.shape[:-1], channels), [step // block for step in strides]
    return tensor._replace(format=stored, shape=shape, strides=(*strides, 1))
