"""The facts that go on a dataset card."""

from collections import Counter
from collections.abc import Sequence

from detecture.data_cards import TERMS
from detecture.data_cards.card import render_card
from detecture.miner.runs.selection import Selection
from detecture.schemas.export import ExportInfo

from .plan import ExportPlan
from .terms import OwnTerms


def card_for(plan: ExportPlan, info: ExportInfo, address: str, checksum: str, own: OwnTerms) -> str:
    """`address` is what a reader would pass to `load_dataset`, and `checksum` changes with the rows."""
    annotators, tags = Counter[str](), Counter[str]()
    splits, example = [], None
    for name, size in info.splits.items():
        classes, score, covered, photos = Counter[int | None](), 0.0, 0.0, set()
        for sample, origin, _ in plan.entries(name, pictures=False):
            score += sample.score
            covered += sum(region.area_fraction for region in sample.regions)
            photos.add((origin["source"], origin["source_split"], sample.base_id))
            classes.update(region.class_id for region in sample.regions)
            annotators.update(region.annotator or "none" for region in sample.regions)
            tags.update(sample.tags)
            example = example or (sample if sample.described else None)
        counts = {"samples": size, "photos": len(photos), "regions": classes.total(), "classes": classes}
        means = {"score": score / size, "covered": covered / size, "regions_each": classes.total() / size}
        splits.append({"name": name, **counts, **means})
    terms = [TERMS[key] for key in plan.terms]
    return render_card(
        plan.title,
        info.model_dump(),
        checksum,
        terms,
        own.licence or (terms[0].licence if len(terms) == 1 and not own.text else "other"),
        address=address,
        splits=splits,
        sources=[plan.sources[place] for place in plan.used],
        exported=[len(plan.selections[place].ids) for place in plan.used],
        annotators=annotators.most_common(),
        tags=tags.most_common(),
        left_out=plan.left_out,
        reviewed=list(_changed_in_review(plan.selections).items()),
        example=example,
        own_terms=own.ending,
    )


def _changed_in_review(selections: Sequence[Selection]) -> Counter[str]:
    changes = Counter[str]()
    for selection in selections:
        if not selection.chosen and not selection.run.decisions.read():
            continue
        threshold = selection.run.info.recipe["accept"]["threshold"]
        mined = {sample.id: len(sample.regions) for sample in selection.run.mined_samples(pictures=False)}
        for sample in selection.samples(pictures=False):
            changes["samples accepted under the threshold"] += (
                sample.id in selection.chosen and sample.score < threshold
            )
            changes["samples with regions dropped or joined"] += len(sample.regions) < mined[sample.id]
    return +changes
