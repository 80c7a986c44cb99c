import numpy as np
import pytest
import torch
from skimage import data as pictures
from transformers import PreTrainedTokenizerFast, SiglipTextModel

from detecture.model import load_method, segment
from detecture.model.asking.method import Asking
from detecture.model.asking.words import reference, rival_prompts, text_vectors
from detecture.model.networks.loading import SIGLIP, pretrained, unit
from detecture.model.networks.texts import embed_texts


def test_textures_keep_their_labels_and_the_rest_goes_to_the_dustbin():
    photo = np.dstack([np.vstack([pictures.brick()[:256], pictures.gravel()[:256]])] * 3)
    questions = [["fur", "gravel", "bricks"], ["bricks"], ["fur"], ["gravel on the right", "gravel on the left"]]
    every, one, absent, placed, beside = Asking().find_each(photo, [*questions, ["bricks", "fur"]])

    def quarters(found):
        return found.labels[96::320, 96::320].tolist()

    assert quarters(every) == [[3, 3], [2, 2]] and [region.label for region in every.regions] == [2, 3]
    assert all(0.5 < region.confidence <= 1 for region in every.regions)
    assert quarters(one) == [[1, 1], [0, 0]]
    assert np.array_equal(beside.labels, one.labels) and beside.regions == one.regions
    assert not absent.labels.any() and not absent.regions
    assert quarters(placed) == [[0, 0], [2, 1]]
    assert Asking().find(np.zeros((1, 7, 3), np.uint8), ["fur"]).labels.shape == (1, 7)


def test_earth_is_the_ground_and_not_the_planet():
    earth, soil, planet = text_vectors(["earth", "soil", "planet earth"], torch.device("cpu"))
    assert earth @ soil > earth @ planet


def test_clean_steel_has_no_rust(data):
    method = load_method(textures=["rust"])
    for name in sorted((data / "steel/examples/images").iterdir())[4:6]:
        assert not segment(name, method=method).regions, name


def test_the_shipped_rivals_and_the_text_tower_agree_with_the_library():
    prompts = rival_prompts()
    assert len(reference().rivals) == len(prompts)
    tokenizer = pretrained(PreTrainedTokenizerFast, SIGLIP)
    ids = tokenizer([prompts[-1]], padding="max_length", max_length=64, return_tensors="pt").input_ids
    with torch.no_grad():
        expected = unit(pretrained(SiglipTextModel, SIGLIP)(ids).pooler_output)[0]
    torch.testing.assert_close(embed_texts(prompts[-1:], torch.device("cpu"))[0], expected, atol=1e-4, rtol=0)
    assert float(reference().rivals[-1, 1] @ expected) == pytest.approx(1, abs=0.01)
