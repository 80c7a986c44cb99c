"""The annotator interface, and what any answer must satisfy."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, Protocol

from detecture.miner.support.parallel import map_threads
from detecture.schemas import Annotation, Description, DetectureError, Sample
from detecture.schemas.base import Record

MAX_WORDS, MAX_CHARACTERS = 30, 300
_NOT_A_DESCRIPTION = re.compile(r"\bregion #?\d|\[SEG\]|<\|", re.IGNORECASE)  # the overlay, or a model's tokens

Save = Callable[[Annotation], None]


class Samples(Protocol):
    """Samples that can be gone through more than once, such as a list."""

    def __iter__(self) -> Iterator[Sample]: ...

    def __len__(self) -> int: ...


class Spending(NamedTuple):
    answers: int
    input_tokens: int
    output_tokens: int
    dollars: float
    unconfirmed_dollars: float  # the worst case of requests in flight, or whose reply was lost


class Bill(NamedTuple):
    estimated_dollars: float | None = None  # for this job, before anything was sent
    spending: Spending | None = None  # over the whole life of the output folder


class Stopped(DetectureError):
    """An annotator cannot go on, whichever sample is next."""

    bill = Bill()


class Annotator(Protocol):
    @property
    def name(self) -> str:
        """Recorded with each description: a kind such as `measured`, then `:model` if there is a choice."""

    def annotate(self, samples: Samples, save: Save) -> Bill | None:
        """Call `save` once for each sample, in any order, with its descriptions or the reason for none.

        An annotator that costs money returns its bill, or puts it on the `Stopped` that it raises.
        """


class Answer(Record):
    descriptions: list[Description]  # in label order
    tags: list[str] = []

    def about(self, sample: Sample, annotator: str) -> Annotation:
        return Annotation(id=sample.id, digest=sample.digest, annotator=annotator, **dict(self))


class BadAnswer(Exception):
    """The annotator has no usable answer for one sample. The message is the reason."""

    def about(self, sample: Sample, annotator: str) -> Annotation:
        return Annotation(id=sample.id, digest=sample.digest, annotator=annotator, problem=str(self))


def annotate_each(
    describe: Callable[[Sample], Answer], name: str, samples: Samples, save: Save, threads: int | None = None
) -> None:
    """`Annotator.annotate`, for an annotator that takes one sample at a time."""

    def annotate(sample: Sample) -> Annotation:
        try:
            return describe(sample).about(sample, name)
        except BadAnswer as bad:
            return bad.about(sample, name)
        except MemoryError:
            return BadAnswer("there is not enough memory for it").about(sample, name)

    for annotation in map(annotate, samples) if threads == 1 else map_threads(annotate, samples, threads):
        save(annotation)


def tidy(description: Description) -> Description:
    """Each part on one line, without the opening words or the punctuation that the full text supplies."""
    parts = description.name, description.appearance, description.position
    name, appearance, position = (" ".join(part.split()).strip(" .,;") for part in parts)
    name = re.sub(r"^texture of\b\s*", "", name, flags=re.IGNORECASE)
    return Description(name=name, appearance=appearance, position=position)


def check_descriptions(descriptions: Sequence[Description], n_regions: int) -> None:
    """Raise `BadAnswer` unless a model gave one well-formed description for each region, no two alike."""
    if len(descriptions) != n_regions:
        raise BadAnswer(f"{len(descriptions)} descriptions for {n_regions} regions")
    seen: dict[str, int] = {}
    for label, description in enumerate(descriptions, 1):
        text = description.text
        for part, words in description:
            if not any(character.isalnum() for character in words):
                raise BadAnswer(f"region {label} has no {part}")
        if len(text.split()) > MAX_WORDS or len(text) > MAX_CHARACTERS:
            raise BadAnswer(f"region {label}'s description is too long")
        if _NOT_A_DESCRIPTION.search(text) or not text.isprintable():
            raise BadAnswer(f"region {label}'s description holds something other than a description")
        if (twin := seen.setdefault(text.casefold(), label)) != label:
            raise BadAnswer(f"regions {twin} and {label} have the same description")
