"""Generated Triton kernels: interpreted on CPU tensors, or compiled for their GPU.

Triton chooses between the two as it is imported, so compiling is a command of its own:
`python -m tests.cuda.kernels FILE...` prints the shared memory that each kernel needs.
"""

import sys
from pathlib import Path

import triton.language as tl
from torch._inductor import config
from torch._inductor.codecache import PyCodeCache
from torch._inductor.runtime import triton_helpers

triton_helpers.set_driver_to_gpu = lambda: None


def interpreted(name, source):
    module = PyCodeCache.load(source)
    # The interpreter has no libdevice, and Triton has the same functions.
    module.libdevice = tl.math
    return getattr(module, name)


def shared_memory(path):
    """The least of its configurations', as Inductor passes over those that do not fit."""
    kernel = getattr(PyCodeCache.load(path.read_text()), path.stem.partition("-")[0])
    built = [kernel._precompile_config(each).kernel for each in kernel.configs]
    assert all(each.asm["cubin"] for each in built)
    return min(each.metadata.shared for each in built)


if __name__ == "__main__":
    config.use_static_triton_launcher = False
    print(*(shared_memory(Path(name)) for name in sys.argv[1:]))
