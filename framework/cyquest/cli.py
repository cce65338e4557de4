"""The command line. Each command imports what it needs, so that --help answers at once."""

import argparse
import atexit
import gc
import os
import signal
import sys
from collections.abc import Iterable, Sequence
from contextlib import nullcontext, redirect_stderr, suppress
from functools import partial
from pathlib import Path
from typing import Any

from cyquest.errors import UserError, one_line
from cyquest.garbage import importing

FAILED_VERIFICATION, REFUSED, SOME_POLYTOPES_FAILED = 1, 2, 3
_FAILURES_SHOWN = 20
# Flags whose value is optional, with the values that they take, the default first.
_CFG = ("job", "hydra", "all")
_INFO = ("all", "config", "defaults", "defaults-tree", "plugins", "searchpath")
_OPTIONAL_VALUES = {"--cfg": _CFG, "-c": _CFG, "--info": _INFO, "-i": _INFO}
_TAKING_PATHS = ("--config-dir", "-cd", "--config-path", "-cp", "--config-name", "-cn")

_RUN_EXAMPLES = """\
examples:
  cyquest run
  cyquest run polytope=h23 agent=exhaustive
  cyquest run polytope.file=mine.txt budget.solutions=100
  cyquest run search=volume terms.volume.weight=-1 budget.seconds=20
  cyquest run search=bundles +terms=spectrum ~terms.slope
  cyquest run -m search=volume seed=0,1,2 agent=dqn,anneal hydra/launcher=joblib
  cyquest run --config-dir my_configs +experiment=paper

`cyquest list` names the searches, terms and agents."""


def main(argv: Sequence[str] | None = None) -> int:
    parser = _parser()
    arguments, rest = parser.parse_known_args(_words(sys.argv[1:] if argv is None else argv))
    # Overrides may stand on both sides of a flag.
    if rest and (not hasattr(arguments, "overrides") or any(a.startswith("-") for a in rest)):
        parser.error(f"unrecognized arguments: {' '.join(rest)}")
    arguments.overrides = getattr(arguments, "overrides", []) + rest
    # Lanes get the threads. This also spares each library the start of its own pool.
    for pool in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
        os.environ.setdefault(pool, "1")
    # Otherwise Python ends with a search of all that was imported, for half a second.
    atexit.register(gc.freeze)
    try:
        with importing():
            from cyquest.execution.compilation import reporting_compilation
            from cyquest.registry import registry

            faults = registry().faults()
        for fault in faults:
            print(f"cyquest: warning: {fault}", file=sys.stderr)
        # A run has a display of its own.
        shown = sys.stderr.isatty() and arguments.command not in (_run, _resume)
        with reporting_compilation(partial(print, file=sys.stderr), 3) if shown else nullcontext():
            return arguments.command(arguments) or 0
    except BrokenPipeError:
        # The reader has had enough, as `head` has. Python would complain again on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except (UserError, OSError) as error:
        print(f"cyquest: error: {one_line(error)}", file=sys.stderr)
        return REFUSED
    except KeyboardInterrupt:
        return 128 + signal.SIGINT


def _words(argv: Sequence[str]) -> list[str]:
    """The arguments, with Hydra's flags allowed anywhere, as in a Hydra application."""
    words = list(argv)
    if words and words[0].startswith("-") and words[0] not in ("-h", "--help", "--version"):
        if "run" in words:
            words.remove("run")
        words.insert(0, "run")
    if words[:1] == ["run"]:
        for place, word in enumerate(words):
            values = _OPTIONAL_VALUES.get(word)
            # Otherwise the flag would take the next override for its value.
            if values and any(sign in "".join(words[place + 1 : place + 2]) for sign in "=~"):
                words[place] = f"{word}={values[0]}"
    return words


def _run(arguments: argparse.Namespace) -> int:
    from hydra.types import RunMode

    from cyquest.overrides import Composer, showing

    if arguments.shell_completion:
        _complete(arguments.overrides)
        return 0
    if (arguments.resolve or arguments.package) and not arguments.cfg:
        raise UserError("--resolve and --package go with --cfg")
    composer = Composer(arguments.config_dir, arguments.config_name)
    config = composer.load(arguments.overrides, arguments.multirun)
    if arguments.cfg:
        options = arguments.cfg, arguments.package, arguments.resolve
        print(showing.config_text(composer, config, *options), end="")
        return 0
    if arguments.info:
        showing.print_info(composer, arguments.overrides, arguments.info)
        return 0
    if config.hydra.mode == RunMode.MULTIRUN:
        from cyquest.execution.folder import find_runs
        from cyquest.execution.sweep import sweep

        path = sweep(composer, arguments.overrides)
        print(f"The sweep is in {path}")
        return max(_exit_code(folder.summary, None) for folder in find_runs(path))
    from cyquest.execution.launch import launch

    return _exit_code(*launch(composer, config, composer.settle(config)))


