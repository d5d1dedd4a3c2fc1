"""Each attention kernel against the plain definition of the pattern."""

import numpy as np
import pytest
import torch
from torch.nn import functional as F
from torch.testing import assert_close

from harness.models.encoder import pack
from harness.models.encoder.flex import BLOCK, Flex
from harness.models.encoder.pattern import sees
from harness.models.encoder.stacked import Stacked
from harness.models.encoder.tiled import Tiled
from tests.models.encoder.samples import KINDS, random_documents, tiny_config


def random_batch(seed):
    rng = np.random.default_rng(seed)
    config = tiny_config(attention=KINDS[seed % 4], window=int(rng.choice([2, 30, 256, 512])))
    lengths = rng.choice([0, 1, 2, 17, 64, 127, 128, 129, 256, 500, 700], rng.integers(1, 7))
    documents, marks = random_documents([*lengths, 3], seed, every=rng.choice([1, 4, 30]))
    marks[0] = marks[0][: rng.choice([0, 1000])]
    return config, pack(documents, marks, config)


def patterns(packed):
    return packed.local[0], packed.global_, packed.last


def as_matrix(pattern):
    return sees(pattern.spans, torch.arange(pattern.queries)[:, None], torch.arange(pattern.keys))


@pytest.mark.parametrize("seed", range(40))
def test_the_spans_are_the_longformer_pattern(seed):
    config, packed = random_batch(seed)
    rows = torch.arange(len(packed.tokens))
    is_global = torch.isin(rows, packed.marks) & (config.attention == "global+local")
    is_global |= config.attention == "all-global"
    near = (packed.positions[:, None] - packed.positions).abs() <= config.window // 2
    near |= config.attention == "dense"
    same_document = packed.documents[:, None] == packed.documents
    expected = same_document & (near | is_global[:, None] | is_global)

    local, global_, last = map(as_matrix, patterns(packed))
    assert torch.equal(torch.cat([local, global_]), expected)
    assert torch.equal(last, expected[packed.marks])


@pytest.mark.parametrize("seed", range(16))
@pytest.mark.parametrize("key_heads", [1, 3])
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_tiles_give_masked_attention_and_its_gradients(seed, key_heads, dtype, monkeypatch):
    torch.manual_seed(seed)
    if seed % 2:
        monkeypatch.setattr("harness.models.encoder.tiled._KEPT_BYTES", 0)
    for pattern in (each for each in patterns(random_batch(seed)[1]) if each.queries):
        q = torch.randn(pattern.queries, 3, 4, requires_grad=True)
        k, v = (torch.randn(pattern.keys, key_heads, 4, requires_grad=True) for _ in "kv")
        v = k if seed % 3 == 0 else v
        by_head = (each.expand(-1, 3, -1).transpose(0, 1)[None] for each in (q, k, v))
        expected = F.scaled_dot_product_attention(*by_head, as_matrix(pattern))[0].transpose(0, 1)
        keys = k.to(dtype)
        output = Tiled(pattern)(q.to(dtype), keys, keys if v is k else v.to(dtype), 0.0).float()

        direction = torch.randn_like(output)
        found = output, *torch.autograd.grad(output, (q, k, v), direction)
        wanted = expected, *torch.autograd.grad(expected, (q, k, v), direction)
        if dtype == torch.float32:
            assert_close(found, wanted, atol=2e-5, rtol=1e-4)
        for ours, theirs in zip(found, wanted, strict=True):
            assert (ours - theirs).norm() <= 0.04 * theirs.norm() + 1e-4


