"""The shape of the project: who imports whom, and what a user's environment gets."""

import ast
import shutil
import subprocess
import sys
import zipfile
from collections import Counter
from graphlib import TopologicalSorter
from importlib.util import resolve_name

import pytest

from tests.support import ROOT

MAY_IMPORT = {
    "schemas": set(),
    "data_cards": set(),
    "miner": {"schemas", "data_cards"},
    "model": {"miner", "schemas", "data_cards"},
    "cli": {"model", "miner", "schemas", "data_cards"},
}
# All that the model may use of the miner; docs/architecture.md says why.
MINER_FOR_THE_MODEL = (
    "annotators.base",
    "annotators.choice",
    "annotators.claude.options",
    "annotators.loop",
    "annotators.measured",
    "classes",
    "imaging",
    "kinds",
    "runs.selection",
    "samples",
    "sources",
    "stages.recipe",
    "support",
)
MODULES = {
    ".".join(["detecture", *path.relative_to(ROOT).with_suffix("").parts]).removesuffix(".__init__"): path
    for package in MAY_IMPORT
    for path in (ROOT / package).rglob("*.py")
}
HEAVY = {"torch", "torchvision", "transformers", "peft", "accelerate", "safetensors"}


def imports_of(path):
    package = ".".join(["detecture", *path.relative_to(ROOT).parent.parts])
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)


def modules_used_by(path):
    """Ours, wherever the import stands: in a function or under TYPE_CHECKING too."""
    return {name if name in MODULES else name.rpartition(".")[0] for name in imports_of(path)} & MODULES.keys()


def python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)


@pytest.mark.parametrize("package", MAY_IMPORT)
def test_imports_go_one_way_and_only_the_model_needs_torch(package):
    for path in (ROOT / package).rglob("*.py"):
        names = [name.split(".") for name in imports_of(path)]
        assert {name[1] for name in names if name[0] == "detecture"} <= MAY_IMPORT[package] | {package}, path
        assert package == "model" or not HEAVY & {name[0] for name in names}, path


def test_no_import_leads_in_a_circle():
    order = TopologicalSorter({name: modules_used_by(path) for name, path in MODULES.items()}).static_order()
    assert set(order) == MODULES.keys()  # a circle raises an error that names it


def test_the_model_uses_only_the_stated_part_of_the_miner():
    allowed = tuple(f"detecture.miner.{name}." for name in MINER_FOR_THE_MODEL)
    for path in (ROOT / "model").rglob("*.py"):
        used = [name for name in modules_used_by(path) if name.startswith("detecture.miner")]
        assert [name for name in used if not f"{name}.".startswith(allowed)] == [], path


def test_no_two_classes_share_a_name():
    bodies = (ast.parse(path.read_text("utf-8")).body for path in MODULES.values())
    names = Counter(node.name for body in bodies for node in body if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1] == []


def test_a_benchmark_that_misses_its_target_fails():
    code = "from benchmarks.measure import *; run_benchmark(lambda: report('speed', {}, least=2))"
    statuses = [subprocess.run([sys.executable, "-c", code.format(value)], cwd=ROOT).returncode for value in (1, 2)]
    assert statuses == [1, 0]


def test_the_wheel_has_every_module_and_data_file_and_nothing_else(tmp_path):
    for package in MAY_IMPORT:
        shutil.copytree(ROOT / package, tmp_path / package, ignore=shutil.ignore_patterns("__pycache__", ".*"))
    files = {f"detecture/{path.relative_to(tmp_path).as_posix()}" for path in tmp_path.rglob("*") if path.is_file()}
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, tmp_path)
    subprocess.run([sys.executable, "-m", "build", "--wheel", "--no-isolation"], check=True, capture_output=True)

    [wheel] = (tmp_path / "dist").iterdir()
    assert {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name} == files


def test_help_loads_no_large_library():
    loaded = python("import sys, detecture.cli.miner, detecture.cli.model; print(*sys.modules)").stdout.split()
    assert "typer" in loaded and not {"numpy", "pyarrow", "pydantic", "rich", "torch"} & set(loaded)


def without_model_extra(app, *arguments):
    hide = f"import sys; sys.modules.update(dict.fromkeys({sorted(HEAVY)}))"
    return python(f"{hide}; from detecture.cli.{app} import app; app({list(arguments)})")


def test_the_miner_works_without_torch_and_the_model_names_the_extra():
    for command in ("mine demo --limit 4", "review runs/demo-val --no-open", "export-hf"):
        assert without_model_extra("miner", *command.split()).returncode == 0
    for command in ("evaluate runs/demo-val", "train runs/demo-val --preset compact"):
        result = without_model_extra("model", *command.split())
        assert result.returncode == 1 and "[model]" in result.stderr and "Traceback" not in result.stderr
