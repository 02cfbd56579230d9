"""`machine`, `contract` and `grant`: what only the person decides."""

import difflib
import re
from typing import Annotated

import typer

from cli import libraries
from cli.options import Json, Library, Yes, confirm
from cli.output import iso_time, local_time, printable_block, say, say_json, say_table, tell
from resolver import contract_text
from resolver.encoding import decode
from resolver.records import version_of
from resolver.tree_files import CONTRACT
from syncd.actions import enrolment, governance
from syncd.actions.libraries import follow_trust
from syncd.actions.machine import working
from syncd.data.journal.keys import spaced
from syncd.data.journal.trust import Machine, Standing
from syncd.engine.core import Engine
from syncd.errors import SyncdError
from syncd.home.folder import Home
from syncd.home.locks import daemon_running
from syncd.home.policy import load_policy

machine = typer.Typer(help="List, approve, revoke and rename machines.", no_args_is_help=True)
contract = typer.Typer(help="Show the lanes in force, or accept an edit of them.", no_args_is_help=True)

Which = Annotated[str, typer.Argument(help="Its name, or the start of its fingerprint.")]
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}


def _describe(engine: Engine, machine: Machine) -> dict[str, object]:
    position, standing = engine.journal.positions().get(machine.id), engine.trust.standing(machine.id)
    return {
        "machine": machine.name,
        "fingerprint": machine.id,
        "state": standing,
        "approved": standing is Standing.APPROVED,
        "founder": machine.id == engine.trust.founder,
        "this": machine.id == engine.identity.id,
        "last_seen": position and iso_time(position.time),
    }


@machine.command("list")
def list_machines(json: Json = False) -> None:
    """Show each machine that has joined, with its fingerprint."""
    with working(Home(), survey=False) as engine:
        machines = engine.trust.machines()
        if json:
            say_json([_describe(engine, machine) for machine in machines])
            return
        roles = {"founder": engine.trust.founder, "this machine": engine.identity.id}
        say_table(
            [
                (
                    machine.name,
                    machine.state,
                    spaced(machine.id),
                    ", ".join(role for role in roles if roles[role] == machine.id),
                )
                for machine in machines
            ]
        )


@machine.command()
def approve(name: Which, yes: Yes = False, json: Json = False) -> None:
    """Let a machine's signatures count."""
    with working(Home(), survey=False) as engine:
        engine.presence.require()
        governance.require_approved(engine)
        found = governance.find_machine(engine, name, Standing.PENDING)
    if found.state is Standing.PENDING:
        tell(f"The fingerprint of {found.name} is {spaced(found.id)}. `syncd machine list` shows it there.")
        confirm("Is it the same?", yes)
    with working(Home(), survey=False) as engine:
        _report(engine, governance.approve(engine, found.id), json, "is approved")
    _pass_on()


@machine.command()
def revoke(name: Which, yes: Yes = False, json: Json = False) -> None:
    """Stop trusting a machine. What it has signed so far still counts."""
    with working(Home(), survey=False) as engine:
        engine.presence.require()
        _report(engine, governance.revoke(engine, name), json, "is revoked")
    _pass_on()


def _pass_on() -> None:
    """A daemon does this within a second. Without one, a revoked key would count there until the next pass."""
    first = Home()
    if daemon_running(first) or not (policy := load_policy(first)):
        return
    for home in first.libraries()[1:]:
        try:
            with working(home, survey=False) as engine:
                engine.presence.require()
                follow_trust(policy, engine)
        except (SyncdError, OSError):
            tell(f"The library {home.name} cannot be reached, and follows at its next pass.")


@machine.command()
def rename(name: Annotated[str, typer.Argument(help="The new name.")], json: Json = False) -> None:
    """Rename this machine. It keeps its key and its approval, and the others follow."""
    home = Home()
    enrolment.rename(home, enrolment.machine_name(name))
    with working(home, survey=False) as engine:
        me = next(machine for machine in engine.trust.machines() if machine.id == engine.identity.id)
        _report(engine, me, json, "is now this machine's name")


def _report(engine: Engine, machine: Machine, json: bool, done: str) -> None:
    if json:
        say_json(_describe(engine, machine))
    else:
        say(f"{machine.name} {done}.")


