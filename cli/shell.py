"""What every command shares: how it is registered, how it fails, and how it prints its result."""

import atexit
import gc
import io
import os
import signal
import socket
import sys
import threading
import time
import warnings
from collections.abc import Callable
from functools import cache, wraps
from typing import Annotated, Any, NoReturn

import typer

Json = Annotated[bool, typer.Option("--json", help="Print the summary as JSON.")]
INTERRUPTED = "Interrupted. What was finished is kept; the same command resumes."
GRACE_SECONDS = 2.5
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
        _exit_soon_after_ctrl_c()
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")  # a terminal may lack a character of a name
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
            fail(INTERRUPTED, 130)
        except MemoryError:
            fail("There is not enough memory. What was finished is kept; try fewer --workers.")
        finally:
            atexit.register(_skip_the_last_collection)

    return run


def _skip_the_last_collection() -> None:
    """It takes a tenth of a second or more. Triton, which torch may load, would list all that it skips as leaks."""
    if "triton" not in sys.modules:
        gc.freeze()


@cache
def _exit_soon_after_ctrl_c() -> socket.socket:
    """Python hears Ctrl-C only between library calls, and then waits for its threads. Every write survives a kill."""
    heard, told = socket.socketpair()
    told.setblocking(False)

    def watch() -> None:
        while heard.recv(1) != bytes([signal.SIGINT]):
            pass
        time.sleep(GRACE_SECONDS)
        os.write(2, f"Error: {INTERRUPTED}\n".encode())
        os._exit(130)

    if threading.current_thread() is threading.main_thread():
        signal.set_wakeup_fd(told.fileno(), warn_on_full_buffer=False)
        threading.Thread(target=watch, daemon=True).start()
    return told  # the cache keeps it open


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(version("detecture"))
        raise typer.Exit


def _version(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    pass
