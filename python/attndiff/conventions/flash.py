"""flash-attention 2, whose arguments AITER and PyTorch's varlen_attn share."""

from __future__ import annotations

import math
from functools import partial
from typing import Any, Callable

from attndiff.conventions.arguments import (
    OWN,
    SCALE,
    Argument,
    UndescribedError,
    Values,
    as_packed,
    as_rows,
    by_token,
    flag,
    number,
    packed,
    same,
    window_offsets,
)
from attndiff.conventions.convention import Convention, Given
from attndiff.versions import flash_attention_backend

_MODULES = ("flash_attn", "flash_attn.flash_attn_interface")


def _packed_or_paged(name: str) -> Argument:
    def write(values: Values) -> Any:
        return values[name].transpose(1, 2) if "page_table" in values else as_rows(values[name])

    def read(given: Any, values: Values) -> None:
        values[name] = given.transpose(1, 2) if given.ndim == 4 else as_packed(given)

    return Argument(write, read)


def _write_slopes(values: Values) -> Any:
    """Every back end takes a row for each sequence, and the Triton ones take nothing else."""
    if "alibi_slopes" not in values:
        return None
    batch = len(values["cu_seqlens_q"]) - 1 if "cu_seqlens_q" in values else len(values["q"])
    return values["alibi_slopes"].expand(batch, -1)


def _read_slopes(given: Any, values: Values) -> None:
    if given.ndim == 2 and len(given) > 1 and given.stride(0) != 0:
        raise UndescribedError("each sequence has ALiBi slopes of its own")
    values["alibi_slopes"] = given[0] if given.ndim == 2 else given


def shifts_scores(values: Values) -> bool:
    """Where no query sees ahead, ALiBi's term may be slope * key. Only the softmax is the same."""
    return "alibi_slopes" in values and ("causal" in values or values.get("window_right") == 0)


def finish_varlen(values: Values, given: Given) -> None:
    if "page_table" in values:
        values["kv_lens"] = values.pop("cu_seqlens_kv").diff()


def _with_lse(out: Any, result: Any, values: Values) -> Values:
    lse = result[1] if isinstance(result, tuple) and len(result) > 1 else None
    if lse is not None and "cu_seqlens_q" in values:
        lse = lse[None]
    if lse is None or lse.ndim != 3:  # older releases pad that of packed rows
        return {"out": out}
    return {"out": out, "lse": lse}


def _first_of(result: Any) -> Any:
    return result[0] if isinstance(result, tuple) else result


def batch_outputs(result: Any, values: Values) -> Values:
    return _with_lse(_first_of(result).transpose(1, 2), result, values)


def packed_outputs(result: Any, values: Values) -> Values:
    return _with_lse(as_packed(_first_of(result)), result, values)


def our_lse(lse: Any) -> Any:
    """flash-attention marks a row that sees no key with +inf."""
    return lse.masked_fill(lse == math.inf, -math.inf)


def on_triton(outputs: Values) -> Values:
    """Its log-sum-exp may be 0 in a row with no key, and transposed for packed rows."""
    return {"out": outputs["out"]}


def _unmarked(read: Callable[[Any, Values], Values], result: Any, values: Values) -> Values:
    if flash_attention_backend() == "triton":
        return on_triton(read(result, values))
    return {name: our_lse(x) if name == "lse" else x for name, x in read(result, values).items()}


def _uncounted(values: Values) -> Any:
    """cache_seqlens is where the keys end before any are appended."""
    return values.get("kv_starts", 0) - (values["k_new"].shape[2] if "k_new" in values else 0)


def _write_cache_lengths(values: Values) -> Any:
    if "kv_lens" not in values or not values.keys() & {"kv_starts", "k_new"}:
        return values.get("kv_lens")
    return values["kv_lens"] + _uncounted(values)


def _read_cache_lengths(given: Any, values: Values) -> None:
    import torch

    if isinstance(given, int):
        q = values["q"]
        given = torch.full((len(q),), given, dtype=torch.int32, device=q.device)
    values["kv_lens"] = given - _uncounted(values)


def finish_cache(values: Values, given: Given) -> None:
    if (rows := given.get("cache_batch_idx")) is not None:
        values["page_table"] = rows[:, None]  # each row of the cache is as one page
    elif "page_table" not in values:
        values.update((name, values[name][: len(values["q"])]) for name in "kv")
    if "page_table" in values and "kv_lens" not in values:
        _read_cache_lengths(values["page_table"].shape[1] * values["k"].shape[2], values)


BATCH = {"q": by_token("q"), "k": by_token("k"), "v": by_token("v")}
VARLEN = {
    "q": packed("q"),
    "k": _packed_or_paged("k"),
    "v": _packed_or_paged("v"),
    "cu_seqlens_q": same("cu_seqlens_q"),
    "cu_seqlens_k": same("cu_seqlens_kv"),
    "max_seqlen_q": number("max_q_len"),
    "max_seqlen_k": number("max_kv_len"),
}
CACHE = {"q": by_token("q"), "k_cache": by_token("k"), "v_cache": by_token("v")}
CACHE_STEP = {
    "k": by_token("k_new"),
    "v": by_token("v_new"),
    "cache_leftpad": same("kv_starts"),
    "cache_seqlens": Argument(_write_cache_lengths, _read_cache_lengths),  # after those
    "softcap": number("softcap", float),
    **dict.fromkeys(("cache_batch_idx", "num_splits", "return_softmax_lse"), OWN),
}
SCORES = {
    "softmax_scale": SCALE,
    "causal": flag("causal"),
    "window_size": window_offsets(),
    "alibi_slopes": Argument(_write_slopes, _read_slopes),
}
_FORWARD = {
    **SCORES,
    "softcap": number("softcap", float),
    **dict.fromkeys(("deterministic", "return_attn_probs"), OWN),
}

FLASH = Convention(
    ("flash-attn",),
    "flash_attn_func",
    _MODULES,
    BATCH,
    _FORWARD,
    outputs=partial(_unmarked, batch_outputs),
    of_layer={name: name for name in BATCH},
)
FLASH_VARLEN = Convention(
    ("flash-attn",),
    "flash_attn_varlen_func",
    _MODULES,
    VARLEN,
    {**_FORWARD, "block_table": same("page_table")},
    finish_varlen,
    partial(_unmarked, packed_outputs),
)
FLASH_KVCACHE = Convention(
    ("flash-attn-kvcache",),
    "flash_attn_with_kvcache",
    _MODULES,
    CACHE,
    {**SCORES, **CACHE_STEP, "block_table": same("page_table"), "rotary_interleaved": OWN},
    finish_cache,
    partial(_unmarked, batch_outputs),
)
