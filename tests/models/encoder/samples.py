"""Tiny random encoders and batches."""

import numpy as np
import torch

from harness.models.encoder import Encoder, EncoderConfig

KINDS = ["global+local", "local", "all-global", "dense"]


def tiny_config(**changes):
    sizes = {"vocabulary": 50, "width": 32, "layers": 3, "heads": 2, "ffn": 48, "max_tokens": 700}
    return EncoderConfig(**sizes | {"token_types": 2, "window": 16, "dropout": 0} | changes)


def roughen(model):
    """Fresh weights give almost uniform attention and zero biases, which would hide mistakes."""
    torch.manual_seed(0)
    with torch.no_grad():
        for name, parameter in model.named_parameters():
            parameter.normal_(1 if "norm.weight" in name.lower() else 0, 0.2)
    return model


def tiny_encoder(**changes):
    return roughen(Encoder(tiny_config(**changes)))


def random_documents(lengths, seed=0, every=12):
    """Token ids, and marks at the start and then about one in `every` tokens."""
    rng = np.random.default_rng(seed)
    documents = [rng.integers(2, 50, length) for length in lengths]
    marks = [np.flatnonzero((rng.random(n) < 1 / every) | (np.arange(n) == 0)) for n in lengths]
    return documents, marks


def output_and_gradients(model, packed):
    model.zero_grad()
    output = model(packed)
    direction = torch.randn(output.shape, generator=torch.Generator().manual_seed(1))
    (output * direction.to(output.device)).sum().div(max(len(output), 1)).backward()
    return output.detach(), {name: weight.grad for name, weight in model.named_parameters()}


def saved_bytes(model, packed):
    """The size of the activations that a forward pass keeps for the backward pass."""
    storages = {}

    def note(tensor):
        storages[tensor.untyped_storage().data_ptr()] = tensor.untyped_storage()
        return tensor.detach()

    with torch.autograd.graph.saved_tensors_hooks(note, lambda tensor: tensor):
        model(packed)
    weights = {weight.untyped_storage().data_ptr() for weight in model.parameters()}
    return sum(storage.nbytes() for at, storage in storages.items() if at not in weights)
