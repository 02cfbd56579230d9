"""Claude Code's projects, and the name under which each has its memory in the tree. Hooks load this.

Claude Code names a project's folder for the checkout's whole path, which differs between machines.
"""

import os
import re

from resolver.light import Iterator, suppress
from syncd.agents.checkouts import Checkout, checkout_of
from syncd.agents.state import Connection, new_state_path, read_state
from syncd.home.folder import Home, write_json
from syncd.platforms import native

EVERY_PROJECT = "all"  # Stands for a memory folder of the user's choice, which serves all projects.
EARLIER = "earlier"  # The copy of such a folder in a pool.
_LONGEST = 200  # Claude Code cuts a longer name, and adds a hash.
_NAMES = "projects.json"


def key_of(path: str) -> str:
    """The name of the project's folder under `projects/`. It counts in UTF-16, as JavaScript does."""
    return re.sub(r"[^A-Za-z0-9]", lambda sign: "--" if ord(sign[0]) > 0xFFFF else "-", path)


def keys_in(folder: str) -> list[str]:
    try:
        return sorted(entry.name for entry in os.scandir(os.path.join(folder, "projects")) if entry.is_dir())
    except (FileNotFoundError, NotADirectoryError):
        return []


def key_for(folder: str, checkout: Checkout) -> str:
    key = key_of(checkout.root)
    known = (other for other in keys_in(folder) if _is_key_of(other, checkout.root))
    return next(known, key) if len(key) > _LONGEST else key


def memory_of(folder: str, key: str) -> str:
    return os.path.join(folder, "projects", key, "memory")


def twin_of(shelf: str, name: str) -> str:
    return f"{shelf}/{name}/memory"


def copy_of(pool: Connection, name: str) -> str:
    """Where a project's notes go when all projects are given one memory."""
    return pool.note(name if pool.memory.rpartition("/")[2].lower() == "memory" else f"memory/{name}")


def name_by_path(key: str) -> str:
    """The same on machines that differ only in where the home is."""
    home = key_of(os.path.normpath(os.path.expanduser("~")))
    return f"{key}-".removeprefix(f"{home}-").strip("-") or "home"


def known_names(home: Home) -> dict[str, str]:
    names: dict[str, str] = read_state(home, _NAMES).get("names", {})
    return names


def save_names(home: Home, names: dict[str, str]) -> None:
    write_json(new_state_path(home, _NAMES), {"names": names})


def with_names(folder: str, keys: list[str], known: dict[str, str]) -> dict[str, str]:
    """A name for each of `keys`. It looks at the checkouts, which may be on a mount that hangs."""
    from resolver.records import short_id

    names = dict(known)
    # Of two that want one name, a project that has memories goes first.
    for key in sorted(set(keys) - known.keys(), key=lambda key: (not _has_memories(folder, key), key)):
        checkout = next(
            (checkout for checkout in map(checkout_of, _paths(key)) if _is_key_of(key, checkout.root)), None
        )
        if checkout and checkout.remote and checkout.name != EVERY_PROJECT:
            names[key] = checkout.name  # Two clones are one project.
            continue
        choices = [checkout.name] if checkout else []
        choices += [name_by_path(key).lower(), f"{name_by_path(key).lower()}-{short_id(key)[:4]}"]
        names[key] = next(
            (choice for choice in choices if choice not in (EVERY_PROJECT, *names.values())), choices[-1]
        )
    return names


def _has_memories(folder: str, key: str) -> bool:
    try:
        return any(name.endswith(".md") for name in os.listdir(memory_of(folder, key)))
    except OSError:
        return False


def _is_key_of(key: str, path: str) -> bool:
    whole = key_of(path)
    return key == whole or (len(whole) > _LONGEST and key.startswith(whole[:_LONGEST]))


def _paths(key: str, start: str = "") -> Iterator[str]:
    """The folders that could have this key. Any sign may have become a hyphen, so the disk must tell."""
    start = start or (f"{key[0]}:\\" if native.WINDOWS else "/")
    if _is_key_of(key, start):
        yield start
        return
    below = []
    with suppress(OSError):
        below = [os.path.join(start, name) for name in sorted(os.listdir(start))]
    for path in below:
        if f"{key}-".startswith(f"{key_of(path)}-"[:_LONGEST]) and os.path.isdir(path):
            yield from _paths(key, path)
