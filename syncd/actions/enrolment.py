"""Makes this machine's home a member of a real tree: `init` and `join`."""

import os
import re
import socket
import sqlite3
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

from resolver.tree_files import JOURNALS, MARKER, is_encodable, is_ignored
from syncd import platforms
from syncd.actions import founding, seadrive
from syncd.actions.machine import renew_history, working
from syncd.clock import SystemClock
from syncd.data.journal.keys import Identity
from syncd.data.journal.segments import unseal
from syncd.data.journal.trust import Standing
from syncd.data.store.database import Database, is_damage
from syncd.data.store.records import RecordTable
from syncd.data.surfaces import scaffold
from syncd.data.tree.access import access_to
from syncd.data.tree.files import Files
from syncd.data.tree.marker import Marker, read_marker
from syncd.data.tree.safe_write import SafeWriter
from syncd.data.tree.time_limit import Workers
from syncd.errors import SyncdError
from syncd.home.config import load_config
from syncd.home.folder import Home, Membership, write_json
from syncd.home.locks import WorkLock
from syncd.platforms.windows_names import name_fault

_CLUTTER = frozenset({".DS_Store", ".stignore", "Thumbs.db", "desktop.ini"})


def machine_name(given: str | None) -> str:
    """It also names a folder in the tree, so it must be a name that every system can hold."""
    if given is None:
        host = re.sub(r"[^\w-]+", "-", socket.gethostname().partition(".")[0]).strip("-")[:40] or "machine"
        return f"{host}-machine" if name_fault(host) else host
    if not re.fullmatch(r"\w([\w .'’-]{0,46}\w)?", given):
        raise SyncdError(
            f"{given!r} cannot be a machine's name",
            remedy="Use up to 48 letters, digits, spaces, dots and hyphens, such as `laptop`.",
        )
    if fault := name_fault(given):
        raise SyncdError(f"{given!r} cannot be a machine's name: {fault}", remedy="Choose another.")
    return given


def tree_root(home: Home, given: str) -> str:
    """The real path of a folder that may be a tree. It need not exist yet."""
    if not given or "\0" in given or not is_encodable(given):
        raise SyncdError("this is not a usable path", path=given, remedy="Name the folder of the notes.")
    root = os.path.realpath(os.path.expanduser(given))
    for tree in (root, *_trees_around(os.path.realpath(home.path))):
        home.require_outside(tree)
    if platforms.system.seadrive_root(os.path.realpath(home.path)):
        raise SyncdError("SYNCD_HOME is on SeaDrive", path=home.path, remedy="Set it to a local folder.")
    if os.path.lexists(root) and not os.path.isdir(root):
        raise SyncdError("this is not a folder", path=root, remedy="Name the folder of the notes.")
    seadrive.refuse_above_libraries(Path(root))
    return root


def _trees_around(path: str) -> list[str]:
    return [str(folder) for folder in (Path(path), *Path(path).parents) if os.path.exists(folder / MARKER)]


def open_tree(home: Home, root: str) -> Files:
    settings = load_config(home).drive
    workers = Workers(settings.io_timeout)
    return access_to(root, settings, workers).open(workers)


def is_empty(files: Files) -> bool:
    try:
        return all(is_ignored(name) or name in _CLUTTER for name in files.entries("") if name != ".obsidian")
    except FileNotFoundError:
        return True


def check_foundable(home: Home, root: str, *, again: bool) -> None:
    founded = _trees_around(root)
    if again:
        _check_same_tree(home, marker_of(home, root))
    elif (membership := _membership(home)) is not None:
        raise _taken(membership)
    elif founded:
        raise SyncdError(
            "this is a syncd tree already",
            path=founded[0],
            remedy="Run `syncd join` on it. If no approved machine is left, run `syncd init --again` on it.",
        )
    elif os.path.isdir(os.path.join(root, JOURNALS)):
        raise _unmarked(root)
    elif not os.path.isdir(os.path.dirname(root)):
        raise SyncdError(
            "the folder above it does not exist",
            path=root,
            remedy="Check the path, and that the drive is mounted.",
        )


def require_no_tree_around(root: str) -> None:
    for tree in _trees_around(root):
        raise SyncdError("it lies inside a syncd tree", path=tree, remedy="Add that tree itself.")


def found(home: Home, root: str, name: str, *, again: bool = False, contract: bytes | None = None) -> None:
    """`again` makes this machine the founder of an existing tree, whose other machines must then join anew."""
    check_foundable(home, root, again=again)
    _make_private(home)
    with WorkLock(home).held():
        Path(root).mkdir(exist_ok=True)
        files = open_tree(home, root)
        identity = _identity(home, name, new_key=False)
        with closing(_database(home)) as db:
            if again:
                founding.found_again(files, SystemClock(), db, identity)
            else:
                notes = scaffold.files() if is_empty(files) else {}
                founding.found(files, SystemClock(), db, identity, notes, contract)
        _enrol(home, root, name, read_marker(files))