def _complete(request: list[str]) -> None:
    """Hydra's shell completion, which on its own knows of no commands."""
    from cyquest.overrides import Composer, showing

    if not any(word.startswith("query=") for word in request):
        showing.print_completion_script(Composer(), request)
        return
    line = os.environ.get("COMP_LINE", "")
    # The last word is the one to complete, and may be empty.
    *words, last = f"{line}_".split()[1:] or ["_"]
    last = last[:-1]
    if not words:
        print("\n".join(name for name in _parser().commands if name.startswith(last)))
    elif words[0] == "run" and not last.startswith("-") and words[-1] not in _TAKING_PATHS:
        with suppress(SystemExit, UserError), redirect_stderr(None):
            typed, rest = _parser().parse_known_args(_words(words))
            composer = Composer(typed.config_dir, typed.config_name)
            showing.print_completions(composer, request, " ".join([*typed.overrides, *rest, last]))


def _resume(arguments: argparse.Namespace) -> int:
    from cyquest.execution.resuming import resume_each

    code = 0
    for summary, received in resume_each(arguments.run, arguments.overrides):
        code = max(code, _exit_code(summary, received))
        if received:
            break
    return code


def _verify(arguments: argparse.Namespace) -> int:
    from cyquest.results.results import load
    from cyquest.results.verify import Verification

    _warn_of_unstarted(arguments.run)
    verification, failures = Verification(load(arguments.run), arguments.limit), 0
    for failures, message in enumerate(verification, 1):
        if failures <= _FAILURES_SHOWN:
            print(message, file=sys.stderr)
    if failures:
        print(f"FAILED: {failures:,} faults among {verification.checked:,} solutions")
        return FAILED_VERIFICATION
    terms = ", ".join(sorted(verification.verified_terms)) or "no term"
    print(f"Verified {verification.checked:,} solutions against {terms}")
    if unverified := ", ".join(sorted(verification.unverified_terms)):
        print(f"Not checked, for lack of a verifier: {unverified}")
    return 0


def _export(arguments: argparse.Namespace) -> None:
    from cyquest.results.export import export
    from cyquest.results.results import load

    _warn_if_partial(arguments.run)
    export(
        getattr(load(arguments.run), arguments.which), sys.stdout, arguments.format, arguments.limit
    )


def _distinct(arguments: argparse.Namespace) -> None:
    from cyquest.files import to_json
    from cyquest.results.results import load

    _warn_if_partial(arguments.run)
    analysis = load(arguments.run).analysis("distinct")
    print(analysis.text, file=sys.stderr)
    sys.stdout.writelines(f"{to_json(record)}\n" for record in analysis.records)


def _report(arguments: argparse.Namespace) -> None:
    from cyquest.results.report import write_report

    for path in arguments.runs:
        _warn_if_partial(path)
    print(f"The report is in {write_report(arguments.runs, arguments.output)}")


def _inspect(arguments: argparse.Namespace) -> int:
    from cyquest.overview import inspection

    good = bad = False
    for line in inspection(arguments.source, arguments.overrides):
        if isinstance(line, UserError):
            print(f"cyquest: error: {one_line(line)}", file=sys.stderr)
            bad = True
        else:
            print(line)
            good = True
    return (SOME_POLYTOPES_FAILED if good else REFUSED) if bad else 0


def _list(_: argparse.Namespace) -> None:
    from cyquest.overview import listing

    print("\n".join(listing()))


def _warn_if_partial(path: Path) -> None:
    from cyquest.execution.folder import find_runs
    from cyquest.execution.losses import losses

    _warn_of_unstarted(path)
    for folder in find_runs(path):
        for loss in losses(folder):
            print(f"cyquest: warning: {loss}", file=sys.stderr)


def _warn_of_unstarted(path: Path) -> None:
    from cyquest.execution.folder import unstarted

    if missing := unstarted(path):
        print(
            f"cyquest: warning: {missing:,} of the jobs in {path} have not started; "
            "if they were cancelled, `cyquest resume` runs them",
            file=sys.stderr,
        )


