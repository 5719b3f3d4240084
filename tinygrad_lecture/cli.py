"""The `tinygrad-lecture` command."""

from __future__ import annotations

import argparse
import io
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn

from . import __version__, check_command
from .engine.stepping import steps
from .files import full_path
from .formula import read_variables, result_of, variable_named
from .show.text.numbers import tidy
from .show.text.tables import align

FORMATS = (".svg", ".png", ".pdf", ".dot", ".html", ".gif")


class _CommandLine(argparse.ArgumentParser):
    """Raises, so that `main` reports a wrong argument like any other error."""

    def error(self, message: str) -> NoReturn:
        raise ValueError(f"{message} (see --help)")


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command. The status is 0, 1 when a checked engine does not pass, or 2 on an error."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # δ must survive a pipe on Windows
            stream.reconfigure(encoding="utf-8", errors="replace")
    words = sys.argv[1:] if arguments is None else arguments
    # A leading space keeps argparse from taking a formula such as -x^2 for an option.
    words = [f" {w}" if w[:1] == "-" and w[:2] != "--" and w != "-h" else w for w in words]
    try:
        options, rest = _parser().parse_known_args(words)
        if rest and (options.run is not _explain or any(w.startswith("--") for w in rest)):
            raise ValueError(f"unknown argument {rest[0].strip()} (see --help)")
        if options.out and options.run not in (_explain, _worked_example):
            raise ValueError("--out goes with explain, after check, or alone (see --help)")
        options.values += rest  # values that came after --out
        status: int = options.run(options)
        sys.stdout.flush()
        return status
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except (ValueError, TypeError, ArithmeticError, OSError, RuntimeError) as error:
        print("tinygrad-lecture:", " ".join(str(error).split()), file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130


def _parser() -> argparse.ArgumentParser:
    out: dict[str, Any] = {
        "metavar": "FILE",
        "type": _output_file,
        "help": "save the picture (.svg, .png, .dot), a player (.html) or slides (.pdf, .gif)",
    }
    switches = {
        "--quiz": "in a player or slides, ask for each step's result before showing it",
        "--evaluate": "in a formula's player or slides, work out the values first",
        "--picture": "make a .pdf the one picture, not slides",
    }
    parser = _CommandLine(
        prog="tinygrad-lecture",
        description="With no command, show backprop through the lecture's 2-3-2-1 network.",
    )
    parser.add_argument("--version", action="version", version=__version__)
    parser.add_argument("--out", **out)
    for name, meaning in switches.items():
        parser.add_argument(name, action="store_true", help=meaning)
    parser.set_defaults(run=_worked_example, values=[])
    commands = parser.add_subparsers(metavar="COMMAND")

    def command(name: str, run: Any, summary: str) -> argparse.ArgumentParser:
        subparser = commands.add_parser(name, help=summary, description=summary)
        subparser.set_defaults(run=run)
        return subparser

    explain = command("explain", _explain, "show the value and backward pass of your own formula")
    explain.add_argument("formula", help='in quotes, such as "log(x) + x*y - sin(y)"')
    explain.add_argument("values", nargs="*", default=[], help="a value per variable: x=2 y=5")
    explain.add_argument("--wrt", metavar="X", help="forward mode, with respect to this variable")
    explain.add_argument("--out", default=argparse.SUPPRESS, **out)
    for name, meaning in switches.items():
        explain.add_argument(name, action="store_true", default=argparse.SUPPRESS, help=meaning)

    check_command.add_arguments(command("check", check_command.run, check_command.SUMMARY))

    notebooks = command("notebooks", _notebooks, "copy the notebooks to a folder, overwriting none")
    notebooks.add_argument("folder", metavar="DIR", type=_path)
    notebooks.add_argument("--student", action="store_true", help="leave out the solutions")

    site = command("site", _site, "write a static site on which this package runs in a browser")
    site.add_argument("folder", metavar="DIR", type=_path)
    site.add_argument("--student", action="store_true", help="leave out the course's solutions")
    site.add_argument("--serve", action="store_true", help="then open it on localhost")
    site.add_argument("--port", type=int, default=8000, help="for --serve; 8000 unless given")
    return parser


def _path(word: str) -> Path:
    """A file's name, without the space that `main` puts before a leading minus."""
    return full_path(word[1:] if word.startswith(" -") else word)


def _output_file(name: str) -> Path:
    if _path(name).suffix.lower() not in FORMATS:
        raise argparse.ArgumentTypeError(f"{name!r} must end in one of {', '.join(FORMATS)}")
    return _path(name)


def _report(text: str, options: argparse.Namespace, subject: Any, stepper: Any) -> int:
    """Save first, so that a failure is the only thing printed."""
    path = options.out
    if path and path.suffix.lower() in (".html", ".pdf", ".gif") and not options.picture:
        stepper.save(path, quiz=options.quiz, evaluate=options.evaluate)
    elif options.quiz or options.evaluate:
        raise ValueError("--quiz and --evaluate need --out with .html, .pdf or .gif")
    elif path:
        from .show import draw

        draw(subject).save(path)
    print(f"{text}\n\nSaved {path}" if path else text)
    return 0


def _worked_example(options: argparse.Namespace) -> int:
    from .lecture import worked_example

    run = worked_example().backprop([1, -1], 1)
    return _report(str(run), options, run, run.steps(by="unit"))


def _explain(options: argparse.Namespace) -> int:
    variables = read_variables(" ".join(options.values))
    result = result_of(options.formula, variables)
    name = result.label
    result.backward()
    rows = [[name, f"= {tidy(result.data, 12)}"]]
    for x in variables.values():
        unused = " (not in the formula)" if x.latest is None else ""
        rows.append([f"∂{name}/∂{x.label}", f"= {tidy(x.grad, 12)}{unused}"])
    point = ", ".join(f"{x.label} = {tidy(x.data, 12)}" for x in variables.values())
    wrt = None if options.wrt is None else variable_named(options.wrt, variables)
    if wrt is not None and wrt.latest is None:
        raise ValueError(f"--wrt {wrt.label} is not in the formula")
    stepper = steps(result, wrt)
    lines = [f"{options.formula.strip()}  at  {point}", "", *align(rows, gap=" "), ""]
    lines += ["Backward pass" if wrt is None else f"Forward pass, with tangents ∂/∂{wrt.label}"]
    lines += [stepper.table().text()]
    return _report("\n".join(lines), options, result if wrt is None else stepper[-1], stepper)


def _site(options: argparse.Namespace) -> int:
    from .site.building import build, serve

    build(options.folder, student=options.student)
    print(f"Wrote the site to {options.folder}")
    if options.serve:
        serve(options.folder, options.port)
    return 0


def _notebooks(options: argparse.Namespace) -> int:
    from .lecture.course import copy_notebooks

    for path, copied in copy_notebooks(options.folder, options.student).items():
        print(f"Copied {path}" if copied else f"Kept your {path}")
    return 0
