"""A shadow tree: what an agent makes under the mount point while the drive is not mounted."""

from collections.abc import Iterator
from itertools import islice

from resolver.records import Alert, AlertKind, short_id, version_of
from resolver.tree_files import NOTE_LIMIT, STATE, is_encodable, is_ignored
from syncd.actions import rescues
from syncd.data.tree.files import Kind
from syncd.data.tree.paths import join
from syncd.engine.core import Engine

_MOST_NOTES = 200
_NAMED = 10


def warn(engine: Engine) -> None:
    """Raises OSError. Mounting will hide these notes, so they are kept, and their alert stays."""
    top = engine.files.entries("")
    roots = {
        root.partition("/")[0]
        for lane in engine.rules.contract.lanes
        if lane.owner in engine.rules.contract.agents
        for root in lane.paths
    }
    # A drive that is still loading shows the real tree's folders, perhaps without its marker.
    if STATE in top or roots.isdisjoint(top):
        return
    notes = {path: engine.files.read(path) for path in islice(_notes(engine, ""), _MOST_NOTES)}
    real = [(engine.history.entry(path), data) for path, data in notes.items()]
    if any(entry and entry.version == version_of(data) for entry, data in real):
        return
    me = engine.identity
    message = (
        f"A shadow tree has been made on {me.name} while the drive is not mounted. Nothing in it is synced, "
        "and the drive may refuse to mount over it. Move it away, then start the sync client."
    )
    if not notes:
        alert = Alert(
            "", engine.clock.now(), short_id("shadow", me.id), AlertKind.SHADOW_TREE, message, me.name
        )
        engine.alerts.hold("shadow", [alert])
        return
    kept = [f"{path} ({rescues.keep(engine, path, data)[:10]})" for path, data in notes.items()]
    more = f" and {len(kept) - _NAMED} more, which `syncd history PATH` lists" * (len(kept) > _NAMED)
    message += f" Its notes are kept for `syncd cat VERSION`: {', '.join(kept[:_NAMED])}{more}."
    outage = engine.db.fact("shadow") or str(engine.clock.now())
    engine.db.set_fact("shadow", outage)
    engine.alerts.hold("shadow", [])
    id = short_id("shadow", me.id, outage)
    engine.alerts.add(Alert("", engine.clock.now(), id, AlertKind.SHADOW_TREE, message, me.name))


def forget(engine: Engine) -> None:
    """The drive is back."""
    engine.alerts.hold("shadow", [])
    if engine.db.fact("shadow"):
        engine.db.take_fact("shadow")


def _notes(engine: Engine, folder: str) -> Iterator[str]:
    for name, stat in sorted(engine.files.entries(folder).items()):
        path = join(folder, name)
        if is_ignored(path) or not is_encodable(path):
            continue
        if stat.kind is Kind.FOLDER:
            yield from _notes(engine, path)
        elif stat.kind is Kind.FILE and stat.size <= NOTE_LIMIT and engine.rules.contract.includes(path):
            yield path
