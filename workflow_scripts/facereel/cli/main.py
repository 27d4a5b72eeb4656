"""The `facereel` command: Snakemake with the bundled workflow, in any directory."""

import argparse
import os
import shlex
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

from platformdirs import user_cache_path

from facereel.config.defaults import PROJECT_CONFIG_PATH, get_workflow_directory
from facereel.errors import exit_on_input_error
from facereel.storage.atomic import is_writable


def _resolve_profile_path(argument: str) -> str:
    """A path such as `profiles/slurm` is the bundled one, unless the working directory has it."""
    bundled_path = get_workflow_directory() / argument
    if argument.startswith("profiles/") and bundled_path.exists() and not Path(argument).exists():
        return str(bundled_path)
    return argument


def _write_starter_config(path: Path) -> None:
    try:
        with path.open("xb") as file:
            file.write(Path(__file__).with_name("starter.yaml").read_bytes())
    except OSError as error:
        sys.exit(
            f"facereel: Cannot write {path}: {error.strerror}. Try `facereel init OTHER.yaml`."
        )
    option = "" if path == PROJECT_CONFIG_PATH else f" --configfile {shlex.quote(str(path))}"
    print(f"Wrote {path}. Edit it, then: facereel run{option}")
    print(f"Every setting is explained in {get_workflow_directory() / 'config.yaml'}")


def _build_snakemake_arguments(arguments: list[str]) -> list[str]:
    """Add the bundled Snakefile to `arguments`, and facereel.yaml if they name no config file."""
    has_config_file = any(argument.startswith("--configfile") for argument in arguments)
    config_arguments = []
    if not has_config_file and PROJECT_CONFIG_PATH.exists():
        config_arguments = ["--configfile", str(PROJECT_CONFIG_PATH.resolve())]
    # --snakefile comes second, to terminate the list of config files.
    snakefile_arguments = ["--snakefile", str(get_workflow_directory() / "Snakefile")]
    return [*config_arguments, *snakefile_arguments, *map(_resolve_profile_path, arguments)]


def _run_workflow(arguments: list[str]) -> None:
    from snakemake.cli import main as run_snakemake

    with tempfile.TemporaryDirectory() as temporary_directory:
        # Snakemake cannot start without a writable cache directory.
        if not is_writable(user_cache_path()):
            os.environ["XDG_CACHE_HOME"] = temporary_directory
        run_snakemake(_build_snakemake_arguments(arguments))


@exit_on_input_error()
def _run_graph_command(args: argparse.Namespace) -> None:
    """Run `targets` or `clean`. Their imports are slow, so other commands skip them."""
    from facereel.cli.clean import clean_cache
    from facereel.cli.targets import print_targets
    from facereel.graph.loader import load_stage_graph

    graph = load_stage_graph(args.configfile)
    if args.command == "targets":
        config_arguments = ["--configfile", *map(str, args.configfile)] if args.configfile else []
        print_targets(graph, _build_snakemake_arguments(config_arguments))
    else:
        clean_cache(graph, delete_all=args.all, dry_run=args.dry_run, is_confirmed=args.yes)


def _build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="facereel", description=__doc__)
    parser.add_argument("--version", action="version", version=version("facereel"))
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("run", help="pass the remaining arguments to Snakemake")
    init = commands.add_parser("init", help="write a short config to start from")
    init.add_argument("path", nargs="?", type=Path, default=PROJECT_CONFIG_PATH)
    clean = commands.add_parser("clean", help="delete cached files that the config does not use")
    targets = commands.add_parser("targets", help="list the targets, and which are up to date")
    for command in (clean, targets):
        command.add_argument(
            "--configfile",
            "--configfiles",
            nargs="+",
            type=Path,
            default=[],
            metavar="FILE",
            help=f"as for `run`; by default {PROJECT_CONFIG_PATH}, if it exists",
        )
    clean.add_argument("--all", action="store_true", help="delete the whole cache and face images")
    clean.add_argument("-n", "--dry-run", action="store_true", help="list, and delete nothing")
    clean.add_argument("-y", "--yes", action="store_true", help="delete without confirmation")
    return parser


def main() -> None:
    """Run the command in `sys.argv`."""
    # Snakemake must receive every argument after `run` unparsed, including `--help`.
    args = _build_parser().parse_args(["run"] if sys.argv[1:2] == ["run"] else None)
    if args.command == "init":
        _write_starter_config(args.path)
    elif args.command == "run":
        _run_workflow(sys.argv[2:])
    else:
        _run_graph_command(args)
