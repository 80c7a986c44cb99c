"""Opening a corpus to learn from. Unlike mining, this asks for no class's kind."""

from typing import Any

from detecture.miner.classes import Kind
from detecture.miner.sources import list_source
from detecture.miner.sources.corpus import Corpus
from detecture.miner.sources.deep_photos import with_shared_levels
from detecture.miner.stages.recipe import load_recipe
from detecture.miner.support.progress import say
from detecture.schemas import DetectureError

from .examples import Examples

PAINTED_SOURCES = ("folder", "hf")  # whose masks may be strokes on a blank ground


def read_corpus(source: str, options: dict[str, Any], most: int) -> tuple[Corpus, Examples]:
    """The corpus and at most so many of its examples. Where no class has the id 0, that marks unlabelled pixels."""
    if source == "photos":
        raise DetectureError("The source photos has no masks to learn from. Name one that has, such as folder.")
    corpus = list_source(source, load_recipe(), **options)
    say(corpus.summary())
    ids = [id_ for id_, info in corpus.classes.by_id.items() if info.kind != Kind.VOID]
    if not ids:
        raise DetectureError(
            f"{options['root']} has no list of classes. Give --classes a table with the headings id and name; "
            "`detecture-miner classes` drafts one from the masks."
        )
    if zero_is_blank := source in PAINTED_SOURCES and 0 not in corpus.classes.by_id:
        corpus = list_source(source, load_recipe(), **options | {"void": [*(options["void"] or ()), 0]})
    corpus = with_shared_levels(corpus)
    examples = Examples.of(corpus, most)
    if zero_is_blank and examples.areas[0] and not examples.areas[ids[-1]]:
        raise DetectureError(
            f"The classes run from {ids[0]} to {ids[-1]}, but the masks hold 0 and never {ids[-1]}. If they count "
            "from 0, number the classes so too. If 0 marks unlabelled pixels, pass --void 0."
        )
    return corpus, examples
