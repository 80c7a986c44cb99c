import pytest

from detecture.miner import mine
from detecture.miner.annotators.base import Answer, annotate_each
from detecture.model.networks.encoders import dino, hiera, siglip
from detecture.model.networks.loading import frozen
from detecture.schemas import Description
from tests.support import GRASS, SKY, TREE, banded_mask, write_ade20k


class FewWords:
    """Only words that the tiny tokenizer knows, so that a tiny model can learn them."""

    name = "few-words"

    def annotate(self, samples, save):
        annotate_each(self.describe, self.name, samples, save)

    def describe(self, sample):
        looks = {"sky": "smooth light blue", "tree": "dark green with strong grain", "grass": "green with fine grain"}
        places = ("top", "bottom") if len(sample.regions) == 2 else ("top", "middle", "bottom")
        return Answer(
            descriptions=[
                Description(name=one.class_name, appearance=looks[one.class_name], position=f"across the {place}")
                for one, place in zip(sample.regions, places, strict=True)
            ]
        )


@pytest.fixture(scope="session", autouse=True)
def in_float32():
    """Results are compared closely, also on machines that would compute in bfloat16 or on a GPU."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("torch.cpu._is_avx512_bf16_supported", lambda: False)
        patch.setattr("torch.accelerator.current_accelerator", lambda check_available=False: None)
        for loaded in (frozen, dino, hiera, siglip):  # tests in other folders may have left networks in bfloat16
            loaded.cache_clear()
        yield


@pytest.fixture(scope="session")
def tiny_models(tmp_path_factory):
    """The options that put tiny models into the `paper` preset."""
    from tests.model.tiny import save_qwen, save_sam3

    folder = tmp_path_factory.mktemp("tiny")
    return {"vlm": save_qwen(folder / "qwen"), "sam": save_sam3(folder / "sam3")}


@pytest.fixture(scope="session")
def few_scenes(tmp_path_factory, no_credentials):
    """A described run of three scenes: two with two regions and one with three. Tests must not change it."""
    folder = tmp_path_factory.mktemp("few")
    masks = [banded_mask(classes, (64, 64)) for classes in ((SKY, GRASS), (TREE, GRASS), (SKY, TREE, GRASS))]
    corpus = write_ade20k(folder / "corpus", masks)
    return mine("ade20k", root=corpus, out=folder / "run", threshold=30, annotator=FewWords(), workers=1).run
