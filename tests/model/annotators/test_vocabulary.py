from pathlib import Path

import numpy as np
import pytest

from detecture.miner.annotators.base import check_descriptions
from detecture.miner.annotators.measured.annotator import MOST_WORDS
from detecture.miner.annotators.measured.colours import colour_name, family_of
from detecture.miner.annotators.measured.patterns import PATTERNS
from detecture.miner.imaging.photos import decode_photo, encode_png
from detecture.miner.samples import make_sample
from detecture.model.annotators import words
from detecture.model.annotators.vocabulary import VocabularyAnnotator, build
from tests.support import banded_mask
from tests.textures import texture


def described(photo, labels=None):
    labels = np.ones(photo.shape[:2], np.uint8) if labels is None else labels
    return VocabularyAnnotator().describe(make_sample("a", encode_png(photo), labels)).descriptions


def test_the_shipped_embeddings_are_those_of_the_vocabulary():
    assert list(words.stored_embeddings()) == words.ALL_PROMPTS
    some = words.ALL_PROMPTS[::250]
    assert all(
        fresh @ words.stored_embeddings()[one] > 0.995 for fresh, one in zip(words.embed(some), some, strict=True)
    )


def test_siglip_has_a_word_for_every_measured_colour():
    steps = range(-100, 101, 5)
    names = {colour_name(lightness, a, b) for lightness in range(0, 101, 5) for a in steps for b in steps}
    others = {word for some in words.ALSO_CALLED.values() for word in some}
    assert set(map(family_of, names)) | others <= set(words.COLOURS.words) and words.ALSO_CALLED.keys() <= names


def test_it_names_materials_and_keeps_a_class_name(sky_over_brick):
    sky, brick = sky_over_brick.regions
    named = sky_over_brick.replace(regions=[sky.replace(class_name="pool, pond"), brick])
    first, second = VocabularyAnnotator().describe(named).descriptions
    assert first.text == "Texture of pool, smooth even light blue, in the upper half" and "brick" in second.name


@pytest.mark.parametrize(
    ("pattern", "word"),
    [("stripes", "lined|banded|striped"), ("zigzags", "zigzag"), ("honeycomb", "honeycomb|honeycombed")],
)
def test_a_generated_pattern_gets_its_word(pattern, word):
    assert set(word.split("|")) & set(described(texture(pattern, 100))[0].appearance.split())


def test_many_regions_some_too_small_to_see_each_get_short_words_of_their_own():
    labels = banded_mask(range(1, 13), (600, 600)).astype(np.uint8)
    labels[0, 0], labels[300:303, 300:303] = 13, 14
    descriptions = described(np.tile(texture("cracks"), (3, 3, 1))[:600, :600], labels)
    check_descriptions(descriptions, 14)
    assert len({one.position for one in descriptions}) == 14
    assert max(len(one.text.split()) for one in descriptions) <= MOST_WORDS


@pytest.mark.parametrize(("kind", "allowed"), [("steel", []), ("aerial", words.FROM_ABOVE.words)])
def test_no_everyday_name_is_given_to_steel_or_to_the_ground_from_above(data, kind, allowed):
    for path in sorted((data / kind / "test/images").iterdir())[:8:2]:
        photo = decode_photo(path.read_bytes(), 384)
        names = {one.name for one in described(photo, banded_mask((1, 2, 3), photo.shape[:2]).astype(np.uint8))}
        assert names <= {*allowed, *(pattern.name for pattern in PATTERNS.values())}, path


def test_a_users_names_are_chosen_from_and_recorded(sky_over_brick):
    Path("names.txt").write_text("Masonry\nzebra\n")
    annotator = build("names.txt", None)
    sky, brick = annotator.describe(sky_over_brick).descriptions
    assert (sky.name, brick.name) == ("flat colour", "Masonry")
    others = VocabularyAnnotator(names=["zebra", "Masonry"]), VocabularyAnnotator(names=["zebra"]), build(None, None)
    assert [other.name == annotator.name for other in others] == [True, False, False]
