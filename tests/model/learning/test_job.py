import errno
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from detecture.miner.sources.files.finding import photos_in
from detecture.model import learn, load_method
from detecture.model.learning import checkpoint, course
from detecture.model.learning.fitting import Fitting
from detecture.schemas import DetectureError
from detecture.schemas.files import sole_writer
from tests.model.fakes import run_detecture
from tests.model.learning.pictures import scene, write_corpus
from tests.support import files_in

pytestmark = pytest.mark.usefixtures("quick")


def accuracy(folder, ids=(2, 7), labels=(2, 7)):
    photo, mask = scene(50, ids)
    found = load_method(folder).partition(photo).labels
    return min((found[mask == id_] == label).mean() for id_, label in zip(ids, labels, strict=True))


def test_it_scores_what_it_set_aside_and_writes_a_checkpoint_that_names_no_place(learnt):
    assert (learnt.examples, len(learnt.set_aside), learnt.whole_examples) == (4, 1, True)
    assert min(learnt.ious) > 0.8 and accuracy(learnt.checkpoint) > 0.9
    files = files_in(learnt.checkpoint)
    assert files.keys() == {"learning.json", "weights.safetensors", "README.md"} and learnt.mistakes.is_file()
    assert not any(learnt.checkpoint.parents[1].name.encode() in content for content in files.values())
    assert f"| 2 | 2 | water | 39,000 | {learnt.ious[0]:.3f} |" in files["README.md"].decode()
    assert not [file for file in photos_in(learnt.checkpoint.parents[1]) if "mistakes" in file.name]


def test_strokes_on_one_picture_are_enough_and_ids_that_no_label_map_holds_are_renumbered():
    def strokes(mask):
        return np.where((np.arange(len(mask)) % 30 == 15)[:, None], mask, 9).astype(np.uint16)

    table = "id,name,kind\n0,sand,\n1,snow,\n2,water,\n300,moss,\n9,unlabelled,void\n"
    report = learn(write_corpus("corpus", [0], (0, 2, 300), table, strokes), out="out", steps=50)
    assert [(one.label, one.name) for one in report.classes] == [(2, "water"), (3, "sand"), (4, "moss")]
    assert not report.whole_examples and accuracy("out", (0, 2, 300), (3, 2, 4)) > 0.8
    assert all(words in " ".join(report.notes) for words in ("sand (id 0) is 3", "unlabelled (96.9%)", "them: snow"))


def test_the_labels_that_are_set_aside_are_unseen_until_they_are_scored(monkeypatch):
    """Only the example that is set aside has its classes swapped, so a network that has not seen it fails on it."""
    root = write_corpus("corpus", range(4))
    [aside] = learn(root, out="first", steps=2).set_aside
    write_corpus(root, [int(aside)], painted=lambda mask: 9 - mask)
    stocks, crops = [], course.Crops
    monkeypatch.setattr(course, "Crops", lambda windows, *rest: stocks.append(windows) or crops(windows, *rest))
    report = learn(root, out="second", steps=24)

    def is_swapped(window):
        return window.pixels[window.labels == 1][:, 0].float().mean() > 128

    assert report.set_aside == [aside] and report.mean_iou < 0.2
    assert [sum(map(is_swapped, windows)) for windows in stocks] == [0, 1]


def test_the_command_lists_bad_pictures_repeats_no_work_and_keeps_a_checkpoint_from_other_examples():
    root = write_corpus("corpus", range(4))
    (root / "images" / "0.png").write_text("not a photo")
    (root / "masks" / "1.png").unlink()
    first = run_detecture("learn", root, "--out", "out", "--steps", 2)
    assert first.exit_code == 0 and "0: not a picture" in first.stdout and "1: it has no mask" in first.stdout
    before = files_in(Path("out"))
    assert json.loads(run_detecture("learn", root, "--out", "out", "--steps", 2, "--json").stdout)["learnt_before"]
    other = run_detecture("learn", write_corpus(root, [5]), "--out", "out", "--steps", 2)
    assert other.exit_code == 1 and "another --out" in other.stderr and files_in(Path("out")) == before


