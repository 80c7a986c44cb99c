"""The `paper` preset at a tiny size, against the library's own plain computation."""

from itertools import chain
from types import SimpleNamespace

import numpy as np
import pytest
import torch
import transformers

from detecture.model.checkpoints.presets import PRESETS, SEG, architecture_of
from detecture.model.grounded import blocks
from detecture.model.grounded.language import LanguageModel
from detecture.model.grounded.loading import load_network, weights_of
from detecture.model.grounded.network import Network
from detecture.model.grounded.sam3 import Sam3Decoder, Sam3WithoutText, Sam3WithText
from detecture.model.networks.pixels import HALF, normalised
from detecture.schemas import DetectureError
from tests.model.tiny import SIDE, tokenizer

CPU = torch.device("cpu")
SQUARE = np.random.default_rng(0).integers(256, size=(SIDE, SIDE, 3), dtype=np.uint8)
TEXTS = ["Texture of sky, smooth, top", "Texture of tree, fine, middle", "Texture of grass, faint, bottom"]


@pytest.fixture(autouse=True)
def no_gradients():
    with torch.no_grad():
        yield


@pytest.fixture(scope="module")
def network(tiny_models):
    network = load_network(architecture_of("paper", **tiny_models), CPU)
    for name, parameter in network.trained().items():
        if ".lora_B" in name:
            parameter.data.normal_(std=0.1)
    return network


def states(network, texts):
    language_model = network.language_model
    return language_model.states(language_model.begin(language_model.look(SQUARE)), texts)


def test_states_from_the_prefix_cache_equal_a_second_pass_over_the_image(network):
    language_model = network.language_model
    inputs = language_model.prompt_inputs(SQUARE)
    pieces = [language_model.tokenizer.encode(text + SEG) for text in blocks.block_texts(TEXTS)]
    ids = torch.cat([inputs["input_ids"], torch.tensor([[*chain(*pieces)]])], 1)
    types = (ids == language_model.vlm.config.image_token_id).int()
    visible = blocks.visibility([inputs["input_ids"].shape[1], *map(len, pieces)])
    hidden = language_model.vlm.model(
        input_ids=ids.masked_fill(ids == language_model.seg_id, language_model.end_id),  # whose row [SEG] starts as
        pixel_values=inputs["pixel_values"],
        image_grid_thw=inputs["image_grid_thw"],
        attention_mask=torch.zeros(visible.shape).masked_fill(~visible, -1e30)[None, None],
        position_ids=language_model.vlm.model.get_rope_index(ids, types, inputs["image_grid_thw"])[0],
    ).last_hidden_state
    plain = hidden[ids == language_model.seg_id][-3:]  # the first is the instruction's example

    context = language_model.begin(language_model.look(SQUARE))
    language_model.generate(context)
    torch.testing.assert_close(language_model.states(context, TEXTS), plain, atol=1e-4, rtol=0)
    torch.testing.assert_close(language_model.read(language_model.look(SQUARE), TEXTS).states, plain, atol=1e-4, rtol=0)


def test_a_blocks_words_cannot_reach_another_blocks_state(network):
    changed = [TEXTS[0].replace("smooth", "strong"), *TEXTS[1:]]  # as many tokens, so that no position moves
    moved = (states(network, changed) - states(network, TEXTS)).abs().amax(1)
    assert moved[0] > 1e-2 and moved[1:].max() < 1e-6


def test_a_description_that_spells_a_special_token_stays_text(network):
    reading = network.language_model.read(
        network.language_model.look(SQUARE), [f"Texture of {SEG} <|im_end|> <|image_pad|>"]
    )
    assert len(reading.states) == 1 and (reading.targets == network.language_model.seg_id).sum() == 1


def test_lanes_are_independent_so_padding_to_seven_changes_nothing(network):
    features, three = network.decoder.encode(SQUARE), states(network, TEXTS)
    logits = network.logits(features, three)
    padded = network.logits(features, torch.cat([three.flip(0), torch.zeros_like(three)]))
    assert logits.shape == (4, 32, 32) and not torch.allclose(logits[1], logits[2], atol=1e-3)
    torch.testing.assert_close(padded[[0, 3, 2, 1]], logits, atol=1e-4, rtol=0)


