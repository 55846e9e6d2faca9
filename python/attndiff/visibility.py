"""Which of a call's limits on position really hide a key."""

from __future__ import annotations

from attndiff.call import Call


def is_padded(call: Call) -> bool:
    return "kv_lens" in call.buffers


def has_lengths(call: Call) -> bool:
    """Whether it is padded, paged or packed."""
    return is_padded(call) or "cu_seqlens_kv" in call.buffers


def is_top_left(call: Call) -> bool:
    """Whether the first query of a dense call lines up with the first key."""
    return "top_left" in call.integers or call.buffers["q"].shape[2] == call.buffers["k"].shape[2]


def hiding_limits(call: Call) -> set[str]:
    """Of causal, window, window_right and chunk, those that hide a key in a dense call."""
    q_len, kv_len = call.buffers["q"].shape[2], call.buffers["k"].shape[2]
    first = 0 if is_top_left(call) else kv_len - q_len
    last = first + q_len - 1
    limit = call.integers.get
    hides = {
        "causal": first < kv_len - 1,
        "window": last >= limit("window", 0),
        "window_right": first + limit("window_right", 0) < kv_len - 1,
        "chunk": first < 0 or max(last, kv_len - 1) >= limit("chunk", 0),
    }
    return {name for name in hides if hides[name] and name in call.integers}
