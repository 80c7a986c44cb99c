from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from detecture.miner.classes import ClassInfo, Kind
from detecture.miner.classes.choice import choose_classes
from detecture.miner.classes.files import parse_classes
from detecture.miner.kinds import kind_of, plain_name
from detecture.schemas import DetectureError

CLEAN = "id,name,kind\n0,background,void\n1,crépi,texture\n2,sky,object\n"
CLASSES = [(0, "background", Kind.VOID), (1, "crépi", Kind.TEXTURE), (2, "sky", Kind.OBJECT)]


def parsed(text, file="classes.csv"):
    return parse_classes(text.encode() if isinstance(text, str) else text, file)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        "My classes,,\n,,\n" + CLEAN.replace("\n", "\n,,\n\n"),
        'Kind,Notes,Class ID,Name\nVoid,,0.0,background\nTEXTURE,"a, b\nc",1,"crépi"\nObject,,002,sky,,',
        CLEAN + "# a remark\n" + CLEAN,
    ],
)
def test_a_table_as_spreadsheets_save_it(text):
    assert [info[:3] for info in parsed(text)] == CLASSES


@pytest.mark.parametrize(
    "file, text, colour",
    [
        ("class_names.txt", "_background_\nsky\n\n", None),
        ("labels.txt", "0: unlabeled\n\n1: sky", None),
        ("labelmap.txt", "# label:color_rgb:parts:actions\nbackground:0,0,0::\nsky:1,2,3::\n", (1, 2, 3)),
        ("label_colors.txt", "0 0 0 Void\n1 2 3\tsky", (1, 2, 3)),
        ("class_dict.csv", "name,r,g,b\nVoid,0,0,0\nsky,1,2,3", (1, 2, 3)),
        ("_classes.csv", "Pixel Value, Class\n0, background\n1, sky", None),
        ("colormap.txt", "0 void 0 0 0\n1 sky 1 2 3", (1, 2, 3)),
        ("colormap.txt", "-1 none 9 9 9\n0: void (0, 0, 0)\n1: sky (1, 2, 3)", (1, 2, 3)),
        ("colormap.txt", "0 0 0 0 void\n1 1 2 3 sky", (1, 2, 3)),
        ("colormap.txt", "void #000000\nsky #010203", (1, 2, 3)),
        (
            "c.json",
            '{"labels": [{"name": "void"}, {"name": "nature--sky", "readable": "sky", "color": [1, 2, 3]}]}',
            (1, 2, 3),
        ),
        ("c.json", '{"labels": [{"name": "void", "color": [1, 2, 3]}, {"name": "sky", "color": [1, 2, 3]}]}', None),
        ("c.json", '{"names": ["void", "sky"], "colormap": [[0, 0, 0], [1, 0.2, 0]]}', (255, 51, 0)),
        ("c.json", '{"sky": [1, 1, 1]}', (1, 1, 1)),
        ("meta.json", '{"classes": [{"title": "sky", "id": 6509759, "color": "#010203"}]}', (1, 2, 3)),
        ("data.yaml", "names:\n  0: background\n  1: sky", None),
        ("config.json", '{"id2label": {"0": "unlabeled", "1": "sky"}}', None),
        ("c.json", '[{"id": 0, "name": "void"}, {"id": 1, "name": "sky", "color": [1, 2, 3]}]', (1, 2, 3)),
    ],
)
def test_tools_own_lists(file, text, colour):
    first, second = parsed(text, file)
    assert (first.id, first.kind, second) == (0, Kind.VOID, ClassInfo(1, "sky", Kind.TEXTURE, colour))


def test_labelmes_ignore_takes_no_id_from_the_others():
    assert [info.id for info in parsed("__ignore__\n_background_\nsky", "labels.txt")] == [255, 0, 1]


@pytest.mark.parametrize(
    "file, text, message",
    [
        ("c.csv", CLEAN.encode("cp1252"), "not UTF-8"),
        ("c.csv", CLEAN.encode("utf-16"), "not UTF-8"),
        ("c.csv", CLEAN.partition("\n")[2], "no row holds the headings"),
        ("c.txt", CLEAN.partition("\n")[2], "line 1 .* is not a class"),
        ("c.csv", "id,name,kind\n", "lists no classes"),
        ("c.csv", "name,kind\nsky,texture", "no column headed id"),
        ("c.csv", CLEAN.replace("kind", "sort"), "headed 'sort' holds kinds"),
        ("c.csv", CLEAN + "1,moss,texture", "line 5: the id 1 is listed twice"),
        ("c.csv", CLEAN + "1.000,moss,texture", "line 5: the id '1.000'"),
        ("c.csv", CLEAN + "65536,moss,texture", "from 0 to 65535"),
        ("c.csv", CLEAN + "3,moss,textur", "line 5: the kind 'textur'"),
        ("c.csv", CLEAN + "3,moss,texture,wet", "line 5 has more cells"),
        ("c.csv", "id,name,colour\n1,a,#000000\n2,b,0 0 0", "class 1 has the colour"),
        ("c.csv", "id,name,colour\n1,a,red", "the colour 'red'"),
        ("c.txt", "sky\n\ntree", "line 2 is empty"),
        ("c.txt", "Classes\n_background_\nsky", "would get the id 1"),
        ("c.json", '{"sky": 1}', "entry sky has no name"),
        ("c.json", "[" * 100_000, "JSON"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_doubtful_file_is_refused_with_its_cause(file, text, message):
    with pytest.raises(DetectureError, match=f"{file}.*{message}"):
        parsed(text, file)


@settings(max_examples=300)
@given(
    st.sampled_from(["", "id,name,kind\n", "name;r;g;b\n", "colour\tname\n", '{"categories": [']),
    st.lists(
        st.sampled_from([*',;:\t\n\r"#\0 {}[]²', "1", "300", "sky", "void", "::", '"name"', "\ud800"]), max_size=20
    ),
    st.sampled_from(["c.csv", "c.txt", "c.json"]),
)
def test_any_text_gives_classes_or_a_message(start, parts, file):
    with suppress(DetectureError):
        classes = parsed((start + "".join(parts)).encode(errors="surrogatepass"), file)
        assert len({info.id for info in classes}) == len(classes) > 0


def test_kinds_come_from_whole_names():
    assert {kind_of(name) for name in ("Sky", "dirt_track", "road, route", "wall-brick", "carpet")} == {Kind.TEXTURE}
    assert {kind_of(name) for name in ("skylight", "seashell", "wall clock", "water tower", "")} == {Kind.UNKNOWN}
    assert (kind_of("skyscraper"), kind_of("seat")) == (Kind.AMBIGUOUS, Kind.OBJECT)


def test_plain_names():
    names = {"sky-other-merged": "sky", "wall-brick": "brick wall", "wall-other": "wall", "road, route": "road"}
    assert {name: plain_name(name) for name in names} == names


def test_a_table_amends_a_list_that_it_agrees_with_and_replaces_any_other(tmp_path):
    own, table = parsed("background\nsky\ntree", "own.txt"), tmp_path / "table.csv"
    table.write_text("id,name,kind\n1,Sky,ambiguous")
    assert choose_classes(own, table).kinds[:3].tolist() == [Kind.VOID, Kind.AMBIGUOUS, Kind.TEXTURE]
    table.write_text("id,name,kind\n1,tree,")
    assert choose_classes(own, table).kinds[:3].tolist() == [Kind.VOID, Kind.TEXTURE, Kind.UNKNOWN]
