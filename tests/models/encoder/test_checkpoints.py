import json

import numpy as np
import pytest
import torch
import transformers
from safetensors.torch import load_file, save_file
from torch.testing import assert_close

from harness.core.errors import InputError
from harness.models.encoder import (
    Encoder,
    EncoderConfig,
    load_encoder,
    pack,
    read_config,
    read_word_embeddings,
)
from tests.models.encoder.samples import random_documents, roughen

SIZES = {
    "vocab_size": 50,
    "hidden_size": 32,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "intermediate_size": 48,
    "max_position_embeddings": 66,
}


def save(folder, architecture="Bert", head="Model", **changes):
    config = getattr(transformers, f"{architecture}Config")(**SIZES | changes)
    model = roughen(getattr(transformers, architecture + head)(config)).eval()
    model.save_pretrained(folder)
    return model


def save_as_pickle(folder, weights):
    torch.save(weights, folder / "pytorch_model.bin")
    (folder / "model.safetensors").unlink()


def assert_same_outputs(encoder, model):
    documents, marks = random_documents([60])
    inputs = {"input_ids": torch.from_numpy(documents[0])[None]}
    if model.config.model_type == "longformer":
        flags = np.isin(np.arange(60), marks[0])
        inputs["global_attention_mask"] = torch.from_numpy(flags)[None].long()
    expected = model.base_model(**inputs).last_hidden_state[0, marks[0]]
    output = encoder.eval()(pack(documents, marks, encoder.config))
    assert_close(output, expected, atol=1e-4, rtol=0)


@pytest.mark.parametrize("head", ["Model", "ForMaskedLM"])
@pytest.mark.parametrize("pickled", [False, True])
def test_a_longformer_loads(tmp_path, head, pickled):
    model = save(tmp_path, "Longformer", head, attention_window=[8, 16])
    if pickled:
        save_as_pickle(tmp_path, model.state_dict())
    encoder = load_encoder(tmp_path)
    assert (encoder.config.window, encoder.config.max_tokens) == ((8, 16), 64)
    assert not encoder.config.extended
    assert_same_outputs(encoder, model)


@pytest.mark.parametrize(("architecture", "max_tokens"), [("Bert", 66), ("Roberta", 64)])
def test_dense_attention_is_the_checkpoint_unchanged(tmp_path, architecture, max_tokens):
    model = save(tmp_path, architecture, "ForMaskedLM")
    encoder = load_encoder(tmp_path, attention="dense")
    assert (encoder.config.max_tokens, encoder.config.extended) == (max_tokens, False)
    assert_same_outputs(encoder, model)
    assert torch.equal(read_word_embeddings(tmp_path), model.get_input_embeddings().weight)


@pytest.mark.parametrize(("architecture", "period"), [("Bert", 66), ("Roberta", 64)])
def test_extending_tiles_positions_and_keeps_short_documents_unchanged(
    tmp_path, architecture, period
):
    model = save(tmp_path, architecture)
    encoder = load_encoder(tmp_path)
    assert (encoder.config.max_tokens, encoder.config.extended) == (4096, True)
    assert torch.equal(encoder.positions.weight[period:], encoder.positions.weight[:-period])
    assert_same_outputs(encoder, model)
    storages = [weight.data_ptr() for weight in encoder.parameters()]
    assert len(set(storages)) == len(storages)


def test_old_layer_norm_names_load(tmp_path):
    model = save(tmp_path)
    old = {
        name.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta"): weight
        for name, weight in model.state_dict().items()
    }
    save_as_pickle(tmp_path, old)
    assert_same_outputs(load_encoder(tmp_path), model)


def test_a_config_and_a_state_rebuild_the_encoder(tmp_path):
    model = save(tmp_path, "Longformer", attention_window=[8, 16])
    encoder = load_encoder(tmp_path, checkpointing=True)
    save_file(encoder.state_dict(), tmp_path / "ours.safetensors")
    with torch.device("meta"):
        rebuilt = Encoder(EncoderConfig.model_validate_json(encoder.config.model_dump_json()))
    rebuilt.load_state_dict(load_file(tmp_path / "ours.safetensors"), assign=True)
    assert rebuilt.config == encoder.config
    assert_same_outputs(rebuilt, model)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        ({"model_type": "gpt2"}, "model_type 'gpt2'"),
        ({"model_type": "mine", "auto_map": {"AutoModel": "mine.Mine"}}, "never run"),
        ({"model_type": "vit"}, "not that of a text encoder"),
        ({"hidden_size": None}, "hidden_size"),
        ({"intermediate_size": 64}, "has shape"),
        ({"num_hidden_layers": 3}, "lack encoder.layer.2"),
        ({"model_type": "longformer"}, "lack .*query_global"),
    ],
)
def test_an_unusable_checkpoint_is_refused(tmp_path, edit, message):
    save(tmp_path)
    path = tmp_path / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | edit))
    with pytest.raises(InputError, match=message):
        load_encoder(tmp_path)


def test_missing_and_damaged_files_are_named(tmp_path):
    with pytest.raises(InputError, match=r"config\.json"):
        read_config(tmp_path)
    save(tmp_path)
    (tmp_path / "model.safetensors").write_bytes(b"cut short")
    with pytest.raises(InputError, match="damaged"):
        load_encoder(tmp_path)
    save_as_pickle(tmp_path, {"not a tensor": tmp_path})
    with pytest.raises(InputError, match="more than tensors"):
        load_encoder(tmp_path)
    (tmp_path / "pytorch_model.bin").unlink()
    with pytest.raises(InputError, match="no weights"):
        load_encoder(tmp_path)


@pytest.mark.parametrize("change", [{"window": 7}, {"window": (8, 8, 8)}, {"attention": "full"}])
def test_a_bad_setting_is_named(tmp_path, change):
    save(tmp_path)
    with pytest.raises(InputError, match=next(iter(change))):
        read_config(tmp_path, **change)
