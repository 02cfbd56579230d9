"""The real `syncd` command as a fork of a process that has already imported it, so that it starts at once."""

import multiprocessing
import os
import sys

from cli import main


def _run(home, arguments):
    os.environ["SYNCD_HOME"] = home
    with open(f"{home}.out", "ab") as out:
        for stream in (1, 2):
            os.dup2(out.fileno(), stream)
    sys.argv = ["syncd", *arguments]
    main.main()


def start(home, *arguments):
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(
        [
            "cli.app",
            "cli.commands.run",
            "markdown_it",
            "typer._adapters",
            "resolver.merging.note",
            "pytest",
            __name__,
        ]
    )
    process = context.Process(target=_run, args=(str(home), arguments), daemon=True)
    process.start()
    return process
