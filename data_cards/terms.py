"""What each corpus allows, and whom it credits. These are summaries: the owners' own pages bind."""

from typing import Literal, NamedTuple


class Terms(NamedTuple):
    title: str
    terms: str
    credit: str
    licence: str = "other"  # the Hub's tag for it
    publishable: Literal["all", "labels", "nothing"] = "labels"  # what a public repo may hold


_ADE20K = Terms(
    "ADE20K",
    "The photos are for non-commercial research and education only, and MIT does not own them. You may pass them "
    "only to colleagues who have accepted the same terms, which also bind a for-profit employer. The annotations "
    "are under the BSD 3-Clause licence. Full terms: https://ade20k.csail.mit.edu/terms",
    "Photos and class masks: ADE20K, by Zhou et al., MIT CSAIL.",
)

TERMS = {
    "ade20k": _ADE20K,
    "textured-ade20k": Terms(
        "Textured ADE20K",
        f"The images derive from ADE20K's photos and keep its terms. {_ADE20K.terms}",
        f"{_ADE20K.credit} Textured variants: TextureSAM, by Cohen et al.",
    ),
    "coco": Terms(
        "COCO",
        "The annotations are under CC BY 4.0. Each photo keeps the licence that its owner chose on Flickr, and "
        "Flickr's terms apply. Full terms: https://cocodataset.org/#termsofuse",
        "Photos and labels: COCO, by Lin et al.; stuff labels by Caesar et al.; panoptic labels by Kirillov et al.",
    ),
    "cityscapes": Terms(
        "Cityscapes",
        "For non-commercial use only, and not to be passed on. Read the full terms before you share any of it: "
        "https://www.cityscapes-dataset.com/license",
        "Photos and class masks: Cityscapes, by Cordts et al.",
        publishable="nothing",
    ),
    "demo": Terms(
        "Detecture's demo scenes",
        "The scenes are synthetic. They are made for trying Detecture, and are no benchmark.",
        "Textures: the brick, grass, gravel and moon photos that ship with scikit-image.",
        publishable="all",
    ),
    "own": Terms(
        "A corpus supplied by the user",
        "Detecture does not know this corpus's terms. Its photos and labels keep whatever terms they came with.",
        "Photos and labels: the corpus's own authors.",
        "unknown",
        "all",
    ),
}
