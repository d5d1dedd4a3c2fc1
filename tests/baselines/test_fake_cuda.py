"""Each trained system's losses on fake CUDA tensors, which have a device and a type and no values.

That finds a tensor on the wrong device, and a type or a function that autocast refuses.
"""

from contextlib import contextmanager

import numpy as np
import pytest
import torch
from torch._subclasses import FakeTensor, FakeTensorMode
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_map

from harness.baselines.dqn.memory import ReplayMemory
from harness.core.registry import SYSTEMS
from harness.models.words import encoders
from harness.training.hardware import map_tensors
from harness.training.schedule import Schedule
from tests.baselines.trained import documents_of, system_of, varied_rows

CPU, CUDA = torch.device("cpu"), torch.device("cuda", 0)
aten = torch.ops.aten
UNREPEATABLE = {aten.index_add, aten.index_add_, aten.scatter_add, aten.scatter_add_}


class Repeatable(TorchDispatchMode):
    def __torch_dispatch__(self, function, types, arguments=(), named=None):
        if function.overloadpacket in UNREPEATABLE:
            assert not arguments[0].is_floating_point(), f"{function} sums in any order on CUDA"
        return function(*arguments, **named or {})


class WithoutDriver(TorchFunctionMode):
    """Indexing and a few other calls switch to the GPU first, which torch's CPU build cannot."""

    def __torch_function__(self, function, types, arguments=(), named=None):
        if function is torch.Tensor.numpy:
            assert arguments[0].is_cpu
            return np.zeros(arguments[0].shape, str(arguments[0].dtype).removeprefix("torch."))
        try:
            return function(*arguments, **named or {})
        except RuntimeError as error:
            if "not linked with support for cuda" not in str(error):
                raise
        arguments, named = tree_map(lambda each: moved(each, CPU), (arguments, named or {}))
        return tree_map(lambda each: moved(each, CUDA), function(*arguments, **named))


def moved(value, device):
    if isinstance(value, FakeTensor):
        value = value.detach()
        value.fake_device = device
    return device if isinstance(value, torch.device) else value


@contextmanager
def cuda_autocast():
    """`torch.autocast` switches itself off where there is no GPU."""
    torch.set_autocast_dtype("cuda", torch.bfloat16)
    torch.set_autocast_enabled("cuda", True)
    try:
        yield
    finally:
        torch.set_autocast_enabled("cuda", False)


def recur(self, x, state=None):
    """cuDNN's layers have no fake form."""
    assert x.device == self.weight_ih_l0.device
    ways = 1 + self.bidirectional
    last = x.new_empty(self.num_layers * ways, len(x), self.hidden_size)
    return x.new_empty(*x.shape[:-1], self.hidden_size * ways), (last, last)


def unpacked(x, lengths, **_):
    assert lengths.is_cpu
    return x


@pytest.mark.parametrize("name", [name for name, entry in SYSTEMS.items() if entry.trained])
def test_a_loss_and_scores_are_computed_on_the_gpu(name, tiny_encoder, monkeypatch):
    system = system_of(name, tiny_encoder)
    network, documents = system.network, documents_of(system, varied_rows([2, 9, 12]))
    documents = system.shortlisted(documents) if name == "matchsum" else documents
    phases = Schedule(system.settings, network.opening(), 100).phases
    batches = [
        network.collate_training(documents, p.name, np.random.default_rng(0)) for p in phases
    ]
    to_score = network.collate(documents)
    for method in ("store", "recall"):  # they read values
        monkeypatch.setattr(ReplayMemory, method, lambda *_: None)
    monkeypatch.setattr(torch.nn.LSTM, "forward", recur)
    monkeypatch.setattr(encoders, "pack_padded_sequence", unpacked)
    monkeypatch.setattr(encoders, "pad_packed_sequence", lambda x, **_: (x, None))
    monkeypatch.setattr("harness.models.encoder.backend.FUSED_DEVICES", ())
    mode = FakeTensorMode(allow_non_fake_inputs=True)

    def on_cuda(tensor):
        fake = mode.from_tensor(tensor.detach().clone())
        fake.fake_device = CUDA
        return fake

    for module in network.modules():
        for held in (module._parameters, module._buffers):
            held.update({key: on_cuda(each) for key, each in held.items() if each is not None})
    for phase, batch in zip(phases, batches, strict=True):
        batch = map_tensors(batch, on_cuda)
        with mode, torch.no_grad(), cuda_autocast(), Repeatable(), WithoutDriver():
            network.before_step(phase, phase.start)
            network.requires_grad_(False)  # autograd would ask the driver for a stream
            loss = network.loss(batch)
        assert (loss.device.type, loss.dtype, loss.shape) == ("cuda", torch.float32, ())
    network.eval()
    to_score = map_tensors(to_score, on_cuda)
    with mode, torch.no_grad(), cuda_autocast(), Repeatable(), WithoutDriver():
        scores = network.scores(to_score, 3)
    assert len(scores) == len(documents)
