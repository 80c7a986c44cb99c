import cv2
import numpy as np
import pytest
from skimage import data as pictures

from detecture.miner.imaging.photos import encode_jpeg
from detecture.model.checkpoints.seen import ScenePrint, SeenScenes
from tests.support import banded_mask

OWN, OTHER = [("folder", "train")], [("coco", "val")]
COFFEE, CAT, TWO, THREE = pictures.coffee(), pictures.chelsea(), banded_mask((1, 2)), banded_mask((1, 2, 3))


def scene(id_, photo, labels=TWO, quality=95):
    return ScenePrint.of(id_, id_.removesuffix("-variant"), encode_jpeg(photo, quality), labels)


@pytest.mark.parametrize(
    ("trained", "tested", "origins", "seen"),
    [
        (scene("1", COFFEE), scene("1", CAT), OWN, False),
        (scene("1", COFFEE), scene("copy", cv2.resize(COFFEE, (300, 200)), THREE, 40), [], True),
        (scene("1", COFFEE), scene("1-variant", CAT), OTHER, True),
        (scene("1-variant", CAT), scene("1", COFFEE), [], True),
        (scene("1-variant", CAT), scene("1", COFFEE, THREE), OWN, True),  # mined anew, by another recipe
        (scene("1-variant", CAT), scene("1", COFFEE, THREE), OTHER, False),
        (scene("1-variant", CAT), scene("2", COFFEE), OWN, False),
    ],
)
def test_a_scene_is_known_by_its_photo_and_a_variant_by_its_regions(trained, tested, origins, seen):
    assert SeenScenes([trained.base_id], [trained], OWN).judge(tested, origins).seen == seen


@pytest.mark.parametrize(
    ("id_", "origins", "seen"), [("1", [], False), ("1", OWN, True), ("ADE_val_00000001", [], True)]
)
def test_with_ids_alone_a_counter_counts_only_within_its_source(id_, origins, seen):
    assert SeenScenes([id_], [], OWN).judge(scene(id_, CAT), origins) == (seen, True)


def test_different_real_photos_are_far_apart(data):
    paths = [*sorted((data / "outex" / "images").iterdir()), *sorted((data / "rwtd" / "images").iterdir())]
    prints = [ScenePrint.of(path.name, path.name, path.read_bytes(), np.zeros((1, 1), np.uint8)) for path in paths]
    seen = SeenScenes([], prints[::2], [])
    assert [seen.judge(one, []).seen for one in prints] == [number % 2 == 0 for number in range(len(prints))]
