"""The commands. They exit with 0 on success, 1 on a failed call and 2 on a set-up mistake."""

import json
import logging
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import click

from reach_runtime import AgentReach, CallFailed, ConfigError, ToolSpec
from reach_runtime.cli import bench as benchmark
from reach_runtime.cli import check as checking
from reach_runtime.supervisor.call import inert
from reach_sandbox.handler.reference import file_of


class _SetupMistake(click.ClickException):
    exit_code = 2


def _files(command: Callable[..., None]) -> Callable[..., None]:
    command = click.option("--policy", metavar="FILE", help="A policy file.")(command)
    return click.option("--config", metavar="FILE", help="A config file of tools.")(command)


@click.group()
@click.version_option(package_name="reach-runtime")
def main() -> None:
    """Run an agent's tools in confined workers.

    A TOOL is a name from the config file, or file.py:func, or pkg.mod:func.
    """
    logging.basicConfig(format="%(message)s")


@main.command()
@click.argument("tool")
@click.argument("arguments", metavar="[JSON]", default="")
@_files
def run(tool: str, arguments: str, config: str | None, policy: str | None) -> None:
    """Make one call and print its result. Give - as JSON to read it from standard input."""
    with _runtime([tool], config, policy) as reach:
        result = reach.execute(_name(tool), _read(arguments))
    if result.output:
        click.echo(inert(result.output.rstrip()), err=True)
    _print_json(result)
    sys.exit(0 if result.ok else 1)


@main.command()
@click.argument("tools", metavar="[TOOL]...", nargs=-1)
@_files
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def check(tools: tuple[str, ...], config: str | None, policy: str | None, as_json: bool) -> None:
    """Validate the files, load each tool, and show its policy and where each value came from."""
    with _runtime(tools, config, policy) as reach:
        report = checking.report(reach, [_name(tool) for tool in tools])
    if as_json:
        _print_json(report)
    else:
        click.echo(checking.as_text(report))
    sys.exit(2 if report["errors"] else 0)


@main.command()
@click.argument("tool")
@click.argument("arguments", metavar="[JSON]", default="")
@_files
@click.option("--calls", default=2000, type=click.IntRange(1), help="At most this many calls.")
@click.option("--seconds", default=5.0, type=click.FloatRange(0), help="For at most this long.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def bench(
    tool: str,
    arguments: str,
    config: str | None,
    policy: str | None,
    calls: int,
    seconds: float,
    as_json: bool,
) -> None:
    """Show what the runtime adds to each call of your handler, which really is run each time."""
    with _runtime([tool], config, policy) as reach:
        try:
            figures = benchmark.measure(reach, _name(tool), _read(arguments), calls, seconds)
        except CallFailed as failure:
            _print_json(failure.result)
            sys.exit(1)
    if as_json:
        _print_json(figures)
    else:
        click.echo(benchmark.as_text(figures))


@contextmanager
def _runtime(tools: Iterable[str], config: str | None, policy: str | None) -> Iterator[AgentReach]:
    sys.path.append(os.getcwd())  # for pkg.mod:func; last, so that it hides nothing from us
    try:
        with AgentReach.from_config(config, policy) if config else AgentReach(policy) as reach:
            for tool in tools:
                if (file := file_of(tool)) and not os.path.isfile(file):
                    raise ConfigError(f"There is no file {file}.")
                if ":" in tool:
                    reach.register(ToolSpec(_name(tool), handler=tool), replace=True)
                elif not config:
                    raise ConfigError(f"Write {tool} as file.py:func, or name it in a --config.")
            yield reach
    except ConfigError as error:
        raise _SetupMistake(str(error)) from error


def _name(tool: str) -> str:
    return tool.rpartition(":")[2]


def _read(arguments: str) -> str | bytes:
    return sys.stdin.buffer.read() if arguments == "-" else arguments


def _print_json(value: Any) -> None:
    click.echo(json.dumps(value, ensure_ascii=False, indent=2).encode(errors="replace"))
