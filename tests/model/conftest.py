import pytest

from detecture.miner import mine
from tests.support import GRASS, SKY, TREE, banded_mask, write_ade20k


@pytest.fixture(scope="session", autouse=True)
def in_float32():
    """Results are compared closely, also on machines that would compute in bfloat16 or on a GPU."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("torch.cpu._is_avx512_bf16_supported", lambda: False)
        patch.setattr("torch.accelerator.current_accelerator", lambda check_available=False: None)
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
    return mine("ade20k", root=write_ade20k(folder / "corpus", masks), out=folder / "run", threshold=30, workers=1).run
