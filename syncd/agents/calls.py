"""What the hook does for each kind of call."""

import os
import time

from resolver.contract import HUMAN, SHARED
from resolver.light import Any, Callable, suppress
from syncd.agents import guard, witness
from syncd.agents.deadline import within
from syncd.agents.old_reads import OldReadError, check_text, look_whole, note_reads
from syncd.agents.payload import AFTER, BEFORE, START, Event, Read, read_event
from syncd.agents.places import Places, is_trespass
from syncd.agents.state import new_state_path, note_firing
from syncd.agents.witness import Call
from syncd.errors import SyncdError
from syncd.home.folder import Home, write_json
from syncd.home.policy import Policy, load_policy
from syncd.platforms import native

TYPE_CHECKING = False
if TYPE_CHECKING:
    from syncd.agents.lanes import Lanes
    from syncd.agents.shell.script import Script

PATIENCE = 3.0

Answer = dict[str, Any] | None


def respond(home: Home, agent: str, payload: object) -> Answer:
    if not agent.replace("-", "").replace(".", "").replace("_", "").isalnum() or agent in (HUMAN, SHARED):
        raise ValueError("it needs `--agent NAME`, with an agent's name")
    if not isinstance(payload, dict):
        raise ValueError("its payload is not a JSON object")
    policy = load_policy(home)
    if policy is None:
        raise ValueError(f"there is no contract in {home.path}; run `syncd doctor`")
    with suppress(OSError):
        note_firing(home, agent)
    event = read_event(payload, agent)
    if event.phase not in (START, BEFORE, AFTER):
        return None
    if event.hermes_style:
        from syncd.agents.traces import shell_folder

        event = event._replace(cwd=shell_folder(home, event.session) or event.cwd)
    event = event._replace(cwd=native.path_of(event.cwd or os.getcwd()))
    _load_for(event, policy.tree)
    policies = {home: policy}
    if event.phase != START and not event.memory:
        with suppress(SyncdError):  # The first is guarded even if the list of the others is damaged.
            policies |= _further_policies(home)

    def ask_each(ask: Callable[[Call], Answer], *, blind: bool) -> Answer:
        trees = tuple(own.tree for own in policies.values())
        calls = (
            Call(item, own, Places(item, own, blind, trees), agent, event) for item, own in policies.items()
        )
        return next(filter(None, map(ask, calls)), None)

    try:
        answer: Answer = within(
            PATIENCE,
            lambda: _guarded(home, agent, lambda: ask_each(_answer, blind=False)),
            may_stick=native.may_stick(),
        )
    except TimeoutError:
        return ask_each(_blind, blind=True)
    return answer


def _further_policies(home: Home) -> dict[Home, Policy]:
    return {other: own for other in home.libraries()[1:] if (own := load_policy(other))}


def _load_for(event: Event, tree: str) -> None:
    """Imports are slower in a thread, and after a fork, where each page that they touch is copied."""
    if event.phase == START:
        import syncd.agents.startup
    elif event.command and event.phase == BEFORE:
        import syncd.agents.shell.guard

        if event.powershell:
            import syncd.agents.shell.powershell
        else:
            import syncd.agents.shell.commands
        if (event.powershell or ">" in event.command) and tree in event.cwd + event.command:
            import resolver.secrets  # noqa: F401
            import syncd.agents.inference
    elif event.command:
        import syncd.agents.inference
    if event.phase == AFTER:
        import syncd.agents.reads
        import syncd.home.spool  # noqa: F401


def _answer(call: Call) -> Answer:
    if call.event.phase == START:
        from syncd.agents.startup import context

        return _context(call.event, context(call))
    if call.event.phase == BEFORE:
        return _before(call, watch=True)
    _after(call)
    return None


def _guarded(home: Home, agent: str, work: Callable[[], Answer]) -> Answer:
    try:
        return work()
    except OldReadError as refusal:
        return _refusal(str(refusal))
    except Exception as error:
        # The error's message could quote the payload, and so a secret.
        cause = (
            os.strerror(error.errno) if isinstance(error, OSError) and error.errno else type(error).__name__
        )
        with suppress(OSError):
            write_json(new_state_path(home, f"{agent}.fault"), {"time": time.time(), "cause": cause})
    return None


def _blind(call: Call) -> Answer:
    """What can be said from the paths' spelling alone."""
    if call.event.phase == START:
        from syncd.agents.startup import offline

        return _context(call.event, offline(call.policy))
    return _before(call, watch=False) if call.event.phase == BEFORE else None


def _before(call: Call, watch: bool) -> Answer:
    event = call.event
    if event.command:
        from syncd.agents.shell.guard import refuse_script, visit_targets

        script, lanes = _script(call)
        refusal = refuse_script(script, lanes)
        targets = visit_targets(script, lanes, event.cwd) if watch and not refusal else []
        if watch and not refusal and (targets or script.syncd_overwrites):
            from syncd.agents.inference import before_script

            before_script(call, script, targets)
        elif watch and not refusal:
            call.keep({}, [[], script.outline.plain()])  # The hook after it then need not read it again.
    else:
        refusal = guard.refuse_edits(event, call.agent, call.policy, call.places, time.time())
        if watch and not refusal and event.memory:
            from syncd.agents.traces import before_memory

            before_memory(call)
        elif watch and not refusal:
            _before_edits(call)
    return _refusal(refusal) if refusal else None


def _script(call: Call) -> "tuple[Script, Lanes]":
    from syncd.agents.lanes import Lanes
    from syncd.agents.shell.script import Script

    event, lanes = call.event, Lanes(call.agent, call.policy, call.places, time.time())
    folder = os.path.join(event.cwd, native.path_of(os.path.expanduser(event.workdir)))
    return Script(event.command, folder, lanes, event.powershell), lanes


def _before_edits(call: Call) -> None:
    looks = {}
    for edit in call.event.edits:
        place = call.places.locate(edit.path, call.event.cwd)
        if call.is_note(place) and (seen := look_whole(call, place)):
            check_text(call, place, seen, edit.added, whole=edit.whole)
            looks[place.file] = tuple(seen)
    if looks:
        call.keep(looks)


def _refusal(reason: str) -> Answer:
    """The one form that all three agents obey."""
    return {"decision": "block", "reason": reason}


def _after(call: Call) -> None:
    event = call.event
    if event.read:
        note_reads(call, [event.read])
    elif event.command:
        from syncd.agents.inference import after_script

        script = after_script(call, lambda: _script(call)[0].outline)
        note_reads(call, [Read(path) for path in script.reads] if event.ran else [])
        if event.hermes_style and event.ran and not call.home.is_further:
            folder = script.cwd
            if os.path.normpath(folder) != os.path.normpath(event.cwd) and os.path.isdir(folder):
                from syncd.agents.traces import note_shell_folder

                note_shell_folder(call.home, event.session, folder)
    elif event.memory:
        from syncd.agents.traces import after_memory

        after_memory(call)
    else:
        # Hermes's own word on where it wrote is right even when its `cwd` is stale.
        given = event.landed or [edit.path for edit in event.edits]
        places = list(dict.fromkeys(call.places.locate(path, event.cwd) for path in given))
        witness.after_edits(call, places)
        for place in places:
            if event.succeeded and place.home_of and is_trespass(place, call.agent, call.policy, time.time()):
                from syncd.agents.traces import note_stray

                note_stray(call, place, "signed")


def _context(event: Event, text: str) -> Answer:
    if event.hermes_style:
        return {"context": text}
    return {"hookSpecificOutput": {"hookEventName": "SessionStart", "additionalContext": text}}
