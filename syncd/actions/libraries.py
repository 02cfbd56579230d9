"""Further synced folders. Each is a tree of its own, which trusts the machines that the first one does."""

import os
import re
from contextlib import closing
from typing import NamedTuple

from resolver import contract_text
from resolver.contract import HUMAN, SHARED, fold
from resolver.records import Alert, AlertKind, Approval, Library, Revocation, short_id
from resolver.tree_files import JOURNALS, MARKER
from syncd.actions import enrolment, founding, governance
from syncd.clock import SystemClock
from syncd.data.journal.keys import Identity
from syncd.data.journal.trust import Standing
from syncd.data.store.database import Database
from syncd.data.tree.marker import Marker, read_marker
from syncd.data.tree.paths import inside
from syncd.engine.core import Engine
from syncd.errors import SyncdError
from syncd.home.folder import Home, Membership, write_json
from syncd.home.locks import WorkLock
from syncd.home.policy import Policy

_NAME = re.compile(r"\w([\w .'’-]{0,46}\w)?")


class Addition(NamedTuple):
    """What `library add` is about to do."""

    root: str
    name: str
    owner: str
    marker: Marker | None  # None if the folder is no tree yet.
    is_vouched: bool  # Its founder is one of the first library's approved machines.


def plan_addition(home: Home, engine: Engine, path: str, name: str | None, owner: str | None) -> Addition:
    """`engine` is the first library's."""
    root = enrolment.tree_root(home, path)
    if not os.path.isdir(root):
        raise SyncdError(
            "there is no such folder", path=root, remedy="Check the path, and that the drive is mounted."
        )
    marker = enrolment.marker_of(home, root) if _is_founded(root) else None
    announced = announcements(engine)
    moved = _library_of(home, marker) if marker else None
    for other in home.libraries():
        _require_apart(other, root, marker, is_itself=bool(moved and moved.path == other.path))
    if marker is None:
        enrolment.require_no_tree_around(root)
        governance.require_approved(engine)
    name = (
        name
        or (moved and moved.name)
        or announced.get(marker.tree if marker else "")
        or os.path.basename(root)
    )
    _require_free_name(home, name, moved)
    if marker is None and fold(name) in map(fold, announced.values()):
        remedy = "If this is it, let the drive sync first. If not, give another name with --name."
        raise SyncdError(
            f"another machine has added a library called {name!r}, and this folder has no {MARKER}",
            remedy=remedy,
        )
    owners = (HUMAN, SHARED, *engine.rules.contract.agents)
    if owner not in (None, *owners):
        raise SyncdError(f"{owner!r} cannot own a library", remedy=f"Use one of {', '.join(owners)}.")
    is_vouched = marker is None or marker.founder in (*engine.trust.circle.members, engine.identity.id)
    return Addition(root, name, owner or HUMAN, marker, is_vouched)


def _library_of(home: Home, marker: Marker) -> Home | None:
    """The further library that this tree already is, perhaps at another path."""
    return next(
        (library for library in home.libraries()[1:] if library.membership().tree_id == marker.tree), None
    )


def _require_free_name(home: Home, name: str, moved: Home | None) -> None:
    taken = {fold(library.name) for library in home.libraries() if not (moved and moved.path == library.path)}
    if not _NAME.fullmatch(name) or fold(name) in taken:
        raise SyncdError(
            f"{name!r} cannot be this library's name", remedy="Give a short, new one with --name."
        )


def _is_founded(root: str) -> bool:
    return os.path.exists(os.path.join(root, MARKER)) or os.path.isdir(os.path.join(root, JOURNALS))


def _require_apart(other: Home, root: str, marker: Marker | None, *, is_itself: bool) -> None:
    membership = other.membership()
    is_same = marker is not None and marker.tree == membership.tree_id
    if not is_itself and (
        is_same or inside(membership.tree, root) is not None or inside(root, membership.tree) is not None
    ):
        raise SyncdError(
            f"it is, holds or lies in the library {other.name}",
            path=root,
            remedy="A folder in a library gets an owner from a lane: see `syncd contract show`.",
        )


