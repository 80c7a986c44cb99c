import json
import os
from pathlib import Path, PurePosixPath, PureWindowsPath

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from detecture.schemas import DetectureError, Run
from detecture.schemas.files import atomic, safe_name, sole_writer, write_file, write_together
from tests.support import files_in

names = st.text(st.sampled_from("a./\\%:é\0 "), max_size=7)


@settings(max_examples=300)
@given(names, names)
def test_safe_names_stay_inside_and_apart(one, other):
    for path in (PurePosixPath(safe_name(one)), PureWindowsPath(safe_name(one))):
        assert not path.anchor and ".." not in path.parts
    assert (safe_name(one) == safe_name(other)) == (one == other)


def test_a_write_that_fails_leaves_the_earlier_file():
    write_file(Path("file"), "before")
    with pytest.raises(OSError, match="No space"), atomic(Path("file")) as file:
        file.write(b"half")
        raise OSError(28, "No space left on device")
    assert os.listdir() == ["file"] and Path("file").read_text() == "before"


@pytest.mark.parametrize(
    ("id_", "name"),
    [("CON", "%43ON"), ("a/nul.x", "a/%6Eul.x"), ("Lpt1 ", "%4Cpt1%20"), ("a./b", "a%2E/b"), ("console", "console")],
)
def test_no_name_is_a_device_on_windows(id_, name):
    assert safe_name(id_) == name


def test_files_that_belong_together_are_all_kept_if_one_cannot_be_written():
    write_together({Path("labels"): "old", Path("record"): "old"})
    with pytest.raises(OSError):
        write_together({Path("labels"): "new", Path("labels/below"): "new", Path("record"): "new"})
    assert files_in(Path()) == {"labels": b"old", "record": b"old"}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (json.dumps({"format_version": 99}), "Upgrade Detecture"),
        ("[]", "does not describe"),
        ("{", "damaged or cut short"),
    ],
)
def test_a_run_of_another_kind_is_refused(content, cause):
    write_file(Path("run/run.json"), content)
    with pytest.raises(DetectureError, match=cause):
        Run("run")


def test_a_folder_that_another_process_removes_while_we_wait_for_it_is_reported_as_busy(monkeypatch):
    def vanished(lock, timeout):
        raise FileNotFoundError(lock.lock_file)

    monkeypatch.setattr("filelock.FileLock.acquire", vanished)
    with pytest.raises(DetectureError, match="Another process"), sole_writer(Path("out")):
        pass