@pytest.mark.parametrize("failing", ["weights.safetensors", "README.md"])
def test_a_full_disk_leaves_no_checkpoint_and_the_same_command_makes_the_same_one(failing, monkeypatch):
    root, write = write_corpus("corpus", range(2)), checkpoint.write_file

    def write_until_full(path, content):
        if path.name == failing:
            raise OSError(errno.ENOSPC, "No space left on device")
        write(path, content)

    with monkeypatch.context() as patch, pytest.raises(OSError):
        patch.setattr(checkpoint, "write_file", write_until_full)
        learn(root, out="out", steps=2)
    with pytest.raises(DetectureError, match="has not finished"):
        load_method("out")
    assert files_in(learn(root, out="out", steps=2).checkpoint) == files_in(learn(root, out="new", steps=2).checkpoint)


@pytest.mark.parametrize("stop", [2, 5], ids=["before the scoring", "after it"])
def test_a_stopped_course_resumes_to_the_same_checkpoint(stop, monkeypatch):
    root, step, taken = write_corpus("corpus", range(3)), Fitting.step, []
    whole = learn(root, out="whole", steps=8)

    def stopping_once(fitting, crops):
        taken.append(fitting.done)
        if len(taken) == stop + 1:
            raise KeyboardInterrupt
        step(fitting, crops)

    monkeypatch.setattr(course, "SAVE_SECONDS", 0)
    monkeypatch.setattr(Fitting, "step", stopping_once)
    with pytest.raises(KeyboardInterrupt):
        learn(root, out="out", steps=8)
    damaged = Path(shutil.copytree("out", "damaged"), "state.pt")
    assert learn(root, out="out", steps=8).ious == whole.ious and taken == [*range(stop + 1), *range(stop, 8)]
    assert files_in(Path("out")) == files_in(Path("whole")) and not Path("out/state.pt").exists()

    content = damaged.read_bytes()
    for part in (b"", content[: len(content) // 2], content[:500_000] + b"junk" + content[500_004:]):
        damaged.write_bytes(part)
        with pytest.raises(DetectureError, match=r"state\.pt is damaged"):
            learn(root, out="damaged", steps=8)


def test_a_second_process_and_a_folder_of_other_files_are_refused():
    root = write_corpus("corpus", range(2))
    with sole_writer(Path("out")), pytest.raises(DetectureError, match="Another process"):
        learn(root, out="out", steps=2)
    with pytest.raises(DetectureError, match="holds other files"):
        learn(root, out=root, steps=2)


def test_damaged_weights_are_named(learnt):
    weights = Path(shutil.copytree(learnt.checkpoint, "copy")) / "weights.safetensors"
    weights.write_bytes(weights.read_bytes()[:-4] + b"junk")
    with pytest.raises(DetectureError, match="lost or damaged"):
        accuracy("copy")


@pytest.mark.parametrize(
    ("ids", "message"), [((2, 300), "holds 300, which is no class"), ((2, 9), "one class, water"), ((9,), "no pixel")]
)
def test_masks_that_cannot_teach_are_refused_before_anything_is_written(ids, message):
    with pytest.raises(DetectureError, match=message):
        learn(write_corpus("corpus", range(2), ids), out="out")
    assert not Path("out").exists()


def test_deep_photos_are_predicted_at_the_levels_that_were_learnt():
    root = write_corpus("corpus", range(2))
    for path in (root / "images").iterdir():
        Image.fromarray(np.asarray(Image.open(path))[..., 0] * np.uint16(16)).save(path)
    learn(root, out="out", steps=2)
    Image.fromarray(np.full((20, 20), 700, np.uint16)).save("dark.png")  # alone, it would pass for 10 bits
    assert run_detecture("predict", "dark.png", "--checkpoint", "out").exit_code == 0
    assert json.loads(Path("predictions/dark.json").read_text())["levels"] == [0, 4095]


def test_an_unlisted_0_is_unlabelled_unless_the_masks_seem_to_count_from_it():
    report = learn(write_corpus("strokes", range(2), (0, 2, 7)), out="out", steps=2)
    assert [one.id for one in report.classes] == [2, 7] and "void (33.3%)" in report.notes[0]
    shifted = write_corpus("shifted", range(2), (0, 2, 7), "id,name\n1,a\n2,b\n3,c\n", lambda mask: mask % 6)
    with pytest.raises(DetectureError, match="hold 0 and never 3"):
        learn(shifted, out="other", steps=2)
