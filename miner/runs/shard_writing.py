"""Replacing a shard's files, in an order that leaves every picture in one of them at any moment."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack

from detecture.schemas import tables
from detecture.schemas.parquet import Row, picture_writer, write_rows
from detecture.schemas.scores import SCORES_SCHEMA
from detecture.schemas.shards import (
    FINGERPRINT,
    FOOTER,
    NEAR_MISSES,
    PICTURE_TABLES,
    SAMPLES,
    SCORES,
    Footer,
)

from .stored_shard import MinedImage, StoredShard


def table_for(row: Row) -> str:
    return SAMPLES if row["accepted"] else NEAR_MISSES


def write_shard(
    stored: StoredShard, images: Iterator[MinedImage], names: dict[str, str | None], fingerprint: str
) -> None:
    """`names` are those of the photos' files now. The scores come last, and mark the shard as done."""
    done: list[MinedImage] = []
    tabled: dict[str, list[MinedImage]] = {table: [] for table in PICTURE_TABLES}
    with ExitStack() as to_samples, ExitStack() as to_near_misses:
        stacks = {SAMPLES: to_samples, NEAR_MISSES: to_near_misses}
        writers = {
            name: stacks[name].enter_context(picture_writer(stored.path(name), tables.SAMPLES)) for name in stacks
        }
        for image in images:
            done.append(image._replace(sample=None) if image.sample else image)
            if image.sample:
                writers[table_for(image.row)].add(tables.sample_to_row(image.sample))
                tabled[table_for(image.row)].append(done[-1])
        named = {image.row["id"]: (stored.footer.names if image.kept else names).get(image.row["id"]) for image in done}
        for table, writer in writers.items():
            rows = {image.row["id"]: image.row for image in tabled[table]}
            writer.finish({FOOTER: Footer(names=named, keys=_keys(tabled[table]), rows=rows).model_dump_json()})
        samples_gain = any(stored.table_of(image.row["id"]) == NEAR_MISSES for image in tabled[SAMPLES])
        for table in PICTURE_TABLES if samples_gain else PICTURE_TABLES[::-1]:  # the file that gains goes first
            stacks[table].close()
            if not tabled[table]:
                stored.path(table).unlink(missing_ok=True)
    kept = {image.row["id"]: image.kept for image in done if image.kept}
    places = {image.row["id"]: table for table, images in tabled.items() for image in images}
    footer = Footer(names=named, keys=_keys(done), kept=kept, tables=places)
    metadata = {FINGERPRINT: fingerprint, FOOTER: footer.model_dump_json()}
    write_rows(stored.path(SCORES), (image.row for image in done), SCORES_SCHEMA, metadata)


def _keys(images: Sequence[MinedImage]) -> dict[str, str]:
    return {image.row["id"]: image.key for image in images if image.key}
