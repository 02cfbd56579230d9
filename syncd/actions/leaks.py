"""What a person does about a secret: says that it is none, or wipes it from what syncd has kept."""

import logging
import math
import re
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from resolver import secrets
from resolver.conflict_names import note_key
from resolver.credential_values import Look, look_of
from resolver.encoding import decode, encode_like
from resolver.records import Allowance, Purge, Sighting, State, short_id, version_of
from resolver.tree_files import SET_ASIDE
from syncd.actions import rescues
from syncd.actions.provenance import lineage_of
from syncd.data.tree.files import Kind
from syncd.data.tree.paths import join
from syncd.engine.core import Engine
from syncd.errors import SyncdError
from syncd.home import spool
from syncd.home.folder import Home, write_private

log = logging.getLogger(__name__)

_MASKED = "a version whose secret was purged"
_MOST_LISTED = (
    60  # Version 1 refuses a segment with a longer list than 64, even in a kind that it passes over.
)


class Secret(NamedTuple):
    value: str
    kind: str
    id: str
    exact: bool

    @property
    def identity(self) -> str:
        """A password's id is shared with other passwords, which a purge must leave alone."""
        return self.id if self.exact else f"value {self.value}"

    @property
    def is_unmistakable(self) -> bool:
        """Whether the same text is the same secret, even with no name beside it."""
        return self.exact or (len(self.value) >= 10 and look_of(self.value) is Look.RANDOM)


def _findings(engine: Engine, data: bytes) -> list[secrets.Finding]:
    return secrets.find(decode(data) or data.decode("latin-1"), engine.rules.allowed)


def allow(engine: Engine, id: str) -> str:
    """`id` is a secret alert's, or the finding's own as a refused write gives it. Returns the finding's."""
    finding = id if re.fullmatch(r"[0-9a-f]{10}", id) else ""
    with suppress(SyncdError):
        alert, finding = engine.alerts.find(id), ""
        if alert.kind == "secret":
            # An alert about an agent's own folder has no version, and names the finding instead.
            finding = (
                "" if alert.version else "".join(re.findall(r"secrets allow (\w+)`", alert.message)[-1:])
            )
            data = engine.history.text(alert.version) or b""
            for secret in (*_findings(engine, data), *secrets.find_in_path(alert.path)):
                finding = secret.id if short_id("secret", alert.path, secret.id) == alert.id else finding
    if not finding:
        raise SyncdError("no secret alert has that id", remedy="`syncd alerts` lists them.")
    if finding not in engine.rules.allowed:
        engine.journal.add(Allowance(engine.clock.now(), finding))
        engine.rules.reload()
        engine.indexer.update(engine.online)
    return finding


def purge(engine: Engine, path: str) -> int:
    """Mask each kept version that holds one of this note's secrets, and ask the other machines to. Returns how many.

    They are found by their text, since the note may have been renamed, promoted or edited in a review.
    """
    engine.presence.require()
    key = note_key(path)
    own = _versions_of(engine, key)
    if not own:
        raise SyncdError("this machine holds no version of it", path=path, remedy="Check the name.")
    wanted = secrets_of_note(engine, path)
    leaked = _holders(engine, wanted) if wanted else {}
    for entry in engine.history.entries():
        if entry.version in leaked:
            raise SyncdError(
                "the secret is still in this file",
                path=secrets.mask_path(entry.path, engine.rules.allowed),
                remedy="Take it out, or resolve the conflict, and purge again.",
            )
    _order(engine, key, {secret for held in leaked.values() for secret in held}, leaked)
    _purge_set_aside(engine, own.keys() | leaked.keys())
    _wipe(engine, leaked, key)
    return len(leaked)


def secrets_of_note(engine: Engine, path: str) -> set[Secret]:
    return {
        secret for version in _versions_of(engine, note_key(path)) for secret in _secrets_in(engine, version)
    }


def purge_elsewhere(engine: Engine, wanted: set[Secret]) -> tuple[int, list[str]]:
    """Purge another library's secrets from this one. Returns how many versions, and the files that it waits for."""
    leaked = _holders(engine, wanted)
    _order(engine, "", wanted.union(*leaked.values()), leaked)
    doomed, live = _doomed(engine, leaked)
    if engine.online:
        _purge_set_aside(engine, set(doomed))
    _wipe(engine, doomed, "")
    return len(doomed), [secrets.mask_path(path, engine.rules.allowed) for path in live]


def _order(engine: Engine, key: str, found: set[Secret], versions: Iterable[str]) -> None:
    ids = sorted({secret.id for secret in found})
    for at in range(0, len(ids) or 1, _MOST_LISTED):
        listed = tuple(ids[at : at + _MOST_LISTED]), tuple(versions)[-_MOST_LISTED:]
        engine.journal.add(Purge(engine.clock.now(), short_id(key), *listed))


def _doomed(engine: Engine, leaked: dict[str, set[Secret]]) -> tuple[dict[str, set[Secret]], dict[str, str]]:
    """The versions with a secret that no file holds now, and the files that still hold one."""
    live = {entry.path: entry.version for entry in engine.history.entries() if entry.version in leaked}
    in_use = [leaked[version] for version in live.values()]
    return {version: found for version, found in leaked.items() if _apart_from(found, in_use)}, live


