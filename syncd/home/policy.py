"""The contract and grants in force, copied into the home so that a hook needs neither tree nor database."""

from resolver.contract import Contract, Grant, Lane
from resolver.light import NamedTuple
from syncd.home.folder import Home, read_json, write_json


class Policy(NamedTuple):
    tree: str
    machine: str
    contract: Contract
    grants: tuple[Grant, ...] = ()
    allowed: tuple[str, ...] = ()  # Findings that the person has said are not secrets.
    approved: tuple[str, ...] = ()  # The machines, whom further libraries trust and distrust alike.
    revoked: tuple[str, ...] = ()


def save_policy(home: Home, policy: Policy) -> None:
    write_json(home.policy, policy._asdict())


def load_policy(home: Home) -> Policy | None:
    stored = read_json(home.policy)
    if stored is None:
        return None
    enforce, agents, lanes, include, exclude, surfaces, formats = stored["contract"]
    contract = Contract(
        enforce,
        tuple(agents),
        tuple(Lane(name, owner, tuple(paths), tuple(homes)) for name, owner, paths, homes in lanes),
        tuple(include),
        tuple(exclude),
        tuple((name, tuple(patterns)) for name, patterns in surfaces),
        tuple((pattern, name) for pattern, name in formats),
    )
    grants = tuple(Grant(*grant) for grant in stored["grants"])
    return Policy(
        stored["tree"],
        stored["machine"],
        contract,
        grants,
        *(tuple(stored.get(key, ())) for key in ("allowed", "approved", "revoked")),
    )