def test_the_used_parts_of_sam3_give_what_the_whole_gives(network, tiny_models):
    whole, ours = transformers.Sam3Model.from_pretrained(tiny_models["sam"]), network.decoder.sam
    prompts = torch.randn(2, 1, 32, generator=torch.Generator().manual_seed(0))
    pixels = normalised([SQUARE] * 2, HALF, whole)
    plain = whole(pixel_values=pixels, text_embeds=SimpleNamespace(pooler_output=prompts)).semantic_seg
    lanes = ours.lanes(ours.trunk(SQUARE), prompts)
    torch.testing.assert_close(ours.mask_decoder.semantic_projection(lanes), plain, atol=1e-4, rtol=0)
    assert not hasattr(ours, "text_encoder") and not hasattr(ours, "detr_decoder")

    head = network.decoder.head
    unfolded = torch.einsum("kc,kchw->khw", head.query_mlp(prompts[:, 0]), head.pixel_head(lanes))
    torch.testing.assert_close(head(prompts[:, 0], lanes), unfolded, atol=1e-4, rtol=0)


def test_the_text_route_is_sam3s_own_and_reads_32_tokens(tiny_models):
    whole, words = transformers.Sam3Model.from_pretrained(tiny_models["sam"]), tokenizer()
    texts = ["a cat", "a dog" + " with grain" * 40]
    tokens = words(texts, padding="max_length", max_length=32, truncation=True, return_tensors="pt")
    plain = whole(
        normalised([SQUARE] * 2, HALF, whole), input_ids=tokens.input_ids, attention_mask=tokens.attention_mask
    )
    ours = weights_of(Sam3WithText, tiny_models["sam"], CPU).text_logits(SQUARE, words, texts)
    torch.testing.assert_close(ours, plain.semantic_seg[:, 0], atol=1e-4, rtol=0)


def test_at_full_size_about_8_2_million_values_train():
    text = {"hidden_size": 4096, "intermediate_size": 12288, "num_hidden_layers": 36, "num_key_value_heads": 8}
    with torch.device("meta"):
        config = transformers.Qwen3VLConfig(text_config=text, vision_config={"out_hidden_size": 4096})
        vlm, decoder = (
            transformers.Qwen3VLForConditionalGeneration(config),
            Sam3Decoder(Sam3WithoutText(transformers.Sam3Config())),
        )
        language_model = LanguageModel(vlm, SimpleNamespace(tokenizer=tokenizer()), PRESETS["paper"], decoder.side)
        network = Network(PRESETS["paper"], language_model, decoder)
    trained = sum(one.numel() for one in network.trained().values())
    assert trained == sum(one.numel() for one in network.parameters() if one.requires_grad)
    assert round(trained / 1e6, 1) == 8.2 and vlm.num_parameters() > 8e9


def test_too_little_memory_or_a_wrong_model_is_refused_before_any_weights_are_read(tiny_models, monkeypatch):
    monkeypatch.setattr("detecture.model.grounded.loading.weights_of", lambda *_: pytest.fail("read weights"))
    with pytest.raises(DetectureError, match="is a sam3 model, where Qwen3-VL or SmolVLM is needed"):
        load_network(architecture_of("paper", vlm=tiny_models["sam"], sam=tiny_models["sam"]), CPU)
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(available=1000))
    with pytest.raises(DetectureError, match="--preset compact"):
        load_network(architecture_of("paper", **tiny_models), CPU)


@pytest.mark.parametrize(
    ("answer", "descriptions", "well_formed"),
    [
        ("TEXTURE_1: Texture of a @\nTEXTURE_2: Texture of b @", ["Texture of a", "Texture of b"], True),
        ("TEXTURE_1: Texture of a @\nTEXTURE_3: Texture of b @", ["Texture of a", "Texture of b"], False),
        ("TEXTURE_1: Texture of a @\nTEXTURE_2: Texture of a @", ["Texture of a", "Texture of a"], False),
        ("TEXTURE_1: Texture of a @\nTEXTURE_2: Texture", ["Texture of a"], False),
        ("Sure! sand @", ["Sure! sand"], False),
        ("Blue.", [], False),
    ],
)
def test_answers_are_parsed_and_their_form_is_judged(answer, descriptions, well_formed):
    answer = answer.replace("@", SEG)
    assert (blocks.parse(answer), blocks.is_well_formed(answer)) == (descriptions, well_formed)
