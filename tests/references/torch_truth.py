"""What PyTorch makes, in fp64, of the bytes that dump_oracle writes."""

import numpy as np
import torch
from torch.nn.functional import pad, scaled_dot_product_attention

DTYPES = {
    "fp32": torch.float32,
    "fp16": torch.float16,
    "bf16": torch.bfloat16,
    "int8": torch.int8,
    "fp8-e4m3": torch.float8_e4m3fn,
    "fp8-e5m2": torch.float8_e5m2,
    "fp8-e4m3-fnuz": torch.float8_e4m3fnuz,
    "fp8-e5m2-fnuz": torch.float8_e5m2fnuz,
}


def decoded_fp4(dump, name, format_name):
    import ml_dtypes

    stored = dump[name]
    codes = np.stack([stored & 15, stored >> 4], -1).reshape(*stored.shape[:2], -1)
    of_scales, block = {
        "mxfp4": (ml_dtypes.float8_e8m0fnu, 32),
        "nvfp4": (ml_dtypes.float8_e4m3fn, 16),
    }[format_name]
    scales = dump[f"{name}_block_scales"].view(of_scales).astype(np.float64).repeat(block, -1)
    values = codes.view(ml_dtypes.float4_e2m1fn).astype(np.float64) * scales
    return torch.from_numpy(values * dump.get(f"{name}_scale", 1))


def decoded(dump, name, format_name):
    stored = dump[name]
    if format_name.endswith("fp4"):
        return decoded_fp4(dump, name, format_name)
    if format_name not in DTYPES:
        import gguf

        kind = gguf.GGMLQuantizationType[format_name.upper()]
        return torch.from_numpy(gguf.dequantize(stored, kind)).double()
    dtype = DTYPES[format_name]
    shape = (*stored.shape[:2], stored.shape[2] // dtype.itemsize)
    if stored.size == 0:
        return torch.empty(shape, dtype=torch.float64)
    values = torch.from_numpy(stored).view(dtype).double()
    if f"{name}_scale" in dump:
        values *= torch.from_numpy(dump[f"{name}_scale"]).repeat_interleave(32, -1)[..., : shape[2]]
    return values


def diagonal_of(axes, q_len, kv_len):
    return 0 if axes.get("align") == "top-left" else kv_len - q_len


def visible(axes, q_len, kv_len):
    diagonal = diagonal_of(axes, q_len, kv_len)
    keep = torch.ones(q_len, kv_len, dtype=torch.bool)
    if axes["causal"]:
        keep = keep.tril(diagonal)
    if "window" in axes:
        keep = keep.triu(diagonal - axes["window"] + 1)
    if "window_right" in axes:
        keep = keep.tril(diagonal + axes["window_right"])
    if "chunk" in axes:
        query_chunks = (torch.arange(q_len) + diagonal) // axes["chunk"]
        keep &= query_chunks[:, None] == torch.arange(kv_len) // axes["chunk"]
    return keep


def bias_on(scores, dump, axes):
    """All that turns the scaled dot products into logits, as one additive mask."""
    _, q_len, kv_len = scores.shape
    bias = torch.zeros_like(scores)
    if cap := axes.get("softcap"):
        bias += cap * torch.tanh(scores / cap) - scores
    if axes.get("alibi"):
        positions = torch.arange(q_len) + diagonal_of(axes, q_len, kv_len)
        distance = (positions[:, None] - torch.arange(kv_len)).abs()
        bias -= torch.from_numpy(dump["alibi_slopes"]).double()[:, None, None] * distance
    if "mask" in axes:
        masks = torch.as_tensor(dump["mask"]).expand(axes["batch"], -1, -1, -1)
        mask = masks[int(dump["sequence"]), :, :q_len, :kv_len]
        if axes["mask"] == "tree":
            mask = pad(mask[..., :q_len], (kv_len - q_len, 0), value=1)
        bias += mask if axes["mask"] == "additive" else mask.double().log()
    return bias.masked_fill(~visible(axes, q_len, kv_len), -torch.inf)


def attention(dump, axes):
    """One sequence's output and log-sum-exp, and its largest value."""
    q = decoded(dump, "q", axes.get("q_dtype", axes["dtype"]))
    k, v = (decoded(dump, name, axes.get("kv_dtype", axes["dtype"])) for name in "kv")
    if axes.get("v_in_k"):
        v = k[..., : axes["v_head_dim"]]
    scale = axes.get("scale", axes["head_dim"] ** -0.5)
    scores = scale * q @ k.repeat_interleave(len(q) // len(k), 0).mT
    bias = bias_on(scores, dump, axes)

    # A sink is one more key, of zeros, whose bias is its logit.
    k, v, scores = pad(k, (0, 0, 0, 1)), pad(v, (0, 0, 0, 1)), pad(scores, (0, 1))
    bias = pad(bias, (0, 1), value=-torch.inf)
    if axes.get("sinks"):
        bias[..., -1] = torch.from_numpy(dump["sinks"])[:, None]
    out = scaled_dot_product_attention(q, k, v, bias, scale=scale, enable_gqa=True)
    return out.numpy(), (scores + bias).logsumexp(-1).numpy(), float(v.abs().max())


def gradients(dumps, axes):
    """By autograd: dq, dk and dv of each sequence, and the batch's d_sinks and d_mask, if any."""
    shared = {
        name: torch.from_numpy(dumps[0][name]).double().requires_grad_()
        for name in ("sinks", "mask")
        if axes.get(f"d_{name}")
    }
    scale = axes.get("scale", axes["head_dim"] ** -0.5)
    own = []
    for dump in ({**dump, **shared} for dump in dumps):
        q, k, v = (decoded(dump, name, axes["dtype"]).requires_grad_() for name in "qkv")
        keys, values = (tensor.repeat_interleave(len(q) // len(k), 0) for tensor in (k, v))
        scores = scale * q @ keys.mT
        logits = scores + bias_on(scores, dump, axes)
        # With no sink, one of no weight gives a row without keys something to attend to.
        sinks = torch.as_tensor(dump.get("sinks", np.full(len(q), -1e300))).double()
        logits = torch.cat([logits, sinks[:, None, None].expand(-1, q.shape[1], 1)], -1)
        (logits.softmax(-1)[..., :-1] @ values).backward(decoded(dump, "d_out", axes["dtype"]))
        own.append({"dq": q.grad.numpy(), "dk": k.grad.numpy(), "dv": v.grad.numpy()})
    return own, {f"d_{name}": tensor.grad.numpy() for name, tensor in shared.items()}