def marker_of(home: Home, root: str) -> Marker:
    try:
        return read_marker(open_tree(home, root))
    except (FileNotFoundError, NotADirectoryError):
        if os.path.isdir(os.path.join(root, JOURNALS)):
            raise _unmarked(root) from None
        raise SyncdError(
            f"this is not a syncd tree: it has no {MARKER}",
            path=root,
            remedy="Run `syncd init` on the first machine, and let the drive sync.",
        ) from None


def _unmarked(root: str) -> SyncdError:
    return SyncdError(
        f"this is a syncd tree, but its {MARKER} is missing",
        path=root,
        remedy="Let the drive sync. If it was deleted, `syncd join` on a machine of that tree puts it back.",
    )


def lost_marker(home: Home, root: str) -> Marker | None:
    """The marker as this machine pinned it, if that is gone from a folder which holds its founder's journal."""
    membership = _membership(home)
    if membership is None or os.path.lexists(os.path.join(root, MARKER)):
        return None
    # One machine founds several libraries, so only what it signed there says which of them this is.
    ours = membership.tree_id in _signed_trees(Path(root, JOURNALS, membership.founder))
    return Marker(membership.tree_id, membership.founder) if ours else None


def _signed_trees(journal: Path) -> Iterator[str]:
    for file in journal.glob("*.seg"):
        with suppress(OSError, ValueError):
            yield unseal(file.read_bytes()).tree


def library_at(first: Home, root: str) -> Home:
    """The further library that this folder is, even if it has moved or lost its marker. Otherwise the first."""
    further = first.libraries()[1:]
    if further and os.path.exists(os.path.join(root, MARKER)):
        tree = marker_of(first, root).tree
        return next((home for home in further if home.membership().tree_id == tree), first)
    return next((home for home in further if lost_marker(home, root)), first)


def restore_marker(home: Home, root: str, marker: Marker) -> None:
    with WorkLock(home).held():
        SafeWriter(open_tree(home, root), marker.founder).put(MARKER, None, marker.encode())


def join(home: Home, root: str, name: str, marker: Marker, *, new_key: bool = False) -> None:
    """Joining again is safe. It follows a tree that has moved, or been founded again."""
    _check_same_tree(home, marker)
    _make_private(home)
    with WorkLock(home).held():
        identity = _identity(home, name, new_key=new_key)
        with closing(_database(home)) as db:
            if new_key:
                RecordTable(db).sign_unpublished_as(identity.id)
            founding.join(open_tree(home, root), db, identity, marker=marker)
        _enrol(home, root, name, marker)


def rename(home: Home, name: str) -> None:
    """Each segment carries its machine's name, so one more tells the others."""
    with working(home, survey=False) as engine:
        engine.presence.require()
        others = (machine for machine in engine.trust.machines() if machine.id != engine.identity.id)
        if any(other.name == name and other.state is not Standing.REVOKED for other in others):
            raise SyncdError(
                f"another machine is called {name!r}", remedy="Choose another name, or revoke it."
            )
    root = home.membership().tree
    join(home, root, name, Marker(home.membership().tree_id, home.membership().founder))


def current_name(home: Home) -> str | None:
    membership = _membership(home)
    return membership.machine if membership else None


def _membership(home: Home) -> Membership | None:
    return home.membership() if os.path.exists(home.membership_file) else None


def _check_same_tree(home: Home, marker: Marker) -> None:
    membership = _membership(home)
    if membership and membership.tree_id != marker.tree:
        raise _taken(membership)


def _taken(membership: Membership) -> SyncdError:
    return SyncdError(
        f"this machine already belongs to the tree at {membership.tree}",
        remedy="`syncd run` starts it. `syncd library add PATH` brings in a further folder.",
    )


def _make_private(home: Home) -> None:
    os.makedirs(home.path, mode=0o700, exist_ok=True)
    os.chmod(home.path, 0o700)


def _identity(home: Home, name: str, *, new_key: bool) -> Identity:
    if os.path.exists(home.key):
        if not new_key:
            return Identity.load(name, home.key)
        platforms.system.patiently(lambda: os.replace(home.key, f"{home.key}.retired-{os.urandom(4).hex()}"))
    identity = Identity.generate(name)
    identity.save(home.key)
    return identity


def _database(home: Home) -> Database:
    try:
        return Database(home.history)
    except sqlite3.DatabaseError as error:
        if not is_damage(error) or _membership(home) is None:
            raise
        renew_history(home, error)
        return Database(home.history)


def _enrol(home: Home, root: str, name: str, marker: Marker) -> None:
    write_json(home.membership_file, Membership(root, name, marker.tree, marker.founder)._asdict())
