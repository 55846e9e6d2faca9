import math

import pytest

pytestmark = pytest.mark.usefixtures("needs_numpy")


def rounded(values):
    import numpy as np

    from attndiff.numpy_arrays import round_to_bf16

    with np.errstate(all="ignore"):
        return round_to_bf16(np.array(values)).tolist()


def test_every_midpoint_goes_to_the_even_neighbour_and_its_fp64_neighbours_do_not():
    import numpy as np

    from attndiff.numpy_arrays import widen_bf16

    below = np.arange(0x7F7F, dtype=np.uint16)
    midpoints = (widen_bf16(below).astype(np.float64) + widen_bf16(below + 1)) / 2
    assert rounded(midpoints) == (below + below % 2).tolist()
    assert rounded(np.nextafter(midpoints, 0)) == below.tolist()
    assert rounded(-np.nextafter(midpoints, np.inf)) == (below + 0x8001).tolist()


def test_special_values_keep_their_meaning():
    values = [1.0, -0.0, math.inf, -math.inf, 3.4e38, 1e300, 1e-300]
    assert rounded(values) == [0x3F80, 0x8000, 0x7F80, 0xFF80, 0x7F80, 0x7F80, 0]
    assert rounded([math.nan])[0] & 0x7FFF > 0x7F80
