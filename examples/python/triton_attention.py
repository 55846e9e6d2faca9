"""A flash-attention kernel in Triton, behind a plain function. Put your own kernel in its place.

    attndiff run smoke --impl examples/python/triton_attention.py:attention --device gpu

With no GPU, set TRITON_INTERPRET=1: Triton's interpreter then runs it, slowly.
"""

# mypy: disable-error-code="no-untyped-def, untyped-decorator, import-not-found"

import os

import torch
import triton
import triton.language as tl

INTERPRETED = os.environ.get("TRITON_INTERPRET") == "1"


@triton.jit(do_not_specialize=["heads", "group", "q_len", "kv_len", "back", "ahead"])
def flash_kernel(
    q, k, v, out, sinks,
    q_strides, k_strides, v_strides, out_strides,
    heads, group, q_len, kv_len, back, ahead, scale,
    HEAD_DIM: tl.constexpr, CHANNELS: tl.constexpr, QUERIES: tl.constexpr, KEYS: tl.constexpr,
):  # fmt: skip
    """One program takes a tile of one head's queries. A row sees keys from `back` before its own
    to `ahead` after it."""
    tiles = tl.cdiv(q_len, QUERIES)
    program = tl.program_id(0).to(tl.int64)  # offsets pass 2^31 in long caches
    first_row = program % tiles * QUERIES
    head = program // tiles % heads
    sequence = program // tiles // heads
    q += sequence * q_strides[0] + head * q_strides[1]
    k += sequence * k_strides[0] + head // group * k_strides[1]
    v += sequence * v_strides[0] + head // group * v_strides[1]
    out += sequence * out_strides[0] + head * out_strides[1]

    rows = (first_row + tl.arange(0, QUERIES))[:, None]
    channels = tl.arange(0, CHANNELS)[None, :]
    in_q = (rows < q_len) & (channels < HEAD_DIM)
    query = tl.load(q + rows * q_strides[2] + channels * q_strides[3], in_q, 0.0)

    # The sink is a key with no value, so it only starts the running maximum and sum.
    top = tl.zeros([QUERIES], tl.float32) + tl.load(sinks + head)
    total = tl.where(top == -float("inf"), 0.0, 1.0)
    weighted = tl.zeros([QUERIES, CHANNELS], tl.float32)

    past = kv_len - q_len  # the last query lines up with the last key
    first_key = tl.maximum(first_row + past - back, 0)
    end = tl.minimum(first_row + past + QUERIES + ahead, kv_len)
    while first_key < end:
        keys = first_key + tl.arange(0, KEYS)
        in_kv = (keys[:, None] < end) & (channels < HEAD_DIM)
        key = tl.load(k + keys[:, None] * k_strides[2] + channels * k_strides[3], in_kv, 0.0)
        value = tl.load(v + keys[:, None] * v_strides[2] + channels * v_strides[3], in_kv, 0.0)
        # Without "ieee", fp32 inputs would be cut to TF32.
        scores = scale * tl.dot(query, tl.trans(key), input_precision="ieee")
        distance = rows + past - keys[None, :]
        visible = (keys[None, :] < end) & (distance <= back) & (distance >= -ahead)
        scores = tl.where(visible, scores, -float("inf"))

        new_top = tl.maximum(top, tl.max(scores, 1))
        shift = tl.where(new_top == -float("inf"), 0.0, new_top)  # no key so far
        weights = tl.exp(scores - shift[:, None])
        shrink = tl.exp(top - shift)
        total = total * shrink + tl.sum(weights, 1)
        weighted *= shrink[:, None]
        weighted += tl.dot(weights.to(value.dtype), value, input_precision="ieee")
        top = new_top
        first_key += KEYS

    result = weighted / tl.where(total == 0, 1.0, total)[:, None]  # a row that sees no key is zero
    tl.store(out + rows * out_strides[2] + channels * out_strides[3], result.to(query.dtype), in_q)


def attention(
    q: torch.Tensor,
    k: torch.Tensor,
    v: torch.Tensor,
    *,
    causal: bool,
    window: "int | None",
    sinks: "torch.Tensor | None",
    scale: float,
) -> torch.Tensor:
    batch, heads, q_len, head_dim = q.shape
    kv_heads, kv_len = k.shape[1:3]
    if head_dim > 256:
        raise NotImplementedError("head_dim is over 256")
    if not q.is_cuda and not INTERPRETED:
        raise NotImplementedError("Triton needs a GPU, or TRITON_INTERPRET=1")
    if INTERPRETED and q.dtype == torch.bfloat16:
        raise NotImplementedError("Triton's interpreter has no arithmetic in bf16")
    if sinks is None:
        sinks = torch.full((heads,), -torch.inf, device=q.device)

    out = torch.empty_like(q, memory_format=torch.contiguous_format)
    back = kv_len if window is None else window - 1
    ahead = 0 if causal else q_len
    tile = 64 if head_dim <= 128 and q.dtype != torch.float32 else 32
    flash_kernel[(batch * heads * triton.cdiv(q_len, tile),)](
        q, k, v, out, sinks,
        q.stride(), k.stride(), v.stride(), out.stride(),
        heads, heads // kv_heads, q_len, kv_len, back, ahead, scale,
        HEAD_DIM=head_dim, CHANNELS=max(16, triton.next_power_of_2(head_dim)),
        QUERIES=tile, KEYS=tile,
    )  # fmt: skip
    return out
