import json
from pathlib import Path

import numpy as np
import pytest

from detecture.model import predict, report_descriptions
from detecture.model.descriptions.landscape import dots_of
from detecture.model.descriptions.reading import Said
from detecture.model.descriptions.variety import effective_count, spread
from detecture.schemas import DetectureError
from tests.model.fakes import Bands, save_photo


def test_spread_and_effective_count_go_from_all_alike_to_all_unlike():
    alike, unlike = np.eye(4)[[0, 0, 0]], np.eye(4)[:3]
    assert [spread(alike), spread(unlike), spread(alike[:1])] == [0, 1, 0]
    assert [effective_count(alike), effective_count(unlike)] == pytest.approx([1, 3])


@pytest.mark.parametrize("count", [1, 2, 6, 40])
def test_like_descriptions_lie_close_on_the_map(count):
    kinds = np.arange(count) % 2
    embeddings = np.eye(8)[kinds] + np.random.default_rng(0).normal(0, 0.05, (count, 8))
    dots = dots_of([[Said("a", "", "", "", "", str(number)) for number in range(count)]], [embeddings])
    places = np.array([(dot.x, dot.y) for dot in dots])
    assert ((places > -0.01) & (places < 1.01)).all()
    if count > 12:
        assert (kinds[np.linalg.norm(places[:, None] - places, axis=2).argsort(1)[:, 1]] == kinds).all()


def test_a_run_and_predictions_are_measured_and_their_text_stays_text(few_scenes):
    texts = ["Texture of sand, pale, at the top", "Texture of sand, pale, At the top", "<script>x</script> moss"]
    predict([save_photo(Path(f"{name}.png")) for name in "ab"], out="predicted", method=Bands(descriptions=texts))
    report = report_descriptions([few_scenes, "predicted"])
    run, predicted = report.varieties
    assert (run.scenes, run.descriptions, run.names, run.repeating_positions) == (3, 7, 3, 0)
    assert (predicted.descriptions, predicted.distinct, predicted.repeating_positions) == (6, 2, 2)
    assert predicted.commonest_words["sand"] == 4 / 6 and 1 < predicted.effective < 2 < run.effective
    page = report.page.read_text("utf-8")
    assert "<script" not in page and "&lt;script&gt;x" in page
    assert sum(dot["times"] for dot in json.loads(report.page.with_name("report.json").read_bytes())["dots"]) == 13


def test_a_wrong_folder_is_refused_and_nothing_is_overwritten(few_scenes):
    predict(save_photo(Path("mine/a.png")), out="wordless", method=Bands(), annotator="none")
    for folders, out, cause in [
        ("mine", "new", "not a folder that"),
        ("wordless", "new", "no descriptions"),
        (few_scenes, "mine", "other files"),
        (few_scenes, "wordless", "other settings"),
    ]:
        with pytest.raises(DetectureError, match=cause):
            report_descriptions(folders, out=out)
    assert not Path("new").exists()
