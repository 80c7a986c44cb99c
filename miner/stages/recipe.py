"""Recipes: every choice and constant of the miner, as data."""

import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, PositiveFloat, PositiveInt, ValidationError, model_serializer

from detecture.miner.support.text import read_text
from detecture.schemas.errors import DetectureError, first_problem

BUILT_IN = {path.stem: path for path in sorted(Path(__file__).with_name("recipes").glob("*.toml"))}
Fraction = Annotated[float, Field(ge=0, le=1)]


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Ramp(Section):
    weight: float
    full: PositiveFloat

    def rising(self, feature: float) -> float:
        return 100 * self.weight * min(1.0, feature / self.full)

    def falling(self, feature: float) -> float:
        return 100 * self.weight - self.rising(feature)


class RegionRule(Section):
    most: Annotated[int, Field(ge=1, le=255)]
    least_fraction: Fraction


class Structure(Section):
    tiny_fraction: Fraction
    count: Ramp
    largest: Ramp
    median: Ramp
    tiny: Ramp
    entropy: Ramp


class Geometry(Section):
    large_fraction: Annotated[float, Field(ge=0.001, le=1)]  # bounds the table of large pairs
    strong_pixels: PositiveInt
    large: Ramp
    strong: Ramp
    boundary: Ramp
    balance: Ramp
    object_slope: float
    object_cap: Fraction


class Score(Section):
    structure_weight: float
    geometry_weight: float
    coverage_bonus: float
    coverage_from: Annotated[float, Field(ge=0, lt=1)]
    ideal_large: tuple[int, int]
    too_few: float
    ideal_count: float
    too_many: float
    strong_boundary: float
    no_strong_boundary: float
    objects: float
    object_allowance: Fraction
    ambiguous: float
    clutter: float
    clutter_from: int


class Accept(Section):
    threshold: Annotated[float, Field(ge=0, le=100)]
    least_regions: PositiveInt
    near_miss: Annotated[float, Field(ge=0)]


class Recipe(Section):
    """`recipes/paper.toml` and `recipes/clean.toml` explain each field."""

    name: str
    connectivity: Literal[4, 8]
    structure_units: Literal["components", "classes"]
    boundary_pairs: Literal["all", "large"]
    class_kinds: Literal["paper", "released"]
    regions: RegionRule
    structure: Structure
    geometry: Geometry
    score: Score
    accept: Accept
    patch_pixels: Annotated[int, Field(ge=1, le=100_000)] | None = None
    reference_side: PositiveInt | None = None

    def scaled(self, pixels: int, shape: tuple[int, int]) -> int:
        """One of the recipe's lengths, in the pixels of an image. A strip counts as twice as long as it is wide."""
        if self.reference_side is None:
            return pixels
        return -(-pixels * min(max(shape), 2 * min(shape)) // self.reference_side)

    @model_serializer(mode="wrap")
    def _as_in_toml(self, dump: Callable[[Recipe], dict[str, Any]]) -> dict[str, Any]:
        """What is not set is left out, so a recipe equals its copy in a run of any version."""
        return {name: value for name, value in dump(self).items() if value is not None}


def load_recipe(recipe: str | Path = "paper", threshold: float | None = None) -> Recipe:
    """A built-in recipe by name, or a TOML file that changes some values of the one it `extends` (default: paper)."""
    path = BUILT_IN.get(str(recipe).lower(), Path(recipe).expanduser())
    if not path.is_file():
        raise DetectureError(f"The recipe {recipe} is neither a file nor one of {', '.join(BUILT_IN)}.")
    fields = _read(path)
    if threshold is not None:
        fields = _merged(fields, {"accept": {"threshold": threshold}})
    try:
        return Recipe.model_validate(fields)
    except ValidationError as error:
        raise DetectureError(f"Recipe {recipe}: {first_problem(error)}.") from None


def _read(path: Path) -> dict[str, Any]:
    try:
        fields = tomllib.loads(read_text(path).lower())
    except ValueError as error:
        raise DetectureError(f"{path} is not valid TOML: {error}.") from None
    except RecursionError:
        raise DetectureError(f"{path} is nested too deeply for a recipe, which has three levels at most.") from None
    if path == BUILT_IN["paper"]:
        return fields
    if not fields:
        raise DetectureError(f"{path} is empty. A recipe lists the values that differ from the paper's.")
    base = fields.pop("extends", "paper")
    if not isinstance(base, str):
        raise DetectureError(f"In {path}, extends must be one of {', '.join(BUILT_IN)}, in quotes.")
    if base not in BUILT_IN:
        raise DetectureError(f"{path} extends {base}, which is not one of {', '.join(BUILT_IN)}.")
    return _merged(_read(BUILT_IN[base]), {"name": path.stem} | fields)


def _merged(base: Any, changes: Any) -> Any:
    if not (isinstance(base, dict) and isinstance(changes, dict)):
        return changes
    return base | {key: _merged(base.get(key), value) for key, value in changes.items()}