def follow(engine: Engine, order: Purge, key: str, waiting: dict[str, str] | None) -> dict[str, str]:
    """Carry out a purge from the journal. `key` is its note's, or "" if this machine never had that note.

    A record can come before the edit that takes the secret out, so a secret that a file still holds is left for
    later. Returns those files with their versions, to be given back as `waiting`, which is None at first.
    """
    own = _versions_of(engine, key) if key else {}
    wanted = {
        secret
        for version in {*own, *order.versions, *(waiting or {}).values()}
        for secret in _secrets_in(engine, version)
        if secret.id in order.findings or own.get(version, math.inf) <= order.time
    }
    if waiting is not None:
        # Reading the whole history is slow, so it is done again only if there is something to wipe.
        entries = filter(None, map(engine.history.entry, {*waiting, key}))
        held = {entry: _held(engine, entry.version, wanted) for entry in entries}
        if not _apart_from(wanted, held.values()):
            return {entry.path: entry.version for entry, found in held.items() if found}
    doomed, live = _doomed(engine, _holders(engine, wanted, order.findings))
    if doomed:
        _purge_set_aside(engine, set(doomed))
        _wipe(engine, doomed, key)
        log.info("Purged secrets from the kept versions, as a person asked: %d changed.", len(doomed))
    return live


def _versions_of(engine: Engine, key: str) -> dict[str, float]:
    """A note's versions, and when each was first seen."""
    sightings = sorted(
        (entry.sighting for entry in lineage_of(engine, key).seen), key=lambda sighting: -sighting.time
    )
    return rescues.of(engine, key) | {sighting.state.version: sighting.time for sighting in sightings}


def _text(engine: Engine, version: str) -> str:
    data = engine.history.text(version) or b""
    return decode(data) or data.decode("latin-1")


def _secrets_in(engine: Engine, version: str) -> set[Secret]:
    return _secrets_of(_text(engine, version), engine.rules.allowed)


def _secrets_of(text: str, allowed: Collection[str]) -> set[Secret]:
    findings = secrets.find(text, allowed)
    return {Secret(text[found.start : found.end], found.kind, found.id, found.exact) for found in findings}


def _held(engine: Engine, version: str, wanted: set[Secret], ids: Collection[str] = ()) -> set[Secret]:
    """Which of the `wanted`, or of the keys with these ids, a version holds."""
    text, identities = _text(engine, version), {secret.identity for secret in wanted}.union(ids)
    named = {secret for secret in _secrets_of(text, engine.rules.allowed) if secret.identity in identities}
    return named | {secret for secret in wanted if secret.is_unmistakable and secret.value in text}


def _holders(engine: Engine, wanted: set[Secret], ids: Collection[str] = ()) -> dict[str, set[Secret]]:
    """Oldest first."""
    versions = engine.history.versions()
    return {version: held for version in versions if (held := _held(engine, version, wanted, ids))}


def _apart_from(found: set[Secret], others: Iterable[set[Secret]]) -> set[Secret]:
    identities = {secret.identity for group in others for secret in group}
    return {secret for secret in found if secret.identity not in identities}


def _wipe(engine: Engine, leaked: dict[str, set[Secret]], key: str) -> None:
    """Keep a masked copy of each version, listed under its note or else under `key`, and then forget it."""
    history = engine.history
    sightings = [
        signed.record for signed in engine.journal.of(Sighting) if signed.record.state.version in leaked
    ]
    for version, held in leaked.items():
        data = history.text(version) or b""
        if text := decode(data):
            masked = secrets.mask(text, secrets.find(text, engine.rules.allowed))
            for secret in (secret for secret in held if secret.is_unmistakable):
                masked = masked.replace(secret.value, f"[masked {secret.kind}]")
            kept = history.keep(encode_like(masked, data) or masked.encode())
            times = {
                sighting.path: sighting.state.mtime
                for sighting in sightings
                if sighting.state.version == version
            }
            for note, mtime in (times or ({key: 0} if key else {})).items():
                sighting = Sighting(note, engine.clock.now(), State(kept, mtime), copy=_MASKED)
                engine.journal.add(sighting, private=True)
    history.wipe(leaked)


def purge_damaged_reports(home: Home) -> None:
    """Mask every secret in them, since a damaged report may no longer say which note it is about."""
    for file in spool.damaged(home):
        # Without its NULs, a key in UTF-16 reads like any other.
        text = Path(file).read_bytes().replace(b"\0", b"").decode("latin-1")
        if findings := secrets.find(text):
            write_private(file, secrets.mask(text, findings).encode("latin-1"))


def unpurgeable(home: Home) -> list[str]:
    """Damaged histories that were kept aside. They cannot be rewritten, and are the person's to delete."""
    return sorted(map(str, Path(home.path).glob(f"{Path(home.history).name}.damaged-*")))


def _purge_set_aside(engine: Engine, versions: set[str]) -> None:
    """syncd puts no secret there, but a later release may know a kind that an earlier one did not."""
    try:
        listing = engine.files.entries(SET_ASIDE)
    except FileNotFoundError:
        return
    starts = {version[:16] for version in versions}
    for name, stat in listing.items():
        if stat.kind is Kind.FILE and name[:16] in starts:
            data = engine.files.read(join(SET_ASIDE, name))
            if version_of(data) in versions and _findings(engine, data):
                engine.writer.remove(join(SET_ASIDE, name), data)