def _in_force(engine: Engine) -> str:
    return decode(engine.history.text(engine.rules.version) or b"") or contract_text.propose()


@contract.command()
def show(
    toml: Annotated[bool, typer.Option("--toml", help="Print it as the file that was accepted.")] = False,
    library: Library = None,
    json: Json = False,
) -> None:
    """Show the contract and the grants in force."""
    home = libraries.named(library)
    with working(home, survey=False) as engine:
        rules, now, text = engine.rules, engine.clock.now(), _in_force(engine)
        grants = [grant for grant in rules.grants if grant.until > now]
        edited = engine.online and version_of(engine.writer.read(CONTRACT) or b"") != rules.version
    terms = rules.contract
    if json:
        say_json(
            {
                **terms._asdict(),
                "version": rules.version,
                "edited": edited,
                "lanes": [lane._asdict() for lane in terms.lanes],
                "surfaces": dict(terms.surfaces),
                "formats": dict(terms.formats),
                "grants": [
                    libraries.tagged(
                        home, {"agent": grant.agent, "path": grant.path, "until": iso_time(grant.until)}
                    )
                    for grant in grants
                ],
            }
        )
    elif toml:
        print(printable_block(text), end="")
    else:
        lanes = [
            (lane.name, lane.owner, ", ".join(lane.paths), ", ".join(lane.homes)) for lane in terms.lanes
        ]
        say_table([("lane", "owner", "in the tree", "on each machine"), *lanes])
        say(f"Other paths are open. Enforcement: {terms.enforce}. Notes: {', '.join(terms.include)}.")
        for grant in grants:
            say(f"{grant.agent} may write {grant.path or 'anywhere'} until {local_time(grant.until)}.")
    if edited:
        tell(f"{CONTRACT} differs from this. `syncd contract accept` puts it in force.")


@contract.command()
def accept(library: Library = None, yes: Yes = False, json: Json = False) -> None:
    """Sign the contract file as it stands, and so put it in force on every machine."""
    home = libraries.named(library)
    with working(home, survey=False) as engine:
        engine.presence.require()
        governance.require_approved(engine)
        draft, old = governance.read_draft(engine), _in_force(engine)
        changed = version_of(draft) != engine.rules.version or len(engine.rules.succession.heads) > 1
    if changed:
        sides = old.splitlines(), (decode(draft) or "").splitlines()
        for line in difflib.unified_diff(*sides, "in force", CONTRACT, lineterm=""):
            tell(line)
        confirm("Accept this contract?", yes)
        with working(home, survey=False) as engine:
            governance.accept_contract(engine, draft)
            engine.catch_up()
    if json:
        say_json({"version": version_of(draft), "changed": changed})
    else:
        say("The contract is accepted." if changed else "This contract is in force already.")


def _seconds(text: str) -> float:
    if not re.fullmatch(r"(\d{1,6}(\.\d+)?[smhdw])+", text):
        raise typer.BadParameter("give a length of time, such as 30m, 2h or 1d", param_hint="--for")
    seconds = sum(float(number) * _SECONDS[unit] for number, unit in re.findall(r"([\d.]+)(\w)", text))
    if not 0 < seconds <= 366 * _SECONDS["d"]:
        raise typer.BadParameter("it must be above zero, and at most a year", param_hint="--for")
    return seconds


def grant(
    agent: Annotated[str, typer.Argument(help="The agent that may step out of its lane.")],
    path: Annotated[str, typer.Argument(help="A note or a folder.")],
    duration: Annotated[str, typer.Option("--for", help="How long, such as 30m, 2h or 1d.")] = "30m",
    library: Library = None,
    json: Json = False,
) -> None:
    """Let an agent write outside its lane for a time."""
    seconds = _seconds(duration)
    home, where = libraries.note(path, library)
    if where.split("/")[0].casefold() == ".syncd":
        raise SyncdError("no agent may write here", path=where, remedy="Name a note or a folder of notes.")
    with working(home, survey=False) as engine:
        permission = governance.grant(engine, agent, where, seconds)
    if json:
        say_json(libraries.tagged(home, {"agent": agent, "path": where, "until": iso_time(permission.until)}))
    else:
        say(f"{agent} may write {libraries.shown(home, where)} until {local_time(permission.until)}.")
