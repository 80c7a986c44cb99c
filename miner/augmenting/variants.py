"""`augment`: a training run of variants, with texture photos blended into each region."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

import numpy as np

from detecture.miner.annotators.base import Annotator
from detecture.miner.annotators.choice import AnnotatorRequest
from detecture.miner.annotators.claude.options import ClaudeOptions
from detecture.miner.imaging.photos import decode_photo, encode_jpeg
from detecture.miner.imaging.rejection import Unusable
from detecture.miner.runs.engines import choose_engine
from detecture.miner.runs.report import MineReport, report_of
from detecture.miner.runs.stored_shard import MinedImage, StoredShard
from detecture.miner.runs.writer import claim_run, write_shards
from detecture.miner.samples import make_sample, pixels_of
from detecture.miner.sources.corpus import clean_id
from detecture.miner.sources.files.finding import photos_in
from detecture.miner.sources.tree import File
from detecture.miner.stages.describing import describe_run
from detecture.miner.support.parallel import map_threads
from detecture.miner.support.progress import progress, say
from detecture.miner.support.text import counted
from detecture.schemas import DetectureError, Run
from detecture.schemas.base import digest_of
from detecture.schemas.decisions import Decision, decided
from detecture.schemas.parquet import Row, read_rows
from detecture.schemas.run import VARIANT_MARK
from detecture.schemas.run_files import RunState
from detecture.schemas.shards import SCORES

from .blending import TEXTURE_SIDE, blend, soft_regions
from .drops import relative_place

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
    names: str | Path | None = None,
    workers: int | None = None,
    engine: str = "local",
    ray_address: str | None = None,
) -> MineReport:
    """Make a run, by default `<run>-augmented`, with a variant of each sample at each strength.

    Variants keep their sample's regions, score and `base_id`. They lose its class names, and are described anew.
    """
    started, source, request = time.monotonic(), Run(run), AnnotatorRequest(annotator, claude, model, device, names)
    if source.info.augmentation:
        raise DetectureError(f"{run} is already augmented. Augment the run that it was made from.")
    strengths = sorted({float(strength) for strength in strengths})
    if not strengths or not all(0 < strength <= 1 for strength in strengths) or seed < 0:
        raise DetectureError("Each --strength must be above 0 and at most 1, and --seed must not be negative.")
    request.require_ready()
    scenes = _scenes(source)
    if not scenes:
        raise DetectureError(f"{run} has no samples to augment.")
    stamps = _readable_textures(textures, max(len(sample.regions) for sample in source.samples(pictures=False)))
    files = sorted(stamps)
    stamp = digest_of(ascii([stamps[file] for file in files]).encode())[:16]
    tasks = [
        Variant(variant_id(scene.id, strength), scene.base_id, scene, strength)
        for scene in scenes
        for strength in strengths
    ]
    named = source.path if source.path.name not in ("", "..") else source.path.resolve()
    folder = Path(out).expanduser() if out else Path(f"{named}-augmented")
    listed = digest_of(ascii([file.name for file in files]).encode())[:16]
    wanted = RunState(
        **source.info.model_dump(include={"source", "split", "terms", "labelled_by", "recipe", "settings"}),
        tool_version=version("detecture"),
        root=clean_id(str(source.path.resolve())),
        source_run=relative_place(source.path, folder),
        public=False,  # the textures may be the user's own
        augmentation={"strengths": strengths, "seed": seed, "textures": len(files), "texture_names": listed},
        annotator="none",
    )
    maker = VariantMaker(source.path.resolve(), SHARD_SIZE * len(strengths), files, stamp, seed)
    where = choose_engine(engine, workers, ray_address)
    with claim_run(folder, wanted, request) as variants:
        made = write_shards(variants, wanted, tasks, maker, where, "Augmenting")
        variants.update(withheld=sorted(variants.withheld_variants()))
        return report_of(variants, made, describe_run(variants, request), None, started)


class Scene(NamedTuple):
    """A sample of the source run, as it was reviewed."""

    id: str
    base_id: str
    digest: str
    shard: int
    decision: Decision | None


class Variant(NamedTuple):
    id: str
    base_id: str
    scene: Scene
    strength: float


@dataclass
class VariantMaker:
    root: Path  # the source run
    shard_size: int
    textures: Sequence[File]
    textures_stamp: str
    seed: int
    _shard: tuple[int, StoredShard] | None = None

    def name(self, variant: Variant) -> None:
        return None

    def stamp(self, variant: Variant) -> str:
        return self.key(variant, True)

    def fetch(self, variant: Variant) -> None:
        """Its sample comes with a whole row group, and its textures are used again and again."""

    def key(self, variant: Variant, with_pictures: bool) -> str:
        """It starts with the sample's digest, by which `Run` tells that a variant is out of step."""
        return f"{variant.scene.digest}:{self.textures_stamp}"

    def make(self, variant: Variant, with_pictures: bool = False) -> MinedImage:
        scene = variant.scene
        if not self._shard or self._shard[0] != scene.shard:
            self._shard = scene.shard, StoredShard(self.root, scene.shard)
        row, sample, *_ = self._shard[1].image(scene.id)
        assert sample
        photo, labels = pixels_of(decided(sample, scene.decision) if scene.decision else sample)
        random = np.random.default_rng([self.seed, int(digest_of(variant.id.encode()), 16)])
        order = random.choice(len(self.textures), int(labels.max()), replace=False)
        side = min(2 * max(labels.shape), TEXTURE_SIDE)
        textures = [decode_photo(self.textures[index].read(), side) for index in order]
        image = encode_jpeg(blend(photo, soft_regions(labels), textures, variant.strength, random))
        made = make_sample(variant.id, image, labels, score=sample.score, base_id=sample.base_id)
        return MinedImage(row | {"id": variant.id, "accepted": True, "reason": None}, made, self.key(variant, True))

    def shows_the_same(self, old: MinedImage, new: MinedImage) -> bool:
        """Version 1 has no keys, and blended a little otherwise. Its variants stay while their regions do."""
        regions = [image.sample and image.sample.regions for image in (old, new)]
        return old.key in (None, new.key) and regions[0] == regions[1]

    def judged(self, row: Row) -> Row:
        return row

    def wants_pictures(self, row: Row) -> bool:
        return row["accepted"]


def variant_id(id_: str, strength: float) -> str:
    return f"{id_}{VARIANT_MARK}{100 * strength:g}"


def _scenes(source: Run) -> list[Scene]:
    decisions = source.decisions.read()
    shards = {row["id"]: int(path.stem) for path in source.shards(SCORES) for row in read_rows(path, ["id"])}
    samples = source.samples(pictures=False)
    return [Scene(one.id, one.base_id, one.digest, shards[one.id], decisions.get(one.id)) for one in samples]


def _readable_textures(folder: str | Path, needed: int) -> dict[File, object]:
    """Each with its stamp."""

    def checked(file: File) -> tuple[File, object]:
        try:
            decode_photo(file.read(), 32)
        except (Unusable, OSError) as error:
            say(f"Skipping the texture {file.name}: {error}.")
            return file, None
        return file, file.stamp(exact=True)

    files, readable = photos_in(folder), {}
    with progress("Checking textures", len(files)) as advance:
        for file, stamp in map_threads(checked, files):
            advance(1)
            if stamp:
                readable[file] = stamp
    if len(readable) < needed:
        raise DetectureError(
            f"{folder} holds {counted(len(readable), 'readable photo')}. "
            f"It takes {needed}, so that no two regions of a scene get the same texture."
        )
    return readable
