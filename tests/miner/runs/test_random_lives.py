"""A run under random sequences of mining, source changes, lost files, reviews, kills and exports."""

import contextlib
import io
import json
import os
import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule
from PIL import Image

from detecture.miner import apply_decisions, augment, export, mine
from detecture.miner.reviewing.changes import run_key
from detecture.miner.runs import settling
from detecture.schemas import DetectureError, Run
from tests.support import GRASS, SKY, TREE, banded_mask, photo_for

MASKS = [banded_mask(), banded_mask((SKY, GRASS)), banded_mask((SKY, TREE, TREE, TREE, TREE)), banded_mask((SKY,))]
names = st.sampled_from(["day1/a", "day1/b", "day1/c", "day1/d", "day2/a", "day2/e"])
thresholds = st.sampled_from([None, 40, 65, 73, 85])
picks = st.integers(0, 1000)


class Life(RuleBasedStateMachine):
    """`held` is what the run has been seen to hold. Only a message that names a sample or a file excuses a loss."""

    def __init__(self):
        super().__init__()
        self.home = Path(tempfile.mkdtemp(dir="."))
        self.run, self.variants, self.corpus = (self.home / name for name in ("r", "r-augmented", "c"))
        self.held, self.words, self.dropped, self.edited = {}, {}, set(), set()
        self.photos, self.minutes, self.finished = 0, 0, False
        self.open_source = settling.open_source
        settling.open_source = lambda *given, **options: replace(self.open_source(*given, **options), shard_size=2)

    def teardown(self):
        settling.open_source = self.open_source
        shutil.rmtree(self.home)

    @initialize()
    def start(self):
        for name, mask in zip(("day1/z", "day1/a", "day1/b", "day1/c", "day1/d"), (0, 0, 1, 2, 1), strict=True):
            self.write_pair(name, mask)
        (self.corpus / "classes.csv").write_text(f"id,name\n{SKY},sky\n{TREE},tree\n{GRASS},grass\n")
        for seed in range(3):
            self.save(self.home / f"textures/{seed}.png", photo_for(MASKS[0], seed))
        self.mine(None, None)

    @rule(name=names, mask=st.integers(0, 3))
    def write_pair(self, name, mask):
        self.photos += 1
        self.save(self.corpus / f"images/{name}.jpg", photo_for(MASKS[mask], self.photos))
        self.save(self.corpus / f"masks/{name}.png", MASKS[mask])

    @rule(name=names, parts=st.sets(st.sampled_from(["images/{}.jpg", "masks/{}.png"]), min_size=1), cut=st.booleans())
    def spoil_source(self, name, parts, cut):
        for path in (self.corpus / part.format(name) for part in sorted(parts)):
            self.spoil(path, cut)

    @rule(pick=picks, cut=st.booleans())
    def spoil_run_and_mine(self, pick, cut):
        files = [self.run / "run.json", *sorted(self.run.glob("[!.]*/0*.parquet"))]
        self.spoil(files[pick % len(files)], cut)
        self.mine(None, None)

    @rule(threshold=thresholds, killed_at=st.none() | st.integers(0, 12))
    def mine(self, threshold, killed_at):
        def job():
            mine("folder", root=self.corpus, out=self.run, threshold=threshold, annotator="measured", workers=1)

        with contextlib.redirect_stderr(said := io.StringIO()):
            job() if killed_at is None else said.write(killed(job, killed_at))
        told = " ".join(line for line in said.getvalue().splitlines() if "has changed" in line or "still hold " in line)
        excused = {word.strip(",.") for word in told.split()}
        self.held = {id_: digest for id_, digest in self.held.items() if id_ not in excused}
        self.finished = killed_at is None
        if self.finished:
            self.check()

    @precondition(lambda self: self.finished)
    @rule(pick=picks, edit=st.booleans())
    def review(self, pick, edit):
        if samples := list(Run(self.run).all_samples(pictures=False)):
            sample, self.minutes = samples[pick % len(samples)], self.minutes + 1
            change = {"id": sample.id, "digest": sample.digest, "at": f"2030-01-01T00:{self.minutes:02d}:00Z"}
            moss = {"label": 1, "description": {"name": "moss", "appearance": "soft", "position": "here"}}
            changes = {"edits": [change | moss]} if edit else {"drops": [change | {"dropped": True}]}
            saved = {"format_version": 1, "run": "r", "run_key": run_key(Run(self.run))} | changes
            (self.home / "saved.json").write_text(json.dumps(saved))
            apply_decisions(self.run, self.home / "saved.json")
            self.edited.add((sample.id, sample.digest)) if edit else self.dropped.add(sample.id)

    @precondition(lambda self: self.finished)
    @rule()
    def augment(self):
        if list(Run(self.run).samples(pictures=False)):
            augment(self.run, self.home / "textures", strengths=[1], annotator="none", workers=1)

    @rule(of_variants=st.booleans())
    def export(self, of_variants):
        try:
            out = export(
                self.variants if of_variants else self.run, "masks", out=self.home / "e", skip_pending=True
            ).out
        except DetectureError as refusal:
            causes = "is not finished", "nothing to export", "r-augmented is not a Detecture run"
            assert any(cause in str(refusal) for cause in causes)
        else:
            assert self.dropped.isdisjoint(one["base_id"] for one in json.loads((out / "regions.json").read_text()))

    def check(self):
        run = Run(self.run)
        stored = {sample.id: sample for sample in run.stored_samples(pictures=False)}
        assert {id_: stored[id_].digest for id_ in self.held} == self.held
        threshold = run.info.recipe["accept"]["threshold"]
        samples = list(run.all_samples(pictures=False))
        assert {one.id for one in samples} == {
            id_ for id_, one in stored.items() if one.score >= threshold and len(one.regions) > 1
        }
        annotations = run.annotations.read()
        for sample in samples:
            assert sample.dropped == (sample.id in self.dropped)
            assert (sample.regions[0].name == "moss") == ((sample.id, sample.digest) in self.edited)
            self.words.setdefault((sample.id, sample.digest), annotations[sample.id])
        self.held = {id_: sample.digest for id_, sample in stored.items()}
        assert all(
            annotations[id_] == words for (id_, digest), words in self.words.items() if self.held.get(id_) == digest
        )

    def save(self, path, pixels):
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(path)

    def spoil(self, path, cut):
        if path.exists():
            os.truncate(path, 40) if cut else path.unlink()


