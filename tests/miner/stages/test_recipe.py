from pathlib import Path

import pytest

from detecture.miner.stages.recipe import load_recipe
from detecture.schemas import DetectureError

MINE = 'extends = "released"\n\n[accept]\nthreshold = 50\n'


def saved(content):
    Path("mine.toml").write_bytes(content if isinstance(content, bytes) else content.encode())
    return "mine.toml"


@pytest.mark.parametrize("content", [MINE, MINE.replace("\n", "\r\n").encode("utf-8-sig"), MINE.upper()])
def test_a_file_changes_only_the_values_that_it_names(content):
    assert load_recipe(saved(content)) == load_recipe("released", 50).model_copy(update={"name": "mine"})


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("[accept]\ntreshold = 50", "accept.treshold"),
        ("[accept]\nthreshold = 50,5", "line 2"),
        ("[accept]\nthreshold = nan", "finite"),
        ("connectivity = 6", "4 or 8"),
        ("regions = 3", "regions"),
        ('extends = "mine"', "extends mine"),
        ("", "is empty"),
        pytest.param("x=" + "[" * 5000 + "]" * 5000, "nested too deeply", id="deep list"),
        pytest.param("extends" + ".a" * 1500 + " = 1", "nested too deeply", id="deep table"),
        ("extends.a = 1", "extends must be"),
        pytest.param("connectivity = " + "4" * 5000, "not valid TOML", id="long number"),
        (MINE.encode("utf-16"), "UTF-8"),
    ],
)
def test_a_mistake_is_named(content, cause):
    with pytest.raises(DetectureError, match=cause):
        load_recipe(saved(content))


def test_a_threshold_off_the_scale_is_refused():
    with pytest.raises(DetectureError, match="threshold"):
        load_recipe("paper", 650)
