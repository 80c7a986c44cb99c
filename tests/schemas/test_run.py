from detecture.schemas import Annotation, Decision, Description, Region, Run, Sample
from detecture.schemas.decisions import Edit
from detecture.schemas.parquet import parquet_files
from detecture.schemas.run import join

REGIONS = [Region(label=label, area=2, area_fraction=0.5) for label in (1, 2)]
SAMPLE = Sample(id="a", base_id="a", score=70, digest="now", width=2, height=2, regions=REGIONS)
SAND = Description(name="sand", appearance="pale ripples", position="below")
MOSS = Edit(label=2, name="moss", appearance="green tufts", position="above")


def texts(sample):
    return [(region.description, region.annotator) for region in sample.regions]


def test_an_edit_wins_over_the_annotator():
    annotation = Annotation(id="a", digest="now", annotator="measured", descriptions=[SAND, SAND])
    assert texts(join(SAMPLE, annotation, decision=Decision(id="a", digest="now", edits=[MOSS]))) == [
        ("Texture of sand, pale ripples, below", "measured"),
        ("Texture of moss, green tufts, above", "review"),
    ]


def test_text_written_for_other_content_is_not_joined_but_a_drop_is():
    annotation = Annotation(id="a", digest="then", annotator="measured", descriptions=[SAND, SAND])
    joined = join(SAMPLE, annotation, decision=Decision(id="a", digest="then", dropped=True, edits=[MOSS]))
    assert joined == SAMPLE.replace(dropped=True)


def test_the_last_row_for_an_id_wins_before_and_after_compacting(demo_run):
    table = Run(demo_run).decisions
    for digest in ("1", "2", "3"):
        table.append([Decision(id="a", digest=digest), Decision(id=digest, digest=digest)])
        before = table.read()
        if digest != "1":
            table.compact()
        assert table.read() == before and before["a"].digest == digest
    assert len(parquet_files(table.folder)) == 1 and len(before) == 4
