import numpy as np
import pytest
import torch
from torch.testing import assert_close

from models.encoder import LibraryEncoder, pack
from models.encoder.checkpoints import library_name
from tests.models.encoder.samples import KINDS, output_and_gradients, random_documents, tiny_encoder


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
