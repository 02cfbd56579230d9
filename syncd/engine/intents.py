"""What syncd is about to write is noted first, so that after a crash it is known for syncd's own work."""

from dataclasses import replace

from resolver.plans import Plan
from resolver.records import Outcome, Resolution, Sighting, State, short_id
from syncd.data.journal import codec
from syncd.data.journal.records import Journal
from syncd.data.store.intents import IntentTable


class Intents:
    def __init__(self, table: IntentTable, journal: Journal) -> None:
        self._table, self._journal = table, journal

    def announce(self, plan: Plan) -> None:
        if plan.data is not None:
            self._table.put(plan.path, [codec.encode(plan.sighting), *map(codec.encode, plan.decisions)])

    def announce_rewrite(self, sighting: Sighting) -> None:
        """Of a write that changes no byte, and so has no decision."""
        self._table.put(sighting.path, [codec.encode(sighting)])

    def withdraw(self, key: str) -> None:
        self._table.clear(key)

    def recover(self, key: str, state: State) -> bool:
        """Whether this new version is the write that syncd announced but could not record."""
        records = [codec.decode(body) for body in self._table.get(key)]
        if not records:
            return False
        self._table.clear(key)
        sighting, decisions = records[0], [record for record in records if isinstance(record, Resolution)]
        assert isinstance(sighting, Sighting)
        if state.version == (decisions[-1].after if decisions else sighting.state.version):
            self._journal.add(replace(sighting, state=state))
            for decision in decisions:
                self._journal.add(decision)
            return True
        for decision in decisions:
            if decision.copy:
                # The merge may have been written and then edited. Repeating it could bring deleted text back.
                id, before = short_id("interrupted", decision.id), decision.before
                flagged = Resolution(
                    key, decision.time, id, Outcome.FLAGGED, decision.copy, decision.other, before, before
                )
                self._journal.add(replace(flagged, base=decision.base, undoes=decision.undoes))
        return False
