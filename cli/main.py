"""The `syncd` command. Agents call `hook`, `search` and `recall` all day, so they start before typer is loaded."""

import gc
import os
import sys


def main() -> None:
    arguments = sys.argv[1:]
    if arguments[:1] == ["hook"] and "--help" not in arguments:
        # It lives for milliseconds, of which collecting and tearing down would take a sixth.
        gc.disable()
        from syncd.agents import hook

        os._exit(hook.main(arguments[1:]))
    if arguments[:1] in (["search"], ["recall"]):
        gc.disable()
        # `_run` has flushed stdout, and neither command has anything else open.
        os._exit(_run(arguments))
    try:
        sys.exit(_run(arguments))
    finally:
        gc.freeze()  # Python would otherwise go through every object several times on its way out.


def _run(arguments: list[str]) -> int:
    import sqlite3

    from cli.output import prepare_streams, tell
    from syncd.errors import SyncdError

    prepare_streams()
    try:
        try:
            return _dispatch(arguments)
        finally:
            sys.stdout.flush()
    except SyncdError as error:
        tell(f"syncd: {error}")
    except OSError as error:
        from syncd import platforms

        if platforms.system.is_broken_pipe(error):
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return 1
        remedy = "Nothing is lost. Put that right and try again; `syncd doctor` checks the set-up."
        tell(f"syncd: {SyncdError(error.strerror or str(error), path=error.filename, remedy=remedy)}")
    except sqlite3.Error as error:
        remedy = "Check the free space and the permissions of SYNCD_HOME, and try again."
        tell(f"syncd: {SyncdError(f'the history database failed: {error}', remedy=remedy)}")
    except KeyboardInterrupt:
        return 130
    return 1


def _dispatch(arguments: list[str]) -> int:
    if arguments[:1] == ["search"]:
        from cli import search

        if not search.asks_for_help(arguments[1:]):
            return search.main(arguments[1:])
        arguments = ["search", "--help"]
    if arguments[:1] == ["recall"]:
        from cli import recall

        if recall.answered(arguments[1:]):
            return 0
    from cli.app import build

    build(arguments[0] if arguments else "")(arguments, prog_name="syncd")
    return 0


if __name__ == "__main__":
    main()
