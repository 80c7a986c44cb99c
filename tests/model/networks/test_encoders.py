"""Our own forward passes give what the library's give, with the real weights."""

import pytest
import torch
from skimage import data as pictures
from transformers import AutoModel, AutoTokenizer, Sam2Model, SiglipVisionModel

from detecture.model.networks.encoders import dino, hiera, siglip
from detecture.model.networks.loading import DINO, MINILM, SAM2, SIGLIP, frozen, pretrained, unit
from detecture.model.networks.pixels import IMAGENET, normalised, resized
from detecture.model.networks.sentences import LONGEST, embed_sentences

CPU = torch.device("cpu")


def pixels(height, width, reader):
    return normalised(
        [resized(photo, height, width) for photo in (pictures.chelsea(), pictures.coffee())], IMAGENET, reader
    )


def assert_alike(ours, theirs):
    torch.testing.assert_close(ours, theirs, atol=2e-3, rtol=1e-3)


@pytest.mark.parametrize("onednn", [True, False])
def test_dino(monkeypatch, onednn):
    if not onednn:
        monkeypatch.setattr("torch.backends.mkldnn.is_available", lambda: False)
    library = frozen(AutoModel, DINO, CPU)
    batch = pixels(56, 98, library)
    states = library(batch, output_hidden_states=True).hidden_states
    for layer, ours in zip((3, 12), dino.__wrapped__(CPU)(batch, (3, 12)), strict=True):
        assert_alike(ours.flatten(1, 2), library.layernorm(states[layer])[:, 1:])


def test_hiera():
    library = frozen(Sam2Model, SAM2, CPU)
    batch = pixels(64, 96, library)
    maps, expected = hiera(CPU)(batch), list(library.vision_encoder(batch).fpn_hidden_states)
    expected += library.mask_decoder.conv_s0(expected[0]), library.mask_decoder.conv_s1(expected[1])
    for ours, theirs in zip([*maps, *hiera(CPU).narrowed(maps)], expected, strict=True):
        assert_alike(ours.movedim(3, 1), theirs)


def test_siglip():
    library, tower = frozen(SiglipVisionModel, SIGLIP, CPU), siglip(CPU, SIGLIP)
    batch = pixels(48, 48, library)
    tokens = library(batch, interpolate_pos_encoding=True).last_hidden_state
    assert_alike(tower.tokens(batch), tokens)
    assert_alike(tower.each_pooled(tokens[0]), library.head(tokens[0, :, None]))
    assert_alike(tower.pooled(tokens[0], (torch.arange(9) < 4).float()[None]), library.head(tokens[:1, :4]))


def test_minilm_whatever_a_sentences_company():
    sentences = ["Crème brûlée, with a CRACKED top", "sky", "", "rough " * 200, "sky"]
    library, tokenizer = frozen(AutoModel, MINILM, CPU), pretrained(AutoTokenizer, MINILM)
    for sentence, ours in zip(sentences, embed_sentences(sentences, CPU), strict=True):
        inputs = tokenizer(sentence, truncation=True, max_length=LONGEST, return_tensors="pt")
        torch.testing.assert_close(torch.from_numpy(ours), unit(library(**inputs).last_hidden_state[0].sum(0)))
