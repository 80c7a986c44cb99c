import shutil

import numpy as np
import pytest
from PIL import Image

from detecture.miner import augment, export_hf, mine
from detecture.miner.augmenting.blending import blend, soft_regions
from detecture.miner.augmenting.drops import pass_on
from detecture.miner.samples import pixels_of
from detecture.schemas import Decision, DetectureError, Run
from tests.support import contents_of


@pytest.fixture
def textures(tmp_path):
    (folder := tmp_path / "textures" / "noise").mkdir(parents=True)
    for number, colour in enumerate([(200, 30, 30), (30, 200, 30), (30, 30, 200), (200, 200, 30)]):
        pixels = colour + np.random.default_rng(number).integers(-30, 30, (50, 70, 1))
        Image.fromarray(pixels.astype(np.uint8)).save(folder / f"{number}.png")
    (folder / "broken.jpg").write_bytes(b"\xff\xd8")
    return folder.parent


@pytest.fixture
def run(corpus):
    return mine("ade20k", root=corpus).run


def test_variants_keep_regions_and_base_id_and_are_described_from_their_own_pixels(run, textures):
    bases = {sample.id: sample for sample in Run(run).samples()}
    variants = list(Run(augment(run, textures, strengths=[0.3, 1]).run).samples())

    assert len(variants) == 16 and {variant.base_id for variant in variants} == bases.keys()
    for weak, strong in zip(variants[::2], variants[1::2], strict=True):
        base = bases[weak.base_id]
        change = [np.abs(pixels_of(one)[0] - pixels_of(base)[0].astype(int)).mean() for one in (weak, strong)]
        assert weak.label_map == strong.label_map == base.label_map and 0 < change[0] < change[1]
        for region, original in zip(strong.regions, base.regions, strict=True):
            assert region.class_name is None and original.class_name not in region.description
            assert any(colour in region.appearance for colour in ("red", "green", "blue", "yellow", "purple"))


def test_the_seed_alone_decides_the_variants(run, textures):
    one, same, other = (
        contents_of(augment(run, textures, out=f"out{n}", seed=seed, strengths=[0.5]).run)
        for n, seed in enumerate((1, 1, 2))
    )
    assert one == same != other


def test_dropped_samples_get_no_variants(run, textures):
    sample = next(Run(run).samples())
    Run(run).decisions.append([Decision(id=sample.id, digest=sample.digest, dropped=True)])
    assert sample.id not in {one.base_id for one in Run(augment(run, textures, strengths=[1]).run).samples()}


def test_a_later_drop_reaches_the_variants_wherever_they_go(run, textures):
    def scenes(variants):
        return {one.base_id for one in Run(variants).samples()}

    variants, (first, second, *_) = augment(run, textures, strengths=[1]).run, Run(run).samples()
    whole = scenes(variants)
    Run(run).decisions.append([Decision(id=first.id, digest=first.digest, dropped=True)])
    Run(run).decisions.append([Decision(id=second.id, digest=second.digest, regions=[1, 0, 3])])
    assert scenes(variants) == whole - {first.id, second.id}

    assert augment(run, textures, strengths=[1]).mined == 1
    assert [len(one.regions) for one in Run(variants).samples() if one.base_id == second.id] == [2]
    Run(run).decisions.append(
        [Decision(id=first.id, digest=first.digest), Decision(id=second.id, digest="", dropped=True)]
    )
    pass_on(run)
    shutil.rmtree(run)
    assert scenes(variants.rename("moved")) == whole - {second.id}


def test_a_variant_cannot_be_exported_apart_from_its_photo(run, textures):
    variants = Run(augment(run, textures, strengths=[1]).run)
    variants.update(split="train")
    with pytest.raises(DetectureError, match="Two splits share 8 photos"):
        export_hf(run, variants.path)


def test_one_texture_on_both_sides_leaves_no_seam():
    labels = np.array([1, 2], np.uint8).repeat(200)[None].repeat(400, axis=0)
    labels[:, 199:202] = 0  # a sliver of no region, as real masks have
    random = np.random.default_rng(0)
    texture = random.normal(128, 30, (400, 400, 1)).clip(0, 255).astype(np.uint8).repeat(3, axis=2)
    picture = blend(np.zeros((400, 400, 3), np.uint8), soft_regions(labels), [texture, texture], 1, random)

    grey = picture[..., 0].astype(float)
    contrast, steps = grey.std(axis=0), np.abs(np.diff(grey, axis=1)).mean(axis=0)
    for profile in (contrast, steps, grey.mean(axis=0)):  # neither a dull band, nor a cut, nor a dark line
        away = np.r_[profile[20:180], profile[220:380]]
        assert 0.95 * away.min() < profile[195:205].min() and profile[195:205].max() < 1.05 * away.max()


@pytest.mark.parametrize("strengths", [[0], [1.5], [float("nan")]])
def test_a_strength_off_the_scale_is_refused(run, textures, strengths):
    with pytest.raises(DetectureError, match="--strength"):
        augment(run, textures, strengths=strengths)


def test_too_few_textures_are_refused(run, textures):
    for number in (0, 1):
        (textures / "noise" / f"{number}.png").unlink()
    with pytest.raises(DetectureError, match="2 readable photos"):
        augment(run, textures)
