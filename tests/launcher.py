"""Runs `syncd` commands from one process that has the imports behind it, which saves most of their time.

Each is a fork of it. Windows has no fork, so there they take turns in the process itself.
"""

import atexit
import gc
import importlib
import json
import logging
import os
import runpy
import subprocess
import sys
import tempfile
import threading
import traceback
from pathlib import Path
from unittest import mock

_LOADED_ON_DEMAND = (
    "chardet",
    "markdown_it",
    "resolver.credentials",
    "resolver.merging.note",
    "resolver.secret_rules",
    "ruamel.yaml",
    "syncd.agents.wiring.connecting",
    "tomlkit",
    "typer._adapters",
)
_idle = []
_lock = threading.Lock()


def run(arguments, environment, input):
    with _lock:
        server = _idle.pop() if _idle else None
    if server is None:
        command = [sys.executable, "-m", __name__]
        server = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment)
        atexit.register(server.communicate)
    with tempfile.TemporaryDirectory() as folder:
        streams = [Path(folder, name) for name in ("in", "out", "err")]
        streams[0].write_bytes(input)
        job = [arguments, environment, os.getcwd(), list(map(str, streams))]
        server.stdin.write(json.dumps(job).encode() + b"\n")
        server.stdin.flush()
        status = int(server.stdout.readline())
        with _lock:
            _idle.append(server)
        return subprocess.CompletedProcess(
            arguments, status, streams[1].read_bytes(), streams[2].read_bytes()
        )


def _command(arguments, environment, folder, streams):
    """Do what a new process would, and return its exit status."""
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    _redirect(streams)
    sys.argv = ["syncd", *arguments]
    try:
        runpy.run_module("cli.main", run_name="__main__")
    except SystemExit as stop:
        return stop.code or 0
    except BaseException:
        traceback.print_exc()
    finally:
        sys.stdout.flush()
        sys.stderr.flush()
    return 1


def _redirect(streams):
    for number, name in enumerate(streams):
        with open(name, "wb" if number else "rb") as file:
            os.dup2(file.fileno(), number)
    # As Python opens them for a file or a pipe, which on Windows is in the ANSI code page.
    like = {"encoding": sys.__stdout__.encoding, "errors": sys.__stdout__.errors, "closefd": False}
    sys.stdin = open(0, **like)  # noqa: SIM115
    sys.stdout = open(1, "w", **like)  # noqa: SIM115
    sys.stderr = open(2, "w", 1, **like | {"errors": "backslashreplace"})  # noqa: SIM115


def _in_a_fork(job):
    if not (child := os.fork()):
        status = 1
        try:
            status = _command(*job)
        finally:
            os._exit(status)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


def _in_this_process(job):
    """Afterwards it lets go of what an exit would, since Windows cannot move or remove what is held."""
    folder = os.getcwd()
    try:
        with mock.patch("os._exit", sys.exit):
            return _command(*job)
    finally:
        for logger in (logging.root, *logging.root.manager.loggerDict.values()):
            for handler in list(getattr(logger, "handlers", ())):
                logger.removeHandler(handler)
                handler.close()
        _redirect([os.devnull] * 3)
        os.chdir(folder)
        gc.enable()
        gc.collect()


def _serve():
    import pydantic
    import typer

    import cli.app

    # Building the whole command line loads every command.
    typer.main.get_command(cli.app.build())
    for name in _LOADED_ON_DEMAND:
        importlib.import_module(name)
    pydantic.TypeAdapter(str)
    gc.freeze()
    start = _in_a_fork if hasattr(os, "fork") else _in_this_process
    with open(os.dup(0), "rb") as jobs, open(os.dup(1), "w", encoding="ascii") as statuses:
        for line in jobs:
            print(start(json.loads(line)), file=statuses, flush=True)


if __name__ == "__main__":
    _serve()
