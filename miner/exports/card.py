"""The facts that go on a dataset card."""

from collections import Counter
from collections.abc import Mapping, Sequence

from detecture.data_cards.card import render_card
from detecture.miner.runs.selection import Selection
from detecture.schemas.export import ExportInfo


def card_for(
    title: str,
    address: str,
    info: ExportInfo,
    by_split: Mapping[str, Sequence[Selection]],
    left_out: dict[str, int],
    checksum: str,
) -> str:
    """`address` is what a reader would pass to `load_dataset`, and `checksum` changes with the rows."""
    classes, annotators, tags = Counter[str](), Counter[str](), Counter[str]()
    splits, example = [], None
    for name, selections in by_split.items():
        regions, score, covered, photos = 0, 0.0, 0.0, set()
        for sample in (sample for selection in selections for sample in selection.samples(pictures=False)):
            regions += len(sample.regions)
            score += sample.score
            covered += sum(region.area_fraction for region in sample.regions)
            photos.add(sample.base_id)
            classes.update(region.class_name for region in sample.regions if region.class_name)
            annotators.update(region.annotator or "none" for region in sample.regions)
            tags.update(sample.tags)
            example = example or (sample if sample.described else None)
        size = info.splits[name]
        means = {"score": score / size, "covered": covered / size, "regions_each": regions / size}
        splits.append({"name": name, "samples": size, "photos": len(photos), "regions": regions, **means})
    return render_card(
        title,
        info.model_dump(),
        checksum,
        address=address,
        splits=splits,
        classes=classes.most_common(10),
        annotators=annotators.most_common(),
        tags=tags.most_common(),
        left_out=left_out,
        example=example,
    )