@pytest.mark.parametrize("seed", range(8))
def test_stacked_documents_equal_tiles(seed):
    lengths = np.random.default_rng(seed).choice([1, 2, 31, 32, 33, 128], 1 + 5 * seed)
    documents, _ = random_documents(lengths)
    pattern = pack(documents, [*map(np.arange, lengths)], tiny_config(attention="dense")).last
    torch.manual_seed(seed)
    *inputs, direction = (torch.randn(pattern.keys, 3, 4, requires_grad=True) for _ in range(4))
    outputs = (kernel(pattern)(*inputs, 0.0) for kernel in (Stacked, Tiled))
    assert Stacked.suits(pattern)
    assert_close(*((each, *torch.autograd.grad(each, inputs, direction)) for each in outputs))


@pytest.mark.parametrize("seed", range(16))
def test_a_gpus_masks_hide_what_a_cpu_hides(seed):
    for kernel in map(Tiled, patterns(random_batch(seed)[1])):
        for number, tile in enumerate(kernel.pattern.tiles):
            scores = torch.zeros(1, tile.end - tile.start, tile.keys)
            kernel._hide(scores, number, 1)
            assert torch.equal(scores[0].isinf(), kernel._unseen[number])


def test_attention_dropout_is_the_same_in_the_backward_pass():
    pattern = pack(*random_documents([140, 5]), tiny_config()).local[0]
    q = torch.randn(pattern.queries, 2, 2, dtype=torch.float64, requires_grad=True)
    k, v = (torch.randn(pattern.keys, 2, 2, dtype=q.dtype, requires_grad=True) for _ in "kv")

    def attend(q, k, v):
        torch.manual_seed(0)
        return Tiled(pattern)(q, k, v, 0.3)

    assert torch.autograd.gradcheck(attend, (q, k, v), fast_mode=True)


def test_attention_dropout_drops_weights_at_its_rate_and_rescales_the_rest():
    pattern = pack(*random_documents([200]), tiny_config(attention="dense")).local[0]
    zeros = torch.zeros(200, 1, 200)
    weights = Tiled(pattern)(zeros, zeros, torch.eye(200)[:, None], 0.25)
    assert_close(weights.unique(), torch.tensor([0, 1 / 200 / 0.75]))
    assert (weights == 0).float().mean() == pytest.approx(0.25, abs=0.01)
    assert not torch.equal(weights[:100], weights[100:])


def listed_blocks(counts, columns):
    listed = torch.arange(columns.shape[-1]) < counts[0, 0, :, None]
    return torch.zeros_like(listed).scatter(1, columns[0, 0].long(), listed)


@pytest.mark.parametrize("seed", range(40))
def test_the_block_mask_makes_flex_visit_the_pattern_exactly(seed):
    """The kernel skips unlisted blocks, and applies the predicate to partial blocks alone."""
    for pattern in patterns(random_batch(seed)[1]):
        flex = Flex(pattern)
        partial, full, partial_by_key, full_by_key = (
            listed_blocks(flex.tables[f"{name}_num_blocks"], flex.tables[f"{name}_indices"])
            for name in ("kv", "full_kv", "q", "full_q")
        )
        rows, columns = (BLOCK * size for size in full.shape)
        seen = F.pad(as_matrix(pattern), (0, columns - pattern.keys, 0, rows - pattern.queries))
        blocks = seen.unflatten(1, (-1, BLOCK)).unflatten(0, (-1, BLOCK))

        assert torch.equal(partial | full, blocks.any((1, 3)))
        assert not (full & ~blocks.all((1, 3))).any()
        assert not (full & partial).any()
        assert torch.equal(partial_by_key, partial.T) and torch.equal(full_by_key, full.T)
        assert all(
            table.dtype == torch.int32 and table.is_contiguous() for table in flex.tables.values()
        )


def test_most_blocks_of_a_long_document_are_skipped_and_some_need_no_mask():
    config = tiny_config(max_tokens=4096, window=512)
    flex = Flex(pack(*random_documents([4096], every=26), config).local[0])
    partial, full = flex.tables["kv_num_blocks"], flex.tables["full_kv_num_blocks"]
    assert (partial + full).max() <= 8
    assert full.flatten()[:-1].min() >= 2
