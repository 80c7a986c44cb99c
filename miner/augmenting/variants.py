"""`augment`: a training run of variants, with texture photos blended into each region."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

import numpy as np

from detecture.miner.annotators.base import Annotator
from detecture.miner.annotators.choice import AnnotatorRequest
from detecture.miner.annotators.claude.options import ClaudeOptions
from detecture.miner.imaging.photos import decode_photo, encode_jpeg
from detecture.miner.imaging.rejection import Unusable
from detecture.miner.runs.engines import choose_engine
from detecture.miner.runs.report import MineReport, report_of
from detecture.miner.runs.shard import MinedImage, shard_path
from detecture.miner.runs.writer import claim_run, write_shards
from detecture.miner.samples import make_sample, pixels_of
from detecture.miner.sources.corpus import clean_id
from detecture.miner.sources.files.finding import photos_in
from detecture.miner.sources.tree import File
from detecture.miner.stages.describing import describe_run
from detecture.miner.support.parallel import map_threads
from detecture.miner.support.progress import progress, say
from detecture.miner.support.text import counted
from detecture.schemas import DetectureError, Run, Sample, tables
from detecture.schemas.base import digest_of
from detecture.schemas.parquet import Row, parquet_files, read_rows
from detecture.schemas.run import SAMPLES, SCORES

from .blending import blend, soft_regions

STRENGTHS = (0.25, 0.5, 0.75, 1.0)
SHARD_SIZE = 25  # source samples


def augment(
    run: str | Path,
    textures: str | Path,
    *,
    out: str | Path | None = None,
    strengths: Sequence[float] = STRENGTHS,
    seed: int = 0,
    annotator: str | Annotator = "auto",
    claude: ClaudeOptions | None = None,
    model: str | None = None,
    device: str | None = None,
    workers: int | None = None,
    engine: str = "local",
    ray_address: str | None = None,
) -> MineReport:
    """Make a run, by default `<run>-augmented`, with a variant of each sample at each strength.

    Variants keep their sample's regions, score and `base_id`. They lose its class names, and are described anew.
    """
    started, source, request = time.monotonic(), Run(run), AnnotatorRequest(annotator, claude, model, device)
    if source.info.augmentation:
        raise DetectureError(f"{run} is already augmented. Augment the run that it was made from.")
    strengths = sorted({float(strength) for strength in strengths})
    if not strengths or not all(0 < strength <= 1 for strength in strengths) or seed < 0:
        raise DetectureError("Each --strength must be above 0 and at most 1, and --seed must not be negative.")
    digests = {sample.id: sample.digest for sample in source.samples(pictures=False)}
    if not digests:
        raise DetectureError(f"{run} has no samples to augment.")
    files = _readable_textures(textures, max(len(sample.regions) for sample in source.samples(pictures=False)))
    textures_stamp = digest_of(ascii([(file.name, file.stamp()) for file in files]).encode())

    shards: list[AugmentShard] = []
    for path in parquet_files(source.path / SAMPLES):
        ids = [row["id"] for row in read_rows(path, ["id"]) if row["id"] in digests]
        for start in range(0, len(ids), SHARD_SIZE):
            some = {id_: digests[id_] for id_ in ids[start : start + SHARD_SIZE]}
            place = source.path.resolve(), int(path.stem)
            shards.append(AugmentShard(len(shards), *place, some, files, textures_stamp, strengths, seed))
    names = digest_of(ascii([file.name for file in files]).encode())[:16]
    info = source.info.replace(
        tool_version=version("detecture"),
        root=clean_id(str(source.path.resolve())),
        public=False,  # the textures may be the user's own
        augmentation={"strengths": strengths, "seed": seed, "textures": len(files), "texture_names": names},
        annotator="none",
        annotator_model=None,
        counts=None,
    )
    folder = (
        Path(out).expanduser()
        if out
        else Path(f"{source.path if source.path.name else source.path.resolve()}-augmented")
    )
    where = choose_engine(engine, workers, ray_address)
    with claim_run(folder, info, request) as variants:
        write_shards(variants, info, shards, where, "Augmenting")
        return report_of(variants, describe_run(variants, request), None, started)


@dataclass(frozen=True)
class AugmentShard:
    number: int
    root: Path  # the source run
    source_shard: int
    digests: dict[str, str]  # of the samples to vary, by id
    textures: Sequence[File]
    textures_stamp: str
    strengths: Sequence[float]
    seed: int

    @property
    def ids(self) -> list[str]:
        return [variant_id(id_, strength) for id_ in self.digests for strength in self.strengths]

    def fingerprint(self) -> str:
        return digest_of(ascii((self.digests, self.textures_stamp)).encode())

    def mined_images(self) -> Iterator[MinedImage]:
        scores = {row["id"]: row for row in self._rows(SCORES)}
        for sample in map(tables.sample_from_row, self._rows(SAMPLES)):
            for variant in self._variants(sample):
                yield MinedImage(scores[sample.id] | {"id": variant.id}, variant)

    def _rows(self, table: str) -> Iterator[Row]:
        return (row for row in read_rows(shard_path(self.root, table, self.source_shard)) if row["id"] in self.digests)

    def _variants(self, sample: Sample) -> Iterator[Sample]:
        photo, labels = pixels_of(sample)
        regions = soft_regions(labels)
        for strength in self.strengths:
            id_ = variant_id(sample.id, strength)
            random = np.random.default_rng([self.seed, int(digest_of(id_.encode()), 16)])
            order = random.choice(len(self.textures), len(sample.regions), replace=False)
            textures = [decode_photo(self.textures[index].read(), 2 * max(labels.shape)) for index in order]
            image = encode_jpeg(blend(photo, regions, textures, strength, random))
            yield make_sample(id_, image, labels, score=sample.score, base_id=sample.base_id)


def variant_id(id_: str, strength: float) -> str:
    return f"{id_}_blend{100 * strength:g}"


def _readable_textures(folder: str | Path, needed: int) -> list[File]:
    def fault(file: File) -> tuple[File, str | None]:
        try:
            decode_photo(file.read(), 32)
        except (Unusable, OSError) as error:
            return file, str(error)
        return file, None

    files, readable = photos_in(folder), []
    with progress("Checking textures", len(files)) as advance:
        for file, why in map_threads(fault, files):
            advance(1)
            if why:
                say(f"Skipping the texture {file.name}: {why}.")
            else:
                readable.append(file)
    if len(readable) < needed:
        raise DetectureError(
            f"{folder} holds {counted(len(readable), 'readable photo')}. "
            f"It takes {needed}, so that no two regions of a scene get the same texture."
        )
    return sorted(readable)
