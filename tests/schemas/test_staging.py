import os
import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest

from detecture.schemas import DetectureError, Export, staging
from detecture.schemas.folders import MANIFEST
from detecture.schemas.staging import staged_folder

OUT = Path("out")


def write(text):
    with staged_folder(OUT, "test", marker="file") as folder:
        (folder / "file").write_text(text)


def holds_only(text):
    return os.listdir() == ["out"] and (OUT / "file").read_text() == text


def test_a_folder_that_fails_leaves_the_earlier_one():
    write("before")
    with pytest.raises(KeyboardInterrupt), staged_folder(OUT, "test") as folder:
        (folder / "file").write_text("half")
        raise KeyboardInterrupt
    assert holds_only("before")


def test_the_working_folder_is_not_replaced_under_the_user():
    with pytest.raises(DetectureError, match="a folder inside it"), staged_folder(Path(), "test"):
        pass


@pytest.mark.parametrize("killed", [False, True])
def test_a_stop_between_the_two_renames_loses_no_earlier_folder(monkeypatch, tmp_path_factory, killed):
    write("before")
    rename, snapshot = Path.rename, tmp_path_factory.mktemp("snapshot") / "as-a-kill-leaves-it"

    def stop_before_the_second(path, to):
        if path.name == "new":
            shutil.copytree(".", snapshot)
            raise KeyboardInterrupt
        return rename(path, to)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "rename", stop_before_the_second)
        write("after")
    if killed:
        monkeypatch.chdir(snapshot)
        with pytest.raises(DetectureError, match="was stopped"):
            Export(OUT)
        with pytest.raises(ZeroDivisionError), staged_folder(OUT, "test"):
            raise ZeroDivisionError
    assert holds_only("before")


@pytest.mark.parametrize("left", [None, "", '{"test": {"fi', "[]", '{"test": 3}'])
def test_a_lost_manifest_is_rebuilt_if_nothing_would_be_lost_and_else_named(left):
    write("before")
    (OUT / MANIFEST).unlink() if left is None else (OUT / MANIFEST).write_text(left)
    with pytest.raises(DetectureError, match=f"{MANIFEST} is lost or damaged"):
        write("after")
    assert holds_only("before")
    write("before")
    write("after")
    assert holds_only("after")


def test_windows_with_python_3_11(monkeypatch):
    """There `Path.is_mount` is not implemented, and an open file cannot be deleted."""
    sole_writer, unlink, locked = staging.sole_writer, os.unlink, []

    @contextmanager
    def watched(folder):
        with sole_writer(folder):
            locked.append(folder)
            yield
            locked.clear()

    def unlink_unless_open(path, **options):
        if locked and str(path).endswith(".lock"):
            raise PermissionError(32, "The file is being used by another process")
        unlink(path, **options)

    monkeypatch.delattr(Path, "is_mount")
    monkeypatch.setattr(staging, "sole_writer", watched)
    monkeypatch.setattr(os, "unlink", unlink_unless_open)
    write("before")
    write("after")
    assert holds_only("after")
