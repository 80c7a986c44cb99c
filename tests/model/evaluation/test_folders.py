from pathlib import Path

import numpy as np
import pytest

from detecture.model import evaluate
from detecture.model.evaluation.datasets import open_dataset
from detecture.model.evaluation.folders import FolderOptions
from detecture.schemas import DetectureError
from tests.model.fakes import COLOURS, Bands, write_labelled
from tests.support import banded_mask

THIRDS = banded_mask((1, 2, 3))


def only_case(folder, **options):
    (case,) = open_dataset(Path(folder), None, FolderOptions(**options)).cases()
    return case


@pytest.mark.parametrize(
    "mask", [THIRDS, THIRDS.astype(np.uint16) * 1000, COLOURS[THIRDS], np.dstack([THIRDS * 85] * 3)]
)
def test_with_no_table_each_value_or_colour_is_a_region_and_the_count_is_hidden(mask):
    report = evaluate(write_labelled("set", [mask], table=False), method=(method := Bands()))
    assert (report.mode, method.counts, report.scores["piou"].value) == ("blind", [None], 1)


@pytest.mark.parametrize("mask", [banded_mask((3, 0, 1)), COLOURS[banded_mask((3, 0, 1))]])
@pytest.mark.parametrize("named", ["corpus", "corpus/test"])
def test_a_table_names_the_regions_and_its_void_is_unlabelled(mask, named):
    (write_labelled("corpus/test", [mask]) / "classes.csv").rename("corpus/classes.csv")
    truth = only_case(named).truth
    assert np.array_equal(truth.labels, banded_mask((2, 0, 1)))
    assert [(one.class_id, one.class_name) for one in truth.regions] == [(1, "sky"), (3, "sand")]


def test_values_that_could_be_unlabelled_are_asked_about():
    write_labelled("zero", [banded_mask((0, 1, 2))], table=False)
    write_labelled("ignored", [banded_mask((255, 1, 2))], table=False)
    write_labelled("stray", [banded_mask((7, 1, 2))])
    for folder, mend in (("zero", "--zero-is-region"), ("ignored", "--void 255"), ("stray", "--void 7")):
        with pytest.raises(DetectureError, match=mend):
            only_case(folder)
    assert np.array_equal(only_case("zero", zero_is_region=True).truth.labels, THIRDS)
    for case in (
        only_case("zero", zero_is_region=False),
        only_case("ignored", void=[255]),
        only_case("stray", void=[7]),
    ):
        assert np.array_equal(case.truth.labels, banded_mask((0, 1, 2)))


@pytest.mark.parametrize("out", [None, "out"])
def test_an_evaluation_that_stopped_to_ask_goes_on_with_the_answer(out):
    folder = write_labelled("set", [THIRDS, banded_mask((0, 1, 2))], table=False)
    with pytest.raises(DetectureError, match="holds 0"):
        evaluate(folder, method=Bands(), out=out)
    assert evaluate(folder, method=(method := Bands()), out=out, zero_is_region=True).images == 2
    assert len(method.counts) == 1


def test_an_image_with_no_labelled_pixel_is_counted_and_not_scored():
    report = evaluate(write_labelled("set", [0 * THIRDS, THIRDS]), method=Bands())
    assert (report.images, report.left_out) == (1, {"with no labelled pixel": 1})


def test_real_folders_read_as_their_makers_describe_them(data):
    assert {len(case.truth.regions) for case in open_dataset(data / "outex").cases()} == {5}
    steel, aerial = open_dataset(data / "steel" / "test"), open_dataset(data / "aerial" / "test")
    assert (len(list(steel.cases())), len(steel.names), len(list(aerial.cases())), len(aerial.names)) == (8, 4, 16, 5)
