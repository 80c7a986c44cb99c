import numpy as np
import pytest
import torch

from detecture.model.annotators.crops import inner_rectangle
from detecture.model.annotators.vlm import VlmAnnotator, phrase
from detecture.model.networks.loading import SMOLVLM
from detecture.schemas import DetectureError


def test_smolvlm_describes_what_it_sees(sky_over_brick):
    named = [sky_over_brick.regions[0].replace(class_name="sky"), sky_over_brick.regions[1]]
    annotations = []
    VlmAnnotator(SMOLVLM).annotate([sky_over_brick.replace(regions=named)], annotations.append)
    sky, brick = annotations[0].descriptions
    assert sky.name == "sky" and "brick" in brick.text and annotations[0].annotator == f"vlm:{SMOLVLM}"


def test_qwen_is_asked_through_its_real_classes_and_no_path_is_recorded(tiny_models, sky_over_brick, monkeypatch):
    annotator, annotations = VlmAnnotator(tiny_models["vlm"]), []
    network, processor = annotator._loaded
    generate, replies = network.generate, iter(["a sky. Blue", "smooth and blue", "brick wall", "rough\nand grey"])

    def with_known_words(**inputs):  # random weights write nonsense, so only their reading of the picture is kept
        assert generate(**inputs).shape[1] > inputs["input_ids"].shape[1] and inputs["pixel_values"].any()
        return torch.cat([inputs["input_ids"], processor.tokenizer(next(replies), return_tensors="pt").input_ids], 1)

    monkeypatch.setattr(network, "generate", with_known_words)
    annotator.annotate([sky_over_brick], annotations.append)
    assert [(one.annotator, [each.text for each in one.descriptions]) for one in annotations] == [
        (
            "vlm:qwen",
            ["Texture of sky, smooth and blue, in the upper half", "Texture of brick wall, rough, in the lower half"],
        )
    ]
    with pytest.raises(DetectureError, match="cannot write about pictures"):
        VlmAnnotator(tiny_models["sam"]).describe(sky_over_brick)


@pytest.mark.parametrize(
    ("answer", "kept"),
    [(" rough and grey. It is", "rough and grey"), ("red, rough and very very very worn", "red, rough"), ("\n", "")],
)
def test_an_answer_is_cut_to_one_phrase(answer, kept):
    assert phrase(answer, 5) == kept


def test_a_crop_lies_inside_a_region_that_is_not_convex():
    region = np.zeros((96, 96), bool)
    region[:, :32] = region[72:] = True
    assert region[inner_rectangle(region)].all() and region[inner_rectangle(region)].size >= 32 * 90
