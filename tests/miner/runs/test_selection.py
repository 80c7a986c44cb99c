import shutil
from pathlib import Path

from detecture.miner import mine
from detecture.miner.runs.selection import select_together
from detecture.schemas import Decision, Run
from tests.miner.exports.corpora import drop, mine_own, numbered, variants_of


def chosen(*runs, **options):
    return [sorted(selection.ids) for selection in select_together([Run(run) for run in runs], **options)]


def test_a_drop_holds_for_its_scene_in_every_run_of_the_corpus_and_in_no_other():
    other, run = mine_own("other", numbered(2, first_seed=50)), mine_own("one", numbered(2))
    again, variants = mine_own("one", {}, recipe="released", out="again"), variants_of(run)
    drop(run, "00")
    assert chosen(other, variants, again, run) == [["00", "01"], ["01_blend100", "01_blend50"], ["01"], ["01"]]


def test_a_drop_holds_when_its_sample_is_under_that_runs_threshold():
    lenient, strict = mine_own("one", numbered(2)), mine_own("one", {}, threshold=100, out="strict")
    Run(strict).decisions.append([Decision(id="00", digest="as it was", dropped=True)])
    assert chosen(lenient, strict) == [["01"], []]


def test_variants_follow_a_drop_after_their_run_has_moved():
    variants = variants_of(run := mine_own("one", numbered(2)))
    drop(moved := shutil.move(run, "moved"), "01")
    assert chosen(variants, moved) == [["00_blend100", "00_blend50"], ["00"]]


def test_a_dropped_variant_takes_only_itself():
    variants = variants_of(run := mine_own("one", numbered(1)))
    drop(variants, "00_blend100")
    assert chosen(run, variants) == [["00"], ["00_blend50"]]


def test_a_drop_in_ade20k_reaches_textured_ade20k(corpus):
    Path("textured/images").mkdir(parents=True)
    for photo in corpus.rglob("*.jpg"):
        shutil.copy(photo, f"textured/images/{photo.stem}_textured_degree_0.3.jpg")
    runs = mine("ade20k", root=corpus).run, mine("textured-ade20k", root="textured", masks=str(corpus)).run
    drop(runs[0], "ADE_val_00000001")
    assert [[id_[:16] for id_ in ids] for ids in chosen(*runs)] == [[f"ADE_val_{n:08d}" for n in range(2, 9)]] * 2


def test_min_score_leaves_out_what_scores_less(demo_run):
    scores = {sample.id: sample.score for sample in Run(demo_run).samples(pictures=False)}
    least = sorted(scores.values())[len(scores) // 2]
    [ids] = chosen(demo_run, min_score=least)
    assert set(ids) == {id_ for id_, score in scores.items() if score >= least} != set(scores)
