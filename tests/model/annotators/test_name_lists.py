from pathlib import Path

import pytest

from detecture.model.annotators.name_lists import read_names
from detecture.schemas import DetectureError


def names_in(content, file="names.txt"):
    Path(file).write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_names(file)


@pytest.mark.parametrize(
    "content",
    [
        "rust\nbare steel\n",
        "\ufeff# mine\r\n\r\n rust \r\nbare\u00a0steel\r\nRust",
        'name\n"rust",,\nbare_steel;\n',
        "My materials\n\nnote;Name\nred;rust\n;bare steel",
        "1. rust\n2. bare steel",
        "- rust\n- bare steel",
        "id,name,kind\n0,border,void\n1,rust,texture\n2,bare steel,texture",
    ],
)
def test_a_list_reads_the_same_however_it_was_saved(content):
    assert names_in(content) == ["rust", "bare steel"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "0 names"),
        ("rust, steel", "its own line"),
        ("béton".encode("cp1252"), "UTF-8"),
        ("rust".encode("utf-16"), "UTF-8"),
        ("rust\n42", "not a name"),
        ("very " * 7, "Shorten"),
        ("\n".join(f"name {number}" for number in range(1001)), "1,001 names"),
        ("a" * (2 << 20), "over 1 MB"),
    ],
    ids=range(8),
)
def test_a_bad_list_is_refused_with_its_cause(content, cause):
    with pytest.raises(DetectureError, match=f"names.txt.*{cause}"):
        names_in(content)
