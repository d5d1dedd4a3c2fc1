"""Inductor's CUDA back end with no GPU. It leans on private parts of the torch that it names.

A graph is traced on the CPU and given CUDA tensors, and Inductor writes its real code for it. That
code then runs on CPU tensors, with each Triton kernel under Triton's interpreter.
"""

import copy
from contextlib import contextmanager, nullcontext
from types import SimpleNamespace
from typing import NamedTuple
from unittest.mock import patch

import torch
from torch._dynamo.device_interface import CudaInterface
from torch._inductor import compile_fx, config, utils
from torch._inductor.async_compile import AsyncCompile
from torch._inductor.runtime.hints import DeviceProperties
from torch._subclasses import FakeTensor
from torch.nn.attention import flex_attention
from torch.utils import _triton
from torch.utils._pytree import tree_map

CUDA = torch.device("cuda", 0)


class Card(NamedTuple):
    name: str
    capability: int
    processors: int
    shared_memory: int  # the most for one block


CARDS = [
    Card("T4", 75, 40, 65_536),
    Card("A10", 86, 72, 101_376),
    Card("H100", 90, 132, 232_448),
]


def _on_cuda(value):
    if isinstance(value, torch.device):
        return CUDA
    # The scalars that stand for Python's floats stay on the host there too.
    if not isinstance(value, FakeTensor) or (value.dim() == 0 and value.dtype == torch.float64):
        return value
    with value.fake_mode, torch.no_grad():
        moved = value.detach()
    moved.fake_device = CUDA
    return moved


def _compile_for_cuda(graph, inputs, **options):
    graph = copy.copy(graph)
    for module in graph.modules():
        for node in module.graph.nodes:
            node.kwargs = tree_map(_on_cuda, dict(node.kwargs))
            if "val" in node.meta:
                node.meta["val"] = tree_map(_on_cuda, node.meta["val"])
        module.recompile()
    return compile_fx.compile_fx_inner(graph, [*map(_on_cuda, inputs)], **options)


def compiler(graph, inputs, options):
    return compile_fx.compile_fx(graph, inputs, _compile_for_cuda, config_patches=options)


@contextmanager
def emulating(card, load):
    """`load(name, source)` gives what is run in the place of each generated kernel."""
    major, minor = divmod(card.capability, 10)
    properties = SimpleNamespace(
        name=card.name,
        major=major,
        minor=minor,
        multi_processor_count=card.processors,
        shared_memory_per_block_optin=card.shared_memory,
        total_memory=2**34,
        L2_cache_size=2**22,
        regs_per_multiprocessor=65_536,
        max_threads_per_multi_processor=1024,
        warp_size=32,
    )
    kernel_options = flex_attention._apply_kernel_options

    def options_on_cuda(query, key, value, *others, **named):
        own = kernel_options(query, key, value, *others, **named)
        return own | {"OUTPUT_LOGSUMEXP": torch.is_grad_enabled()}

    guards = torch._C._dynamo.guards
    stand_ins = {
        torch.cuda: {
            "get_device_properties": lambda *_: properties,
            "get_device_capability": lambda *_: (major, minor),
            "get_device_name": lambda *_: card.name,
            "current_device": lambda: 0,
            "set_device": lambda *_: None,
            "_DeviceGuard": lambda *_: nullcontext(),
            "device": lambda *_: nullcontext(),
        },
        CudaInterface: {
            "get_device_properties": lambda *_: properties,
            "get_compute_capability": lambda *_: card.capability,
            "is_available": lambda: True,
            "is_bf16_supported": lambda **_: major >= 8,
            "current_device": lambda: 0,
        },
        CudaInterface.Worker: {
            "get_device_properties": lambda *_: properties,
            "current_device": lambda: 0,
        },
        torch._C: {"_cuda_getCurrentRawStream": lambda *_: 0},
        guards: {"_empty_strided_cuda": guards._empty_strided_cpu},
        _triton: {"triton_hash_with_backend": lambda: card.name},
        AsyncCompile: {"triton": lambda _, name, source, **__: load(name, source)},
        flex_attention: {
            "_validate_device": lambda *_: None,
            "_apply_kernel_options": options_on_cuda,
        },
    }
    patches = [patch.multiple(owner, **names) for owner, names in stand_ins.items()]
    settings = config.patch(compile_threads=1, force_disable_caches=True)
    for each in patches:
        each.start()
    for cached in (DeviceProperties.create, _triton.has_triton, utils.is_big_gpu):
        cached.cache_clear()
    torch._dynamo.reset()
    try:
        with settings:
            yield
    finally:
        for each in reversed(patches):
            each.stop()
