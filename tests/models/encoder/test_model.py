import numpy as np
import pytest
import torch
from torch.testing import assert_close
from torch.utils._python_dispatch import TorchDispatchMode

from harness.models import fast_cpu
from harness.models.encoder import LibraryEncoder, pack, to_library
from harness.models.encoder.checkpoints import library_name
from harness.models.encoder.flex import Flex
from tests.models.encoder.samples import (
    KINDS,
    output_and_gradients,
    random_documents,
    saved_bytes,
    tiny_config,
    tiny_encoder,
)


@pytest.mark.parametrize("attention", KINDS)
@pytest.mark.parametrize(("window", "every"), [(16, 5), ((8, 64, 32), 40), (256, 200)])
def test_outputs_and_gradients_equal_the_library(attention, window, every):
    encoder = tiny_encoder(attention=attention, window=window)
    documents, marks = random_documents([300, 1, 45, 129, 7, 20], every=every)
    packed = pack(documents, marks, encoder.config, [document % 2 for document in documents])

    output, gradients = output_and_gradients(encoder, packed)
    expected, expected_gradients = output_and_gradients(LibraryEncoder(encoder), packed)

    assert_close(output, expected, atol=1e-4, rtol=0)
    for name, gradient in gradients.items():
        theirs = expected_gradients.pop(f"model.{library_name(name)}")
        assert_close(gradient, theirs[-len(gradient) :], atol=1e-4, rtol=0, msg=name)
    # What the encoder leaves out has no effect.
    assert all(each is None or each.abs().max() < 1e-5 for each in expected_gradients.values())


@pytest.mark.parametrize("attention", KINDS)
def test_a_document_is_unaffected_by_its_companions(attention):
    encoder = tiny_encoder(attention=attention)
    documents, marks = random_documents([700, 0, 9, 30, 30, 450])
    marks[3] = marks[3][:0]
    alone = [encoder(pack([d], [m], encoder.config)) for d, m in zip(documents, marks, strict=True)]
    together = encoder(pack(documents, marks, encoder.config))
    assert_close(together, torch.cat(alone), atol=1e-5, rtol=0)


def test_the_dense_peer_uses_fused_attention():
    assert to_library(tiny_encoder(attention="dense")).config._attn_implementation == "sdpa"


def test_a_single_layer_equals_the_library():
    encoder = tiny_encoder(layers=1)
    packed = pack(*random_documents([90, 9]), encoder.config)
    assert_close(encoder(packed), LibraryEncoder(encoder)(packed), atol=1e-4, rtol=0)


def test_dropout_follows_the_seed_with_or_without_checkpointing():
    def step(seed, checkpointing):
        encoder = tiny_encoder(dropout=0.1, attention_dropout=0.1, checkpointing=checkpointing)
        torch.manual_seed(seed)
        return output_and_gradients(encoder, pack(*random_documents([200, 30]), encoder.config))

    assert_close(step(1, False), step(1, True), atol=0, rtol=0)
    assert not torch.equal(step(1, False)[0], step(2, False)[0])


def test_evaluation_has_no_dropout_and_a_frozen_encoder_no_graph():
    encoder = tiny_encoder(dropout=0.5, attention_dropout=0.5, checkpointing=True).eval()
    packed = pack(*random_documents([200, 30]), encoder.config)
    with torch.inference_mode():
        expected = tiny_encoder()(packed)
    output = encoder.requires_grad_(False)(packed)
    assert torch.equal(output, expected)
    assert output.grad_fn is None


@pytest.mark.parametrize("has_bf16", [False, True])
def test_bf16_is_close_to_fp32(monkeypatch, has_bf16):
    monkeypatch.setattr(fast_cpu, "HAS_BF16", has_bf16)
    encoder = tiny_encoder()
    packed = pack(*random_documents([200, 30], every=40), encoder.config)
    expected, expected_gradients = output_and_gradients(encoder, packed)
    encoder.forward = torch.autocast("cpu", torch.bfloat16)(encoder.forward)
    output, gradients = output_and_gradients(encoder, packed)

    assert 1e-4 < (output - expected).norm() / expected.norm() < 0.03
    for name, gradient in expected_gradients.items():
        assert (gradients[name] - gradient).norm() < 0.1 * gradient.norm(), name


class LargestTensor(TorchDispatchMode):
    elements = 0

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        result = function(*args, **kwargs or {})
        if isinstance(result, torch.Tensor):
            self.elements = max(self.elements, result.numel())
        return result


@pytest.mark.parametrize("attention_dropout", [0, 0.1])
def test_no_tensor_is_near_n_by_n(attention_dropout):
    encoder = tiny_encoder(max_tokens=4096, window=512, attention_dropout=attention_dropout)
    with LargestTensor() as largest:
        packed = pack(*random_documents([4096], every=26), encoder.config)
        output_and_gradients(encoder, packed)
        Flex(packed.local[0])
    assert 4096 * 32 <= largest.elements <= 4096**2 / 8


def test_saved_activations_grow_linearly_and_checkpointing_cuts_them(monkeypatch):
    monkeypatch.setattr("harness.models.encoder.tiled._KEPT_BYTES", 0)  # a bounded extra

    def saved(length, **changes):
        encoder = tiny_encoder(max_tokens=4096, window=512, **changes)
        return saved_bytes(encoder, pack(*random_documents([length], every=26), encoder.config))

    assert saved(4096) < 8.5 * saved(512)
    assert saved(4096, checkpointing=True) < saved(4096) / 3


@pytest.mark.parametrize(
    ("tokens", "marks", "segments", "message"),
    [
        ([3] * 701, [0], None, "cut it to 700"),
        ([3, 50], [0], None, "Token ids"),
        ([3, 4], [2], None, "marks"),
        ([3, 4], [-1], None, "marks"),
        ([3, 4], [1, 1], None, "marks"),
        ([3, 4], [0], [np.array([0, 2])], "Segment ids"),
        ([3, 4], [0], [np.array([0])], "one segment id"),
    ],
)
def test_pack_refuses_what_would_index_out_of_range(tokens, marks, segments, message):
    with pytest.raises(ValueError, match=message):
        pack([np.array(tokens)], [np.array(marks)], tiny_config(), segments)
