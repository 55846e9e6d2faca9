import sys
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "python"))


@pytest.fixture
def tensors():
    """40 tokens, with 6 query heads on 2 KV heads, far outside a generator's range."""
    import numpy as np

    random = np.random.RandomState(0)
    shapes = {"q": (1, 6, 40, 32), "k": (1, 2, 40, 32), "v": (1, 2, 40, 32)}
    gains = {"q": 0.2, "k": 10, "v": 300}
    return {n: (gains[n] * random.randn(*shape)).astype("f4") for n, shape in shapes.items()}


@pytest.fixture
def store(tmp_path):
    """Saves tensors with each format's own library: as one file, or as a folder of .npy files."""
    import numpy as np
    from safetensors.numpy import save_file

    def store(name, tensors):
        path = tmp_path / name
        if name.endswith(".safetensors"):
            path.parent.mkdir(exist_ok=True)
            save_file({key: np.ascontiguousarray(x) for key, x in tensors.items()}, path)
        else:
            path.mkdir(exist_ok=True)
            for key, tensor in tensors.items():
                np.save(path / f"{key}.npy", tensor)
        return path

    return store
