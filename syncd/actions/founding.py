"""Founding a tree, and joining one."""

from collections.abc import Mapping

from resolver.records import version_of
from resolver.tree_files import CONTRACT, MARKER, STATE
from syncd.actions import governance, proposal
from syncd.clock import Clock, SystemClock
from syncd.data.journal.keys import Identity
from syncd.data.store.database import Database
from syncd.data.tree.files import Files
from syncd.data.tree.marker import Marker, read_marker
from syncd.data.tree.safe_write import SafeWriter
from syncd.engine.core import Engine


def found(
    files: Files,
    clock: Clock,
    db: Database,
    identity: Identity,
    notes: Mapping[str, str] | None = None,
    contract: bytes | None = None,
) -> None:
    """`contract` is the one that the person was shown. Without it, the folder's names decide."""
    contract = contract or proposal.propose(files).text
    marker = Marker(version_of(identity.public_key + repr(clock.now()).encode())[:32], identity.id)
    _pin(db, marker)
    writer = SafeWriter(files, identity.id)
    writer.make_folders(STATE)
    writer.put(CONTRACT, files.read(CONTRACT) if "contract.toml" in files.entries(STATE) else None, contract)
    writer.put(MARKER, None, marker.encode())
    for path, text in (notes or {}).items():
        writer.write(path, None, text.encode())
    governance.accept_contract(Engine(files, clock, db, identity), contract)
    db.commit()


def found_again(files: Files, clock: Clock, db: Database, identity: Identity) -> None:
    """Start the tree's trust anew from this machine. Its notes, journals and contract stay."""
    before, marker = files.read(MARKER), Marker(read_marker(files).tree, identity.id)
    engine = Engine(files, clock, db, identity)
    contract = governance.read_draft(engine)
    engine.writer.write(MARKER, before, marker.encode())
    _pin(db, marker)
    engine = Engine(files, clock, db, identity)
    engine.catch_up(paths=())
    governance.accept_contract(engine, contract)
    db.commit()


def join(
    files: Files, db: Database, identity: Identity, clock: Clock | None = None, marker: Marker | None = None
) -> None:
    """Pin the founder whose `marker` the person was shown, and announce this machine with a first segment."""
    _pin(db, marker or read_marker(files))
    engine = Engine(files, clock or SystemClock(), db, identity)
    engine.catch_up(paths=())
    engine.exchange.publish()


def _pin(db: Database, marker: Marker) -> None:
    db.set_fact("tree", marker.tree)
    db.set_fact("founder", marker.founder)
    db.commit()
