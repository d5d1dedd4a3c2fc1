"""Encoders other than Longformer and BERT, against transformers on tiny random weights."""

import shutil

import numpy as np
import pytest
import torch
import transformers
from torch.testing import assert_close

from harness.api.summarizing import Summarizer
from harness.core.errors import InputError
from harness.core.registry import SYSTEMS
from harness.models.encoder import blank_encoder, load_encoder, pack
from harness.models.encoder.checkpoints import modern_weight
from harness.run.specs import Spec
from tests.baselines.trained import documents_of, fit, varied_rows
from tests.models.encoder.samples import output_and_gradients, random_documents, roughen

SIZES = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
BERT_LIKE = SIZES | {"intermediate_size": 48, "max_position_embeddings": 66}
MARKS = {f"{name}_token_id": 0 for name in ("pad", "bos", "eos", "cls", "sep")}
ARCHITECTURES = {
    "distilbert": SIZES | {"hidden_dim": 48, "max_position_embeddings": 66},
    "mpnet": BERT_LIKE,
    # As DeBERTa-v3 has it.
    "deberta-v2": BERT_LIKE
    | {"relative_attention": True, "position_biased_input": False, "position_buckets": 16}
    | {"pos_att_type": ["p2c", "c2p"], "norm_rel_ebd": "layer_norm", "share_att_key": True},
    "electra": BERT_LIKE | {"embedding_size": 16},
    "big_bird": BERT_LIKE | MARKS | {"block_size": 4, "num_random_blocks": 1},
    "albert": BERT_LIKE | {"embedding_size": 16},
    "convbert": BERT_LIKE | {"embedding_size": 32},
    "bert": BERT_LIKE | {"hidden_act": "relu"},
    "t5": {"d_model": 32, "d_kv": 16, "d_ff": 48, "num_layers": 2, "num_heads": 2},
    "modernbert": BERT_LIKE | MARKS | {"num_hidden_layers": 4, "local_attention": 8},
}
EACH = pytest.mark.parametrize("kind", ARCHITECTURES)


def save(folder, kind, vocabulary=50, **changes):
    sizes = ARCHITECTURES[kind] | {"vocab_size": vocabulary} | changes
    model = transformers.AutoModel.from_config(transformers.AutoConfig.for_model(kind, **sizes))
    roughen(model).eval().save_pretrained(folder)
    if kind == "big_bird":
        model.set_attention_type("original_full")
    return model.encoder if kind == "t5" else model


def one_by_one(model, documents, marks):
    outputs = (model(torch.from_numpy(tokens)[None])[0][0] for tokens in documents)
    return torch.cat([states[wanted] for states, wanted in zip(outputs, marks, strict=True)])


@EACH
def test_outputs_are_the_librarys_whatever_the_companions(kind, tmp_path):
    model = save(tmp_path, kind)
    documents, marks = random_documents([60, 1, 55, 9, 60, 31])
    encoder = load_encoder(tmp_path).eval()
    rebuilt = blank_encoder(encoder.config).eval()
    rebuilt.load_state_dict(encoder.state_dict())
    for each in (encoder, rebuilt):
        output = each(pack(documents, marks, each.config))
        assert_close(output, one_by_one(model, documents, marks), atol=1e-4, rtol=0)
    assert encoder.backend == ("tiled" if kind == "modernbert" else "transformers")


def assert_modernbert_is_the_librarys(folder, model, documents, marks, **changes):
    encoder = load_encoder(folder, dropout=0, **changes).to(model.dtype)
    output, gradients = output_and_gradients(encoder, pack(documents, marks, encoder.config))
    model.zero_grad()
    expected = one_by_one(model, documents, marks)
    direction = torch.randn(output.shape, generator=torch.Generator().manual_seed(1))
    (expected * direction).sum().div(len(output)).backward()
    assert_close(output, expected, atol=1e-4, rtol=1e-4)
    for name, gradient in gradients.items():
        theirs = modern_weight(name, lambda name: model.get_parameter(name).grad)
        assert (gradient - theirs).abs().max() <= 1e-4 * max(theirs.abs().max(), 1), name


@pytest.mark.parametrize("layers", [1, 4, 5])  # the last is global, or local
@pytest.mark.parametrize(("every", "checkpointing"), [(1, False), (12, True)])
def test_modernberts_gradients_are_the_librarys(tmp_path, layers, every, checkpointing):
    model = save(tmp_path, "modernbert", num_hidden_layers=layers, max_position_embeddings=400)
    batch = random_documents([300, 1, 40, 40, 131], every=every)
    assert_modernbert_is_the_librarys(tmp_path, model, *batch, checkpointing=checkpointing)


@pytest.fixture
def folder_of(tiny_encoder, tmp_path):
    def make(kind):
        tokenizer = transformers.AutoTokenizer.from_pretrained(tiny_encoder)
        save(tmp_path / kind, kind, len(tokenizer))
        tokenizer.save_pretrained(tmp_path / kind)
        return tmp_path / kind

    return make


def resolved(name, **settings):
    return Spec.checked(name, SYSTEMS[name], "demo", settings).resolved()


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        *(("long-trans-extr", kind) for kind in ARCHITECTURES),
        *(("bertsumext", "deberta-v2"), ("long-trans-plus", "big_bird")),
        *(("bert-extr", kind) for kind in ("electra", "modernbert")),
        *(("hssas", "mpnet"), ("hibert", "distilbert")),
    ],
)
def test_a_system_trains_and_reads_a_long_article_to_its_end(name, kind, folder_of, tmp_path):
    folder = folder_of(kind)
    system = resolved(name, encoder=str(folder), steps=3, precision="fp32").make()
    documents = documents_of(system, varied_rows([25, 3, 9, 2]))
    assert documents.subwords.document_lengths[0] > 2 * 66
    fit(system, documents, tmp_path)
    if not system.greedy:
        assert np.isfinite(system.score(documents, 3)[0]).all()
    shutil.rmtree(folder)
    assert Summarizer(checkpoint=tmp_path / "checkpoint")(documents.sentences[0]).indices


def test_attention_settings_are_refused_or_yield(folder_of):
    encoder = str(folder_of("distilbert"))
    spec = resolved("long-trans-extr", encoder=encoder)
    assert spec.settings["attention"] == "own"
    assert spec.description.sentence_encoder == "distilbert 2x32, its own attention"
    assert "66 tokens at once" in spec.description.differences
    for setting in ({"attention": "global+local"}, {"window": 32}):
        with pytest.raises(InputError, match=f"{next(iter(setting))}=.* cannot apply"):
            resolved("long-trans-extr", encoder=encoder, **setting)


@pytest.mark.parametrize("kind", ["modernbert", "distilbert"])
def test_only_the_first_layers_are_kept(kind, folder_of):
    encoder = str(folder_of(kind))
    whole, cut = (
        resolved("long-trans-plus", encoder=encoder, encoder_layers=n)
        .make()
        .pretrained()[0]
        .state_dict()
        for n in (None, 1)
    )
    assert 0 < len(cut) < len(whole)
    assert all(torch.equal(weight, whole[name]) for name, weight in cut.items())
    with pytest.raises(InputError, match="fewer layers"):
        resolved("long-trans-plus", encoder=encoder, encoder_layers=99)