def add(first: Home, addition: Addition, agents: tuple[str, ...]) -> Home:
    """Found or join it. One that was here before finds its history again."""
    marker = addition.marker
    earlier = (folder for folder in first.library_folders() if marker and _tree_id(folder) == marker.tree)
    home = Home(
        first.root,
        (addition.name, next((os.path.basename(signed.path) for signed in earlier), os.urandom(4).hex())),
    )
    os.makedirs(home.path, mode=0o700, exist_ok=True)
    identity = Identity.load(first.membership().machine, first.key)
    with WorkLock(home).held(), closing(Database(home.history)) as db:
        files = enrolment.open_tree(home, addition.root)
        if marker:
            founding.join(files, db, identity, marker=marker)
        else:
            contract = contract_text.for_library(addition.name, addition.owner, agents).encode()
            founding.found(files, SystemClock(), db, identity, contract=contract)
            marker = read_marker(files)
        write_json(
            home.membership_file,
            Membership(addition.root, identity.name, marker.tree, marker.founder)._asdict(),
        )
    first.save_libraries([*(library for library in first.libraries()[1:] if library.path != home.path), home])
    return home


def _tree_id(home: Home) -> str:
    return home.membership().tree_id if os.path.exists(home.membership_file) else ""


def remove(first: Home, engine: Engine, home: Home) -> None:
    """Its history stays, in case it is added again."""
    engine.db.set_fact(f"library removed {home.membership().tree_id}", 1)
    first.save_libraries([library for library in first.libraries()[1:] if library.path != home.path])


def announce(engine: Engine, home: Home) -> None:
    """Tell the other machines, through the first library's journal."""
    tree = home.membership().tree_id
    if tree not in announcements(engine):
        engine.journal.add(Library(engine.clock.now(), home.name, tree))


def announcements(engine: Engine) -> dict[str, str]:
    """The names of the libraries that any machine has added, by their trees' ids."""
    return {signed.record.tree: signed.record.name for signed in engine.journal.of(Library)}


def not_here(first: Home, engine: Engine) -> dict[str, str]:
    """Those of the announced ones that this machine has neither added nor removed."""
    announced = announcements(engine)
    here = {_tree_id(home) for home in first.libraries()} if announced else ()
    return {
        tree: name
        for tree, name in announced.items()
        if tree not in here and not engine.db.fact(f"library removed {tree}")
    }


def tell_of_new_ones(first: Home, engine: Engine) -> None:
    me, now, alerts = engine.identity, engine.clock.now(), []
    for tree, name in not_here(first, engine).items():
        message = (
            f"The library {name} was added elsewhere. Say where it is on {me.name}: `syncd library add PATH`."
        )
        alerts.append(
            Alert("", now, short_id("library", me.id, tree), AlertKind.LIBRARY, message, me.name, quiet=True)
        )
    engine.alerts.hold("libraries", alerts)


def follow_trust(first: Policy, engine: Engine) -> None:
    """Approve and revoke in a further library whomever the person has in the first."""
    trust, now = engine.trust, engine.clock.now()
    if not engine.online or engine.dry_run or trust.standing(engine.identity.id) is not Standing.APPROVED:
        return
    for machine in first.approved:
        if trust.standing(machine) is Standing.PENDING:
            governance.rule(engine, Approval(now, machine))
    for machine in first.revoked:
        if trust.standing(machine) is Standing.APPROVED and machine != engine.identity.id:
            position = engine.journal.positions().get(machine)
            governance.rule(engine, Revocation(now, machine, position.segment if position else 0))


def owner_of(engine: Engine) -> str | None:
    """None if it has lanes instead of one owner, as the first library has."""
    lane = engine.rules.contract.lane_of("")
    return lane.owner if lane else None
