import numpy as np
import pytest
import torch
import transformers

from detecture.model.networks.loading import SAM2, pretrained
from detecture.model.networks.pixels import IMAGENET, normalised
from detecture.model.tides.alignment import align_texts
from detecture.model.tides.encoders import load_encoder
from detecture.model.tides.identification import histograms, io_scores, suppressed, wholes
from detecture.model.tides.proposals import filtered, foreground_ious, point_weights, points_in
from detecture.model.tides.segmenters import Sam, Sam2
from detecture.model.tides.settings import Settings
from detecture.model.tides.texts import KINDS, WORDS, kinds_of
from tests.model.tiny import save_clip

CPU = torch.device("cpu")


@pytest.fixture(autouse=True)
def no_gradients():
    with torch.no_grad():
        yield


def noise(side):
    return np.random.default_rng(0).integers(256, size=(side, side, 3), dtype=np.uint8)


def test_clip_surgery_follows_its_formulas(tmp_path):
    encoder = load_encoder(str(save_clip(tmp_path / "clip")), CPU)
    model, texts = encoder.model, encoder.embed(["a cat", "a dog", "background"])
    pixels = normalised([noise(32)], encoder.statistics, model)
    streams = model.vision_model(pixels, output_hidden_states=True).hidden_states
    y = streams[2][0]
    for block, x in zip(model.vision_model.encoder.layers[2:], streams[2:], strict=False):
        heads = block.self_attn.v_proj(block.layer_norm1(x[0])).split(16, dim=1)
        y = y + block.self_attn.out_proj(torch.cat([(v @ v.T / 4).softmax(1) @ v for v in heads], 1))
    patches = torch.nn.functional.normalize(model.visual_projection(model.vision_model.post_layernorm(y[1:])))
    whole = torch.nn.functional.normalize(model.get_image_features(pixels).pooler_output) @ texts.T
    weights = (2 * whole).softmax(1)
    weighted = weights / weights.mean() * (patches @ texts.T)

    cosines, scores = encoder.score_patches([noise(32)], texts)
    assert cosines == pytest.approx(whole.numpy(), abs=1e-5)
    assert scores.reshape(16, 3) == pytest.approx((weighted - weighted.mean(1, keepdim=True)).numpy(), abs=1e-5)


def tiny_sam():
    vision = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "mlp_dim": 32, "image_size": 128}
    torch.manual_seed(0)
    model = transformers.SamModel(
        transformers.SamConfig(vision_config=vision, prompt_encoder_config={"image_size": 128})
    )
    for weight in model.parameters():
        weight.data.normal_(std=weight[0].numel() ** -0.5 if weight.dim() > 1 else 0.5)
    return Sam(model.eval())


@pytest.mark.parametrize("load", [tiny_sam, lambda: Sam2(pretrained(transformers.Sam2Model, SAM2))])
def test_the_rearranged_decoder_gives_the_librarys_masks(load):
    segmenter, points = load(), np.array([(0.25, 0.5), (0.8, 0.1)])
    model, photo = segmenter.model, noise(segmenter.side)
    places = torch.tensor(points * segmenter.side - 0.5).float()[None, :, None]
    plain = model(normalised([photo], IMAGENET, model), input_points=places, input_labels=torch.ones(1, 2, 1).int())
    logits, quality = segmenter.segment(photo, points)
    torch.testing.assert_close(logits, plain.pred_masks[0].flatten(0, 1), atol=5e-3, rtol=1e-3)
    torch.testing.assert_close(quality, plain.iou_scores.flatten(), atol=1e-3, rtol=0)


def test_windows_are_put_back_where_they_came_from():
    class Redness:
        def score_patches(self, pictures, texts):
            scores = np.stack([one[::8, ::8, :2] / np.float32(255) for one in pictures])
            return scores.mean((1, 2)), scores

    photo = np.zeros((96, 128, 3), np.uint8)
    photo[32:64, 80:, 0] = photo[:8, :8, 1] = 255
    settings = Settings(longest_side=128, window_sizes=(32, 64, 128), patch_size=8, least_stride=32)
    assert np.array_equal(
        align_texts(photo, Redness(), torch.eye(2), [0, 1], settings).patches[0], photo[::8, ::8, 0] / 255
    )
    assert (
        align_texts(photo, Redness(), torch.eye(2), [0], settings).patches.sum() == 4 * 6 + 1
    )  # two words for one thing


