"""What every export reports."""

from dataclasses import dataclass
from pathlib import Path

from detecture.data_cards import TERMS

from .plan import ExportPlan
from .terms import OwnTerms

EXPORTS = Path("exports")


@dataclass(frozen=True)
class ExportReport:
    out: Path
    format: str
    splits: dict[str, int]
    left_out: dict[str, int]
    images: bool
    classes: dict[int, str]
    notes: list[str]
    terms: list[str]
    url: str | None = None


def report_of(
    plan: ExportPlan, terms_file: Path, format: str, images: bool, own: OwnTerms, url: str | None = None
) -> ExportReport:
    notes = list(plan.notes)
    if "own" in plan.terms and not own.text:
        notes.append(f"Before you share it, write your corpus's terms at the end of {terms_file}.")
    classes = {one.id: one.name for one in plan.classes.table}
    terms = [TERMS[key].terms for key in plan.terms]
    return ExportReport(terms_file.parent, format, plan.sizes, plan.left_out, images, classes, notes, terms, url)
