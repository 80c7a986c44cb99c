"""What every command shares: how it is registered, how it fails, and how it prints its result."""

import atexit
import gc
import sys
import warnings
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any, NoReturn

import typer

Json = Annotated[bool, typer.Option("--json", help="Print the summary as JSON.")]
MODEL_LIBRARIES = ("torch", "torchvision", "transformers")


def make_app(summary: str, *commands: Callable[..., None]) -> typer.Typer:
    app = typer.Typer(
        help=summary,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,  # plain help spares importing rich
        pretty_exceptions_enable=False,  # they print local variables, which may hold a key
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )
    app.callback()(_version)
    for command in commands:
        app.command()(_with_plain_errors(command))
    return app


def show(report: Any, as_json: bool, render: Callable[[Any], str]) -> None:
    from pydantic_core import to_json

    from detecture.miner.support.text import printable

    print(to_json(report, indent=2, inf_nan_mode="null").decode() if as_json else printable(render(report)))


def fail(message: str, status: int = 1) -> NoReturn:
    from detecture.miner.support.text import printable

    print(f"Error: {printable(message)}", file=sys.stderr)
    raise typer.Exit(status)


def _with_plain_errors(command: Callable[..., None]) -> Callable[..., None]:
    @wraps(command)
    def run(**arguments: Any) -> None:
        gc.set_threshold(100_000)  # imports and listings make many objects and no garbage
        warnings.filterwarnings("ignore", "Image size .* decompression bomb")  # Pillow's limit is below our own
        from detecture.schemas import DetectureError

        try:
            command(**arguments)
        except DetectureError as error:
            fail(str(error))
        except BrokenPipeError:
            raise
        except OSError as error:
            fail(f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror or error}.")
        except ModuleNotFoundError as error:
            if error.name not in (*MODEL_LIBRARIES, "ray"):
                raise
            extra = "ray" if error.name == "ray" else "model"
            fail(f"This needs {error.name}. From Detecture's folder, run: pip install '.[{extra}]'")
        except KeyboardInterrupt:
            fail("Interrupted. What was finished is kept; the same command resumes.", 130)
        finally:
            atexit.register(gc.freeze)  # or Python spends a tenth of a second collecting on its way out

    return run


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(version("detecture"))
        raise typer.Exit


def _version(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    pass
