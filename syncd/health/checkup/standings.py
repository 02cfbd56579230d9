"""The checks that `status` and `doctor` share: the drive, trust, peers, hooks and alerts."""

import errno
import os
import shlex
import sys
import time
from collections import Counter
from collections.abc import Iterator, Sequence

from resolver.records import Alert
from resolver.tree_files import JOURNALS
from syncd import platforms
from syncd.agents.report import HookState
from syncd.data.journal.keys import spaced
from syncd.data.journal.trust import Standing
from syncd.engine.alerts import is_quiet
from syncd.engine.core import Engine
from syncd.health.checkup.checks import Check, fault, note, ok, span
from syncd.health.checkup.liveness import DaemonState
from syncd.health.notify.sending import failing_channels
from syncd.health.peers.report import Peer
from syncd.health.peers.standing import State
from syncd.home.folder import Home

_REMEDIES = {
    State.DRIVE_OFFLINE: "Start the sync client there, or mount the drive.",
    State.STALLED: "Check the sync client on both machines.",
    State.DIFFERS: "Save the right version again, and check the sync client's errors and ignore rules.",
    State.REFUSING: "Compare `syncd machine list` on both machines.",
    State.DOWN: "Run `syncd doctor` there.",
}
NO_MULTICAST = "Allow UDP port 5353, or name the other machines in `[peers] static`."
_HOOK_FAULT_SHOWN = 86400.0


def drive_check(engine: Engine, daemon: DaemonState, tree: str, summary: str) -> Check:
    if refusal := _refusal_check(engine, daemon, tree):
        return refusal
    if engine.online:
        return ok("drive", summary)
    return fault(
        "drive",
        f"{tree} is offline: {engine.presence.cause}",
        "Start the sync client, or mount the drive. Nothing is written or forgotten meanwhile."
        + " If only the marker was deleted, `syncd join TREE` puts it back."
        * ("missing" in engine.presence.cause),
    )


def _refusal_check(engine: Engine, daemon: DaemonState, tree: str) -> Check | None:
    """A command has the consent that its terminal was given. The service needs its own, as Python."""
    if not (settings := platforms.system.folder_consent):
        return None
    for_service = f"In {settings}, allow {_interpreter()}, then run `syncd service install` again."
    try:
        engine.files.names("")
    except OSError as error:
        if error.errno == errno.EPERM:
            remedy = f"Allow your terminal, and the service too. {for_service}"
            return fault("drive", f"the system refuses this program access to {tree}", remedy)
    if engine.online and daemon.offline:
        summary = f"the daemon cannot open {tree}, though this command can: the system may be refusing it"
        return fault("drive", summary, for_service)
    return None


def _interpreter() -> str:
    """Consent goes to the program itself, and not to a virtual environment's link to it."""
    return os.path.realpath(sys.executable)


def write_checks(engine: Engine, tree: str) -> Iterator[Check]:
    """A journal that cannot go out fails quietly, and with it every grant, approval and signature."""
    if engine.online:
        for folder in (tree, os.path.join(tree, JOURNALS, engine.identity.id)):
            if os.path.isdir(folder) and not os.access(folder, os.W_OK):
                yield fault(
                    "drive", f"{folder} cannot be written", "Get write access to the library or folder."
                )
                return


def alerts_check(alerts: Sequence[Alert]) -> Check:
    if not alerts:
        return ok("alerts", "none")
    kinds = Counter(alert.kind for alert in alerts)
    summary = f"{len(alerts):,} open: " + ", ".join(f"{n:,} {kind}" for kind, n in kinds.most_common())
    return (note if all(map(is_quiet, alerts)) else fault)("alerts", summary, "`syncd alerts` lists them.")


def trust_check(engine: Engine) -> Check:
    me = engine.identity
    match engine.trust.standing(me.id):
        case Standing.REVOKED:
            remedy = "Run `syncd join TREE --new-key`, and approve it on another machine."
            return fault("machine", f"{me.name} is revoked, so its records do not count", remedy)
        case Standing.PENDING:
            remedy = f"On an approved machine run `{_approve(me.name)}`, and compare: {spaced(me.id)}"
            return note("machine", f"{me.name} waits for approval, so its records do not count yet", remedy)
    return ok("machine", f"{me.name}, approved")


def peer_checks(peers: Sequence[Peer]) -> Iterator[Check]:
    if not peers:
        yield ok("peers", "no other machine has joined")
    for peer in peers:
        summary = f"{peer.machine}: {peer.detail}"
        if not peer.reachable and peer.last_seen:
            summary += f" (last seen {span(time.time() - peer.last_seen)} ago)"
        if peer.state is State.PENDING:
            yield note("peers", summary, f"If it is yours, run `{_approve(peer.machine)}`.")
        elif peer.state in _REMEDIES:
            yield fault("peers", summary, _REMEDIES[peer.state])
        else:
            yield (ok if peer.reachable and peer.state is not State.UNKNOWN else note)("peers", summary)
        for agent, state in (peer.hooks or {}).items():
            if state == "broken":
                summary = f"{peer.machine}: the hook of {agent} is not working"
                yield fault("peers", summary, "Run `syncd doctor` there.")


def network_checks(engine: Engine, daemon: DaemonState) -> Iterator[Check]:
    """What the running daemon could not open."""
    problems, settings = daemon.peers.problems if daemon.peers else {}, engine.config.peers
    if "port" in problems:
        yield fault("port", problems["port"], "Free it, or correct `port` and `interfaces` under `[peers]`.")
    if "consent" in problems:
        remedy = f"In {platforms.system.network_consent}, switch on Python ({_interpreter()})."
        yield fault("network", f"{problems['consent']}, so it finds no peer", remedy)
    if "multicast" in problems:
        yield (note if settings.static else fault)("multicast", problems["multicast"], NO_MULTICAST)


def hook_checks(hooks: Sequence[HookState]) -> Iterator[Check]:
    if not hooks:
        yield note(
            "hooks", "no agent is connected", "`syncd connect AGENT` guards lanes and signs its writes."
        )
    now = time.time()
    for hook in hooks:
        if hook.problem:
            yield fault("hooks", f"{hook.agent}: {hook.problem}", hook.remedy)
        elif hook.last_fired is None:
            yield note("hooks", f"{hook.agent}: connected, but its hook has not fired yet", hook.approval)
        elif hook.silent:
            summary = f"{hook.agent}: its lane has changed since its hook last fired"
            remedy = f"If you did not edit it yourself: {hook.approval}"
            yield note("hooks", f"{summary}, {span(now - hook.last_fired)} ago", remedy)
        else:
            yield ok("hooks", f"{hook.agent}: fired {span(now - hook.last_fired)} ago")
        if hook.last_fault and now - hook.last_fault[0] < _HOOK_FAULT_SHOWN:
            at, cause = hook.last_fault
            yield note("hooks", f"{hook.agent}: a call went unchecked {span(now - at)} ago: {cause}")


def delivery_checks(home: Home) -> Iterator[Check]:
    for channel, cause in failing_channels(home).items():
        yield fault(
            "alerts", f"cannot send to {channel}: {cause}", "Correct that, then run `syncd alerts test`."
        )


def _approve(name: str) -> str:
    return f"syncd machine approve {shlex.quote(name)}"