def _exit_code(summary: dict[str, Any], received: int | None) -> int:
    if received:
        return 128 + received
    return SOME_POLYTOPES_FAILED if summary["failed"] else 0


def _count(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"'{text}' is not a count")
    return int(text)


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any) -> None:
        from importlib.metadata import version

        print(f"cyquest {version('cyquest')}")
        parser.exit()


class _Parser(argparse.ArgumentParser):
    commands: Iterable[str] = ()

    def error(self, message: str) -> Any:
        self.exit(REFUSED, f"cyquest: error: {message}; see {self.prog} --help\n")


def _parser() -> _Parser:
    parser = _Parser("cyquest", description="Certified searches for Calabi-Yau geometries.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    parser.commands = commands.choices
    parser.add_argument("--version", action=_Version, nargs=0, help="print the version, and stop")

    def command(function: Any, text: str, epilog: str | None = None) -> argparse.ArgumentParser:
        sub = commands.add_parser(
            function.__name__.lstrip("_"),
            help=text,
            description=text,
            epilog=epilog,
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        sub.set_defaults(command=function)
        return sub

    sub = command(_run, "run a search, composed by Hydra overrides", _RUN_EXAMPLES)
    sub.add_argument("overrides", nargs="*", metavar="OVERRIDE", help="such as search=volume")
    _add_hydra_flags(sub)

    sub = command(_resume, "go on after a stop or a crash, or with a larger budget")
    sub.add_argument("run", type=Path, metavar="RUN")
    sub.add_argument("overrides", nargs="*", metavar="OVERRIDE", help="budget.* or threads")

    sub = command(_verify, "re-check the solutions with CYTools and exact arithmetic")
    sub.add_argument("run", type=Path, metavar="RUN")
    sub.add_argument("--limit", type=_count, metavar="N", help="only the first N of each run")

    sub = command(_export, "write the solutions to standard output")
    sub.add_argument("run", type=Path, metavar="RUN")
    sub.add_argument("--format", choices=["jsonl", "csv", "mathematica"], default="jsonl")
    sub.add_argument("--limit", type=_count, metavar="N", help="only the first, or best, N")
    sub.set_defaults(which="solutions")
    instead = sub.add_mutually_exclusive_group()
    for which, text in ("front", "the Pareto front"), ("undecided", "the undecided states"):
        instead.add_argument(
            f"--{which}", action="store_const", dest="which", const=which, help=f"{text} instead"
        )

    sub = command(_distinct, "group the solutions into distinct threefolds, as JSON Lines")
    sub.add_argument("run", type=Path, metavar="RUN")

    sub = command(_report, "draw the figures of runs or sweeps on one HTML page")
    sub.add_argument("runs", type=Path, nargs="+", metavar="RUN")
    sub.add_argument("-o", "--output", type=Path, help="by default, report.html in the first RUN")

    sub = command(_inspect, "say what a polytope is, and which agent suits it")
    sub.add_argument("source", metavar="NAME_OR_FILE")
    sub.add_argument("overrides", nargs="*", metavar="OVERRIDE", help="such as polytope.index=3")

    command(_list, "name the searches, terms, spaces, quantities and agents, and their providers")
    return parser


def _add_hydra_flags(run: argparse.ArgumentParser) -> None:
    flag = run.add_argument
    flag("-m", "--multirun", action="store_true", help="sweep over listed values")
    flag("-cd", "--config-dir", metavar="DIR", help="a folder with your own configs")
    flag("-cp", "--config-path", dest="config_dir", help=argparse.SUPPRESS)
    flag("-cn", "--config-name", metavar="NAME", help="your own primary config, or its path")
    flag("--resolve", action="store_true", help="with --cfg, resolve the interpolations")
    flag("-p", "--package", metavar="KEY", help="with --cfg, print only this part")
    flag("--version", action=_Version, nargs=0, help=argparse.SUPPRESS)
    instead = run.add_mutually_exclusive_group().add_argument
    instead("-c", "--cfg", nargs="?", const=_CFG[0], choices=_CFG, help="print the settings")
    instead("-i", "--info", nargs="?", const=_INFO[0], choices=_INFO, help="print Hydra's details")
    instead(
        "-sc",
        "--shell-completion",
        action="store_true",
        help='to install: eval "$(cyquest -sc install=bash)"',
    )
