"""`syncd hook --agent NAME [--home FOLDER]`: what an agent runs around each of its reads and writes.

It exits 0 whatever happens, since agents take exit status 2 for a refusal. It runs on every tool call, so
it and all that it imports keep to the cheapest parts of the standard library.
"""

import json
import os
import sys

from syncd.home.folder import Home, read_json
from syncd.platforms import native

READ_TOOLS = ("read", "read_file")


def main(argv: list[str]) -> int:
    try:
        options = _options(argv)
        home, agent = Home(options.get("--home")), options.get("--agent", "")
        payload = json.loads(native.piped_text(sys.stdin.buffer.read()))
        if not _is_read_elsewhere(home, payload):
            from syncd.agents.calls import respond

            if answer := respond(home, agent, payload):
                print(json.dumps(answer), flush=True)
    except BaseException as error:
        try:  # noqa: SIM105
            print(f"syncd hook let the call through unchecked: {error}", file=sys.stderr, flush=True)
        except Exception:
            pass
    return 0


def _is_read_elsewhere(home: Home, payload: object) -> bool:
    """Most of an agent's reads are of its project, and are let go before anything else is loaded."""
    if not isinstance(payload, dict) or str(payload.get("tool_name")).lower() not in READ_TOOLS:
        return False
    given = payload.get("tool_input")
    path = given.get("file_path", given.get("path")) if isinstance(given, dict) else None
    if not isinstance(path, str) or not os.path.isabs(path := native.path_of(os.path.expanduser(path))):
        return False
    trees = [(read_json(library.policy) or {}).get("tree", "") for library in home.libraries()]
    names = (os.path.basename(tree).casefold() for tree in trees)
    spellings = f"{path}\0{os.path.realpath(path)}".casefold()
    return all(name.isascii() and name not in spellings for name in names)


def _options(argv: list[str]) -> dict[str, str]:
    words = [part for word in argv for part in (word.split("=", 1) if word.startswith("--") else [word])]
    return {word: words[index + 1] for index, word in enumerate(words[:-1]) if word.startswith("--")}
