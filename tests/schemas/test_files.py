import json
import os
from pathlib import Path, PurePosixPath, PureWindowsPath

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from detecture.schemas import DetectureError, Run
from detecture.schemas.files import atomic, safe_name, write_file
from detecture.schemas.staging import staged_folder

names = st.text(st.sampled_from("a./\\%:é\0 "), max_size=7)


@settings(derandomize=True, max_examples=300, database=None)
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


def test_a_staged_folder_that_fails_leaves_the_earlier_one():
    with staged_folder(Path("out"), "test") as staging:
        write_file(staging / "file", "before")
    with pytest.raises(KeyboardInterrupt), staged_folder(Path("out"), "test") as staging:
        write_file(staging / "file", "half")
        raise KeyboardInterrupt
    assert os.listdir() == ["out"] and Path("out/file").read_text() == "before"


def test_the_working_folder_is_not_replaced_under_the_user():
    with pytest.raises(DetectureError, match="a folder inside it"), staged_folder(Path(), "test"):
        pass


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (json.dumps({"format_version": 99}), "Upgrade Detecture"),
        ("[]", "does not describe"),
        ("{", "does not describe"),
    ],
)
def test_a_run_of_another_kind_is_refused(content, cause):
    write_file(Path("run/run.json"), content)
    with pytest.raises(DetectureError, match=cause):
        Run("run")
