"""An export's terms: its sources', the user's own, and what they let a public repo hold."""

import re
from pathlib import Path
from typing import NamedTuple

from detecture.data_cards import TERMS
from detecture.data_cards.text import without_controls
from detecture.miner.support.text import read_text
from detecture.schemas import DetectureError
from detecture.schemas.staging import Editable

from .plan import ExportPlan

CARD, TERMS_FILE = "README.md", "TERMS.txt"
OWN_PART = "<!-- Add your own terms, credit and notes below this line. Later exports keep them. -->"
_LICENCE = re.compile(r"^license:(.*)$", re.MULTILINE)  # in the card's header


class OwnTerms(NamedTuple):
    """What the user has written into a card or a TERMS.txt."""

    text: str
    licence: str | None  # the Hub's tag

    @property
    def ending(self) -> str:
        return f"{OWN_PART}\n\n{self.text}\n" if self.text else f"{OWN_PART}\n"


def own_terms(earlier: Path) -> OwnTerms:
    """Those in the card or TERMS.txt of the export that is being replaced."""
    generated, _, text = (read_text(earlier) if earlier.exists() else "").partition(OWN_PART)
    licence = found[1].strip(" '\"") if (found := _LICENCE.search(generated)) else ""
    return OwnTerms(without_controls(text).strip(), None if licence in ("", "other", "unknown") else licence)


def editable(name: str) -> Editable:
    advice = "Your own words are kept if they stand at the end of that file, below the line that asks for them."
    return Editable(name, _generated_part, advice)


def _generated_part(content: bytes) -> bytes:
    """A file less what the user may write in it, and less what an editor changes on saving it."""
    if OWN_PART.encode() not in content:
        return content
    generated = content.decode("utf-8-sig", "replace").replace("\r\n", "\n").partition(OWN_PART)[0]
    return _LICENCE.sub("", generated, count=1).encode()


def terms_text(plan: ExportPlan, own: OwnTerms) -> str:
    infos = [plan.selections[place].run.info for place in plan.used]
    paragraphs = [f"{TERMS[key].credit}\n{TERMS[key].terms}" for key in plan.terms]
    if any(info.labelled_by == "model" for info in infos):
        paragraphs.append("The regions of the rows whose labelled_by says so are model-labelled.")
    if any(info.augmentation for info in infos):
        paragraphs.append("The texture photos that were blended into the augmented images keep their own terms.")
    return "\n\n".join([*paragraphs, own.ending])


def require_publishable(plan: ExportPlan, images: bool) -> None:
    """Refuse what a source's terms forbid."""
    for terms in (TERMS[key] for key in plan.terms):
        if terms.publishable == "nothing":
            raise DetectureError(
                f"The terms of {terms.title} let nobody publish its photos or labels, so nothing was uploaded. "
                "Push to a private repo, without --public."
            )
        if images and terms.publishable == "labels":
            raise DetectureError(
                f"The terms of {terms.title} do not let you publish its photos or variants of them, so nothing was "
                "uploaded. Add --no-images, or push to a private repo, without --public."
            )


def require_stated_terms(plan: ExportPlan, card: Path) -> None:
    """Refuse to publish other people's photos of unknown terms, until the user has written those in the card."""
    for run in (plan.selections[place].run for place in plan.used):
        borrowed = run.info.source == "hf" and run.info.terms == "own"
        if (borrowed or run.info.augmentation) and not own_terms(card).text:
            photos = "another dataset's photos" if borrowed else "blended texture photos"
            raise DetectureError(
                f"{run.path} holds {photos}, whose terms Detecture does not know, so nothing was uploaded. If they "
                f"may be published, write their terms at the end of {card} and push again. Otherwise add --no-images."
            )
