"""The samples to learn from, split by scene."""

import tempfile
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, NamedTuple, Self

from detecture.miner.imaging.masks import decode_mask
from detecture.miner.runs.selection import select_together
from detecture.miner.support.text import counted
from detecture.model.checkpoints.seen import ScenePrint
from detecture.model.partition import MAX_REGIONS
from detecture.schemas import DetectureError, Export, Run, Sample
from detecture.schemas.base import digest_of
from detecture.schemas.export import EXPORT_INFO
from detecture.schemas.run_info import RunInfo
from detecture.schemas.scenes import scene_rank


class Example(NamedTuple):
    sample: Sample  # without its pictures
    offset: int  # where they lie in the spool, and their lengths
    image_size: int
    label_map_size: int


@dataclass
class TrainingData:
    """Pictures wait in an unnamed temporary file, so that they can be read in any order without filling memory."""

    train: list[Example] = field(default_factory=list)
    validation: list[Example] = field(default_factory=list)
    runs: list[RunInfo] = field(default_factory=list)
    left_out: Counter[str] = field(default_factory=Counter)  # by cause
    spool: IO[bytes] = field(default_factory=tempfile.TemporaryFile)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(OSError):  # closing would try a failed write again
            self.spool.close()

    def read(
        self,
        folders: Sequence[Path],
        validation: float,
        held_out: float,
        skip_pending: bool,
        tags: Collection[str],
        with_language: bool = True,
        min_score: float | None = None,
    ) -> None:
        """Take in runs and exports. `held_out` and `validation` are shares of the scenes.

        A language model needs descriptions, and writes a few at most.
        """
        examples: dict[tuple[str, str], Example] = {}
        for samples in self._sources(folders, skip_pending, tags, with_language, min_score):
            for sample in samples:
                if scene_rank(sample.base_id) < held_out:
                    self.left_out["held out"] += 1
                elif with_language and len(sample.regions) > MAX_REGIONS:
                    self.left_out[f"over {MAX_REGIONS} regions"] += 1
                elif (sample.id, sample.digest) in examples:
                    self.left_out["repeated"] += 1
                else:
                    bare, sizes = sample.replace(image=b"", label_map=b""), (len(sample.image), len(sample.label_map))
                    examples[sample.id, sample.digest] = Example(bare, self.spool.tell(), *sizes)
                    self._keep(sample.image + sample.label_map)
        ordered = [example for _, example in sorted(examples.items())]
        scenes = sorted(base_ids(ordered), key=scene_rank)
        if len(scenes) < (2 if validation else 1):
            raise DetectureError(
                f"{', '.join(map(str, folders))}: {counted(len(scenes), 'usable scene')} cannot be split into "
                "training and validation. Mine more, or lower --held-out."
            )
        count = min(max(1, round(validation * len(scenes))), len(scenes) - 1) if validation else 0
        chosen = set(scenes[:count])
        self.train = [example for example in ordered if example.sample.base_id not in chosen]
        self.validation = [example for example in ordered if example.sample.base_id in chosen]

    def train_on(self, base_ids: Collection[str]) -> None:
        """These scenes are no longer set aside, since the starting checkpoint has learnt from them."""
        self.train += [example for example in self.validation if example.sample.base_id in base_ids]
        self.validation = [example for example in self.validation if example.sample.base_id not in base_ids]

    def whole(self, example: Example) -> Sample:
        self.spool.seek(example.offset)
        image, label_map = self.spool.read(example.image_size), self.spool.read(example.label_map_size)
        return example.sample.replace(image=image, label_map=label_map)

    def digest(self) -> str:
        """Changes with anything that training would see."""
        rows = [[(one.sample.digest, texts_of(one.sample)) for one in part] for part in (self.train, self.validation)]
        return digest_of(ascii(rows).encode())[:32]

    def prints(self) -> list[ScenePrint]:
        samples = map(self.whole, self.train + self.validation)
        return [ScenePrint.of(one.id, one.base_id, one.image, decode_mask(one.label_map)) for one in samples]

    def _keep(self, pictures: bytes) -> None:
        try:
            self.spool.write(pictures)
            self.spool.flush()
        except OSError as error:
            raise DetectureError(
                f"Training keeps a copy of the pictures in {tempfile.gettempdir()}: {error.strerror}. "
                "Make room there, or set TMPDIR to another folder."
            ) from None

    def _sources(
        self,
        folders: Sequence[Path],
        skip_pending: bool,
        tags: Collection[str],
        need_descriptions: bool,
        min_score: float | None,
    ) -> Iterator[Iterator[Sample]]:
        """The runs are selected together, so that a drop in one takes the scene's variants out of the others."""
        runs = [Run(folder) for folder in folders if not (folder / EXPORT_INFO).is_file()]
        selections = iter(select_together(runs, skip_pending, tags, need_descriptions, min_score))
        for folder in folders:
            if (folder / EXPORT_INFO).is_file():
                if tags or min_score:
                    option = "--exclude-tag" if tags else "--min-score"
                    raise DetectureError(f"{folder} is an export. Give {option} to `export-hf`, or train on the run.")
                yield self._exported(Export(folder), skip_pending, need_descriptions)
            else:
                selection = next(selections)
                self.runs.append(selection.run.info)
                self.left_out.update(selection.left_out)
                yield selection.samples()

    def _exported(self, export: Export, skip_pending: bool, need_descriptions: bool) -> Iterator[Sample]:
        """An export that has a training split keeps its other splits for testing."""
        self.runs += export.info.runs
        split = "train" if "train" in export.info.splits else None
        if split and (others := sum(export.info.splits.values()) - export.info.splits[split]):
            self.left_out["in other splits"] += others
        for sample in export.samples(split):
            if sample.described or not need_descriptions:
                yield sample
            elif skip_pending:
                self.left_out["pending"] += 1
            else:
                raise DetectureError(
                    f"{export.path} has samples with no descriptions. Annotate its run and export it again, "
                    "or leave them out with --skip-pending."
                )


def base_ids(examples: Sequence[Example]) -> list[str]:
    return sorted({example.sample.base_id for example in examples})


def texts_of(sample: Sample) -> list[str]:
    return [region.description or "" for region in sample.regions]
