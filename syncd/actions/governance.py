"""What only the person decides: which machines count, which contract holds, and who may step out of lane."""

from resolver import contract_text
from resolver.contract_text import ContractError
from resolver.records import Acceptance, Approval, Permission, Record, Revocation, short_id
from resolver.tree_files import CONTRACT, CONTRACTS
from syncd.data.journal.trust import Machine, Standing
from syncd.engine.core import Engine
from syncd.errors import SyncdError


def find_machine(engine: Engine, name: str, prefer: Standing) -> Machine:
    """By name, or by the start of its fingerprint where a re-installed machine has left two with one name."""
    machines, digits = engine.trust.machines(), name.replace(" ", "").lower()
    found = [machine for machine in machines if machine.name == name]
    found = found or [machine for machine in machines if len(digits) >= 8 and machine.id.startswith(digits)]
    found = [machine for machine in found if machine.state is prefer] or found
    if not found:
        raise SyncdError(
            f"no machine called {name!r} has joined",
            remedy="Run `syncd join TREE` there, and let the drive sync. `syncd machine list` shows who has.",
        )
    if len(found) > 1:
        raise SyncdError(f"several machines are called {name!r}", remedy="Name one by its fingerprint.")
    return found[0]


def approve(engine: Engine, name: str) -> Machine:
    machine = find_machine(engine, name, Standing.PENDING)
    if machine.state is Standing.REVOKED:
        raise SyncdError(f"the key of {name} is revoked", remedy="Run `syncd join TREE --new-key` there.")
    if machine.state is Standing.PENDING:
        rule(engine, Approval(engine.clock.now(), machine.id))
    return machine


def revoke(engine: Engine, name: str) -> Machine:
    machine = find_machine(engine, name, Standing.APPROVED)
    if machine.id == engine.identity.id:
        raise SyncdError("a machine cannot revoke itself", remedy="Run this on another approved machine.")
    if machine.state is not Standing.REVOKED:
        position = engine.journal.positions().get(machine.id)
        rule(engine, Revocation(engine.clock.now(), machine.id, position.segment if position else 0))
    return machine


def read_draft(engine: Engine) -> bytes:
    """`contract.toml` as it stands, if it is valid."""
    data = engine.writer.read(CONTRACT)
    if data is None:
        raise SyncdError(
            "the contract file is missing",
            path=CONTRACT,
            remedy="`syncd contract show --toml` prints the one in force. Save that under this name.",
        )
    try:
        contract_text.parse(data)
    except ContractError as error:
        raise SyncdError(
            f"the contract is broken: {error}", path=CONTRACT, remedy="The last accepted one stays in force."
        ) from None
    return data


def accept_contract(engine: Engine, data: bytes) -> None:
    require_approved(engine)
    version, parents = engine.history.keep(data), engine.rules.succession.heads
    engine.applier.create(f"{CONTRACTS}/{version}.toml", data)
    rule(engine, Acceptance(engine.clock.now(), short_id(version, *parents), version, parents))
    engine.rules.look()


def grant(engine: Engine, agent: str, path: str, seconds: float) -> Permission:
    if agent not in engine.rules.contract.agents:
        known = ", ".join(engine.rules.contract.agents)
        raise SyncdError(f"the contract has no agent called {agent!r}", remedy=f"It has {known}.")
    now = engine.clock.now()
    permission = Permission(now, agent, path, now + seconds)
    rule(engine, permission)
    return permission


def require_approved(engine: Engine) -> None:
    if engine.trust.standing(engine.identity.id) is not Standing.APPROVED:
        raise SyncdError(
            "this machine is not approved, so its word would not count",
            remedy=f"Run `syncd machine approve {engine.identity.name}` on an approved machine.",
        )


def rule(engine: Engine, record: Record) -> None:
    require_approved(engine)
    engine.journal.add(record)
    engine.db.commit()
    engine.publisher.publish_now()
    engine.trust.reload()
    engine.rules.reload()
    engine.reconsider_recent()