def killed(job, renames):
    """Run a job in a child that dies, with no cleaning up, just before one of its renames. Returns what it said."""
    with tempfile.TemporaryFile("w+") as said:
        if not (child := os.fork()):
            left, rename = iter(range(renames)), Path.replace
            Path.replace = lambda path, target: os._exit(0) if next(left, None) is None else rename(path, target)
            try:
                with contextlib.redirect_stderr(said):
                    job()
                os._exit(0)
            finally:
                os._exit(1)
        assert os.waitpid(child, 0)[1] == 0
        said.seek(0)
        return said.read()


@pytest.mark.parametrize(("start", "other"), [(40, 85), (85, 40)])
def test_a_change_of_threshold_that_is_killed_at_any_rename_can_be_taken_back(start, other):
    life = Life()
    try:
        life.start()
        life.mine(start, None)
        life.spoil_source("day1/b", {"images/{}.jpg"}, cut=False)
        for renames in range(12):
            life.mine(other, renames)
            life.mine(start, None)
        assert len(life.held) >= 4
    finally:
        life.teardown()


TestLife = Life.TestCase
TestLife.settings = settings(
    max_examples=25,
    stateful_step_count=25,
    phases=[Phase.generate],  # shrinking a life takes minutes
    suppress_health_check=list(HealthCheck),
)
