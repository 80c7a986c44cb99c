"""Whose terms a corpus's photos probably come under, by their names.

One such photo is enough, since publishing it breaks its terms whatever lies beside it. This proves nothing public.
"""

import re
from collections.abc import Sequence

_CITIES = (
    "aachen|berlin|bielefeld|bochum|bonn|bremen|cologne|darmstadt|dusseldorf|erfurt|frankfurt|hamburg|hanover|jena|"
    "krefeld|leverkusen|lindau|mainz|monchengladbach|munich|munster|strasbourg|stuttgart|tubingen|ulm|weimar|zurich"
)
_NAMES = {  # the strictest terms first
    "textured-ade20k": r"ADE_(train|val)_\d{8}_textured",
    "ade20k": r"ADE_(train|val|test|frame)_\d{8}",
    "cityscapes": rf"(?<![a-z])({_CITIES})_\d{{6}}_\d{{6}}",
    "coco": r"COCO_[a-z]+\d{4}_\d{12}|cocodataset\.org",
}
_COCO_NUMBER = re.compile(r"(?:^|/)000000([0-5]\d{5})(?!\d)", re.MULTILINE)
_DATASETS = {
    "ade20k": r"ade.?20k|ade.?challenge|scene.?pars",
    "cityscapes": "cityscapes",
    "coco": r"(^|/)(ms.?)?coco(\b|_|\d|stuff)",
}


def likely_terms(names: Sequence[str], known: str = "own") -> list[str]:
    """Keys of `TERMS`: the source's if they are `known`, and then all that the photos' ids or file names tell."""
    text = "\n".join(names)
    found = [known, *(terms for terms, pattern in _NAMES.items() if re.search(pattern, text))]
    numbers = set(map(int, _COCO_NUMBER.findall(text)))
    are_counted = bool(numbers) and min(numbers) <= 1 and max(numbers) < 2 * len(numbers)  # as a film's frames are
    found += ["coco"] if numbers and not are_counted else []
    implied = ("own", "ade20k") if "textured-ade20k" in found else ("own",)
    return [terms for terms in dict.fromkeys(found) if terms not in implied] or ["own"]


def terms_of_dataset(name: str | None) -> str | None:
    """From a dataset's name on the Hub."""
    return next((terms for terms, pattern in _DATASETS.items() if re.search(pattern, (name or "").lower())), None)
