"""numeric/ against ml_dtypes and ggml's gguf package, bit for bit."""

import ml_dtypes
import numpy as np
import pytest

FLOATS = {
    "fp16": np.float16,  # ml_dtypes leaves this one to NumPy
    "bf16": ml_dtypes.bfloat16,
    "fp8-e4m3": ml_dtypes.float8_e4m3fn,
    "fp8-e5m2": ml_dtypes.float8_e5m2,
    "fp8-e4m3-fnuz": ml_dtypes.float8_e4m3fnuz,
    "fp8-e5m2-fnuz": ml_dtypes.float8_e5m2fnuz,
}

pytestmark = pytest.mark.filterwarnings("ignore:.*encountered in cast")


def every_code(dtype):
    size = np.dtype(dtype).itemsize
    return np.arange(256**size, dtype=f"u{size}").view(dtype)


def hard_values(dtype):
    """Every value and every tie, the fp32 on each side of them, and a spread of all other fp32."""
    values = every_code(dtype).astype(np.float64)
    steps = np.unique(np.abs(values[np.isfinite(values)]))
    steps = np.append(steps, 2 * steps[-1] - steps[-2])  # the first that does not fit
    points = np.concatenate([steps, (steps[1:] + steps[:-1]) / 2, [np.inf, np.nan]])
    bits = points.astype(np.float32).view(np.uint32)
    spread = np.arange(0, 2**31, 50021, dtype=np.uint32)
    positive = np.concatenate([bits - 1, bits, bits + 1, spread]).view(np.float32)
    return np.concatenate([positive, -positive])


def assert_same_bits(actual, expected):
    """Any NaN stands for any other."""
    actual, expected = actual.astype(np.float32), expected.astype(np.float32)
    np.testing.assert_array_equal(actual, expected)
    numbers = ~np.isnan(expected)
    np.testing.assert_array_equal(np.signbit(actual[numbers]), np.signbit(expected[numbers]))


@pytest.mark.parametrize(("name", "dtype"), [*FLOATS.items(), ("int8", np.int8)])
def test_every_code_point_decodes_to_the_same_value(programs, name, dtype):
    assert_same_bits(programs.decode(name, every_code(dtype)), every_code(dtype))


@pytest.mark.parametrize(("name", "dtype"), FLOATS.items())
def test_ties_go_to_even_and_only_eight_bit_formats_saturate(programs, name, dtype):
    values = hard_values(dtype)
    limit = np.float32(ml_dtypes.finfo(dtype).max if name.startswith("fp8") else np.inf)
    assert_same_bits(
        programs.encode(name, values).view(dtype), values.clip(-limit, limit).astype(dtype)
    )


def test_int8_rounds_to_even_saturates_and_stores_nan_as_zero(programs):
    values = hard_values(np.int8)
    expected = np.rint(np.nan_to_num(values)).clip(-128, 127)
    np.testing.assert_array_equal(programs.encode("int8", values).view(np.int8), expected)


def test_fp4_rounds_ties_to_even_and_saturates(programs):
    values = hard_values(ml_dtypes.float4_e2m1fn)
    values = values[~np.isnan(values)]
    np.testing.assert_array_equal(
        programs.encode("mxfp4", values).view(ml_dtypes.float4_e2m1fn).astype(np.float32),
        values.clip(-6, 6).astype(ml_dtypes.float4_e2m1fn).astype(np.float32),
    )


@pytest.fixture(params=["q8_0", "q4_0"])
def ggml(request, needs):
    needs("gguf")
    import gguf

    return gguf, request.param, gguf.GGMLQuantizationType[request.param.upper()]


def test_ggml_blocks_decode_the_same_with_every_finite_step_and_every_code(programs, ggml):
    gguf, name, kind = ggml
    steps = every_code(np.float16)
    steps = steps[np.isfinite(steps)]
    code_bytes = gguf.GGML_QUANT_SIZES[kind][1] - 2
    codes = (np.arange(len(steps))[:, None] + 37 * np.arange(code_bytes)).astype(np.uint8)
    blocks = np.hstack([steps[:, None].view(np.uint8), codes])
    assert_same_bits(programs.decode(name, blocks), gguf.dequantize(blocks, kind).ravel())


def test_ggml_blocks_encode_to_the_same_bytes(programs, ggml):
    gguf, name, kind = ggml
    draw = np.random.default_rng(0)
    sizes = 2.0 ** draw.integers(-24, 12, (4000, 1))
    # Halves of a step of 1, with the extreme at each sign or at both.
    extreme = 127 if name == "q8_0" else 8
    ties = draw.integers(-2 * extreme, 2 * extreme + 1, (4000, 32)) / 2
    ties[:, 5] = draw.choice([-extreme, extreme], 4000)
    ties = (ties * sizes).astype(np.float32)
    beside_ties = np.where(
        ties == 0,
        0,
        np.nextafter(ties, draw.choice([-np.inf, np.inf], ties.shape).astype(np.float32)),
    )
    blocks = np.vstack([draw.normal(size=(4000, 32)) * sizes, ties, beside_ties, np.zeros((1, 32))])
    blocks = blocks.astype(np.float32)
    np.testing.assert_array_equal(
        programs.encode(name, blocks), gguf.quantize(blocks, kind).ravel()
    )
