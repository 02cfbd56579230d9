"""The contract and grants in force. Only what a person has accepted counts, never the file as it stands."""

from dataclasses import dataclass

from resolver import contract_text
from resolver.contract import Grant
from resolver.contract_text import ContractError
from resolver.records import Acceptance, Alert, AlertKind, Allowance, Budget, Permission, short_id, version_of
from resolver.tree_files import CONTRACT, CONTRACTS
from resolver.trust import succession_of
from syncd.clock import Clock
from syncd.data.journal.records import Journal
from syncd.data.store.history import History
from syncd.data.tree.files import Files, Stat
from syncd.engine.alerts import Alerts


@dataclass
class Rules:
    files: Files
    clock: Clock
    history: History
    journal: Journal
    alerts: Alerts

    def __post_init__(self) -> None:
        self._draft: tuple[Stat, str] | None = None
        self.contract = contract_text.default_contract()
        self.version = ""  # Of the contract in force; "" while the default stands in for it.
        self.reload()

    def reload(self) -> None:
        journal = self.journal
        self.grants = tuple(
            Grant(signed.agent, signed.where, signed.time, signed.until)
            for _, _, signed, _ in journal.of(Permission, vouched=True)
        )
        self.allowed = frozenset(signed.record.finding for signed in journal.of(Allowance))
        # This machine's own word counts before the newest of the others'.
        budgets = sorted(journal.of(Budget), key=lambda signed: (signed.local, signed.record.time))
        self.budgets = {budget.record.note: budget.record.characters for budget in budgets}
        self.succession = succession_of([signed.record for signed in journal.of(Acceptance, vouched=True)])
        self._missing: list[str] = []
        for acceptance in reversed(self.succession.settled):
            data = self.history.text(acceptance.version)
            if data is None:
                self._missing.append(acceptance.version)
                continue
            try:
                self.contract, self.version = contract_text.parse(data), acceptance.version
                break
            except ContractError:
                continue  # A later release accepted it; `look` reports the file.

    def may_write(self, agent: str, path: str, at: float) -> bool:
        return self.contract.may_write(agent, path, self.grants, at)

    def look(self) -> None:
        """Fetch accepted contracts that have arrived, and say what is amiss with the file or the succession."""
        for version in list(self._missing):
            try:
                data = self.files.read(f"{CONTRACTS}/{version}.toml") if version.isalnum() else b""
            except OSError:
                continue
            if version_of(data) == version:
                self.history.keep(data)
                self.reload()
        try:
            draft = (self.files.stat(CONTRACT), f"{self.version} {self.succession.heads}")
            if draft == self._draft:
                return
            text = self.files.read(CONTRACT) if draft[0].size <= contract_text.SIZE_LIMIT else None
        except FileNotFoundError:
            self._draft = None
            self.alerts.hold("contract", self._alerts_for({}))
            return
        except OSError:
            return
        self._draft = draft
        self.alerts.hold("contract", self._faults(text))

    def _faults(self, data: bytes | None) -> list[Alert]:
        faults = {}
        try:
            contract_text.parse(b" " * (contract_text.SIZE_LIMIT + 1) if data is None else data)
        except ContractError as error:
            faults[version_of(data or b"")] = (
                f"The contract is broken: {error}. The last accepted one stays in force. "
                "Correct it, then run `syncd contract accept`."
            )
        return self._alerts_for(faults)

    def _alerts_for(self, faults: dict[str, str]) -> list[Alert]:
        if len(self.succession.heads) > 1:
            faults[" ".join(self.succession.heads)] = (
                "Different contracts were accepted at the same time, so the one before them stays in force. "
                "Make the file right, then run `syncd contract accept`."
            )
        now = self.clock.now()
        return [
            Alert(CONTRACT, now, short_id("contract", key), AlertKind.CONTRACT, text)
            for key, text in faults.items()
        ]