def test_points_spread_over_the_foreground_without_repeats():
    foreground = np.array([[1, 1, 0, 0], [0, 0, 0, 1]], bool)
    assert points_in(foreground, 2).tolist() == [[0.125, 0.25], [0.875, 0.75]] and len(points_in(foreground, 9)) == 3


def test_a_small_thing_gets_a_point_beside_a_large_one():
    chances = np.zeros((2, 40, 40))
    chances[0], chances[1, 13, 22] = 0.9, 0.6
    assert [22.5 / 40, 13.5 / 40] in points_in(point_weights(chances), 3).tolist()


def test_the_balanced_filter_drops_unstable_masks_and_repeats():
    logits = torch.full((6, 8, 8), -5.0)
    logits[0, :4], logits[3, :4], logits[2, :6], logits[1, 4:] = 5, 5, 5, 0.5
    masks = filtered(logits, torch.tensor([0.5, 1, 0.375, 0.75, 1, 1]), (2, 1), Settings())
    assert masks.quality.tolist() == [0.75, 0.375] and masks.cover.tolist() == [[1, 0], [1, 0.5]]
    assert masks.overlaps[0, 1] == pytest.approx(2 / 3) and masks.votes.tolist() == [[2, 1], [1, 1]]


@pytest.mark.parametrize(
    ("points", "kept"),
    [
        ([("left", "both", None), ("right", "both", None)], ["both"]),  # a shirt, trousers and their wearer
        ([("left", None, None), ("right", None, None), ("both", None, None)], ["left", "right"]),  # cows and a herd
    ],
)
def test_no_part_is_returned_beside_its_whole(points, kept):
    columns = {"left": slice(4), "right": slice(4, 8), "both": slice(8), None: slice(0)}
    quality = {"left": 0.9, "right": 0.8, "both": 0.4, None: 0}
    names = [name for point in points for name in point]
    logits = torch.full((len(names), 8, 8), -5.0)
    for mask, name in zip(logits, names, strict=True):
        mask[:, columns[name]] = 5
    masks = filtered(logits, torch.tensor([quality[name] for name in names]), (2, 2), Settings())
    assert list(np.compress(wholes(masks.quality, masks, 0.7), ["left", "right", "both"])) == kept


def test_every_broad_class_ends_in_things_that_a_photo_is_scored_against():
    rivals = {*WORDS["surfaces"], *WORDS["objects"]}
    assert {kind for name in KINDS for kind in kinds_of(name)} <= rivals | KINDS.keys()
    assert {"car", "bicycle", "boat"} <= set(kinds_of("vehicle")) and not list(kinds_of("car"))


def test_a_mask_is_compared_with_its_own_piece_of_the_foreground():
    foreground = np.array([[1, 0, 1, 1, 0, 1]], bool)
    cover = np.array([[1, 0, 0, 0, 0, 0], [0, 0, 1, 0, 0, 0], [0, 1, 0, 0, 0, 0]], np.float32)
    assert foreground_ious(cover, foreground).tolist() == [1, 0.5, 0]


def test_only_the_largest_cluster_gets_an_io_score():
    scores = np.array([0, 0.4, 0.6, 1])
    embeddings = histograms(np.array([[0, 0, 1, 1], [0, 0, 1, 0], [0, 0.25, 0.75, 0], [1, 0, 0, 0]]), scores, 0.5)
    assert embeddings.tolist() == [[0, 1], [0, 1], [0.25, 0.75], [1, 0]]
    density = np.array([2 + np.exp(-0.25) + np.exp(-4), 1 + 2 * np.exp(-0.25) + np.exp(-2.25)])
    assert io_scores(embeddings, Settings()) == pytest.approx([1, 1, density[1] / density[0], 0])


def test_a_suppressed_mask_suppresses_no_other():
    overlaps = np.array([[1, 0.8, 0], [0.8, 1, 0.8], [0, 0.8, 1]])
    assert suppressed(np.array([0.9, 0.8, 0.7]), overlaps, 0.7).tolist() == [0.9, 0, 0.7]
