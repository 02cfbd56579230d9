"""Whether a shell command may go ahead, and what is watched while it runs."""

import os

from syncd.agents.guard import is_memory, refuse_secret, refuse_state, refuse_trespass
from syncd.agents.lanes import Lanes
from syncd.agents.places import Place, under
from syncd.agents.shell.outline import ALTER, MENTIONED, PUT, REMOVE
from syncd.agents.shell.script import Script
from syncd.agents.shell.words import STAR, is_exact, known_folder
from syncd.agents.state import note_visit

_HUMANS_COMMANDS = (
    ("grant",),
    ("resolve",),
    ("undo",),
    ("rollback",),
    ("restore",),
    ("removed", "restore"),
    ("promote",),
    ("connect",),
    ("disconnect",),
    ("service", "uninstall"),
    ("library", "add"),
    ("library", "remove"),
    ("contract", "accept"),
    ("machine", "approve"),
    ("machine", "revoke"),
    ("machine", "rename"),
    ("alerts", "accept"),
    ("alerts", "ack"),
    ("alerts", "revert"),
    ("secrets", "allow"),
    ("secrets", "purge"),
)
_WITH_DRY_RUN = (("rollback",), ("connect",), ("disconnect",))
_SIGNING_COMMANDS = ("write", "remember", "checkpoint", "handoff", "hook", "mcp")


def refuse_script(script: Script, lanes: Lanes) -> str | None:
    """Only what a command plainly does is refused. Its other trespasses are found afterwards."""
    for arguments in script.syncd_calls:
        if refusal := _humans_command(arguments, lanes.agent):
            return refusal
    for path, kind in dict.fromkeys(script.changes):
        if refusal := _refuse_change(path, kind, lanes):
            return refusal
    writes_memory = False
    for path, use in dict.fromkeys(script.targets):
        place = lanes.places.locate(path, "")
        if place.reserved and use == MENTIONED and place.path is not None:
            return refuse_state(place)
        writes_memory |= use != MENTIONED and is_memory(place, lanes.policy)
    return refuse_secret("\n".join(script.literals), lanes.policy) if writes_memory else None


def visit_targets(script: Script, lanes: Lanes, cwd: str) -> list[tuple[str, int]]:
    """The script's targets that are to be watched. Each other owner's lane among them is noted as visited."""
    targets = []
    owners: set[str] = set()
    for path, use in dict.fromkeys(script.targets):
        place = lanes.places.locate(path, cwd)
        if place.path is not None or (use != MENTIONED and lanes.is_trespass(place)):
            targets.append((place.file, use))
            lane = place.home_of or lanes.policy.contract.lane_of(place.path or "")
            owners.update([lane.owner] if lane else [])
    for owner in owners - {lanes.agent}:
        note_visit(lanes.places.home, owner)
    return targets


def _refuse_change(path: str, kind: int, lanes: Lanes) -> str | None:
    if not is_exact(path) and (folder := lanes.locate(known_folder(path))):
        if (folder.reserved or not lanes.has_opening(folder)) and (refusal := _refuse_write(folder, lanes)):
            return refusal
        empties = kind == REMOVE and set(path[len(known_folder(path)) :].rstrip("/")) == {STAR}
        if empties and folder.path is not None and (refusal := _refuse_removal(folder, lanes)):
            return refusal
    for match in lanes.matches(path):
        place = lanes.locate(match, follow=kind < PUT)
        # A pattern's folders only make `rm` or `sed` complain.
        if place is None or (match != path and kind not in (REMOVE, ALTER) and lanes.is_folder(match)):
            continue
        if refusal := (_refuse_removal(place, lanes) if kind == REMOVE else None) or _refuse_write(
            place, lanes
        ):
            return refusal
    return None


def _refuse_write(place: Place, lanes: Lanes) -> str | None:
    if place.reserved:
        return refuse_state(place)
    if lanes.policy.contract.enforce == "block" and lanes.is_trespass(place):
        return refuse_trespass(place, lanes.agent, lanes.policy, lanes.places)
    return None


def _refuse_removal(place: Place, lanes: Lanes) -> str | None:
    """The tree holds the contract, so `enforce` does not open it. A grant gives no more than an owner has."""
    places, advice = lanes.places, "Name just the files that you mean, or ask the user to do it."
    if place.path == "" or under(place.file, places.tree) is not None:
        return f"syncd: this would remove {places.tree}, the memory of every agent on every machine. {advice}"
    if under(place.file, places.real_home) is not None:
        return refuse_state(Place(places.real_home))
    for root, lane in lanes.roots_under(place) if lanes.policy.contract.enforce == "block" else ():
        inner = places.locate(os.path.join(place.file, root), "")
        if root and not places.blind and not lanes.exists(inner.file):
            continue
        if lanes.is_trespass(inner):
            return refuse_trespass(inner, lanes.agent, lanes.policy, places)
        if inner.path is not None and (lanes.is_folder(inner.file) or not lanes.exists(inner.file)):
            return f"syncd: this would remove the whole {lane.name} lane, {inner.file}, on every machine. {advice}"
    return None


def _humans_command(arguments: list[str], agent: str) -> str | None:
    if "--help" in arguments or "-h" in arguments:
        return None
    words = tuple(word for word in arguments if not word.startswith("-"))
    if words[:1] in _WITH_DRY_RUN and "--dry-run" in arguments[: [*arguments, "--"].index("--")]:
        return None
    for command in _HUMANS_COMMANDS:
        if words[: len(command)] == command:
            return (
                f"syncd: `syncd {' '.join(command)}` is the user's decision. Ask them to run it themselves."
            )
    flat = [part for word in arguments for part in (word.split("=", 1) if word.startswith("--") else [word])]
    for index, word in enumerate(flat[:-1]):
        if word == "--agent" and flat[index + 1] != agent and words and words[0] in _SIGNING_COMMANDS:
            return f"syncd: you may sign only as yourself. Use `--agent {agent}`."
    return None
