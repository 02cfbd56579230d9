"""Opens this machine's engine on its real home and tree, for the daemon or for one command."""

import logging
import os
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager

from resolver.records import Alert, AlertKind, short_id
from syncd.actions.renewal import replace_history
from syncd.clock import SystemClock
from syncd.data.journal.keys import Identity
from syncd.data.search.index import Index
from syncd.data.store.database import SUSPECT, Database, LostHistory, damaged, is_damage
from syncd.data.tree.access import access_to
from syncd.data.tree.time_limit import Workers
from syncd.engine.core import Engine
from syncd.errors import NewerFormatError, SyncdError
from syncd.home import spool
from syncd.home.config import Config, config_in_force, load_config, remember_config
from syncd.home.cut_reads import CutReads
from syncd.home.folder import Home
from syncd.home.locks import WorkLock, daemon_running
from syncd.home.policy import Policy, load_policy, save_policy

log = logging.getLogger(__name__)
_RECORDED = "reports recorded"
_REPORTS_AT_ONCE = 200
# A command says for itself what it has to say. Without a handler, warnings would go to stderr as well.
logging.getLogger("syncd").addHandler(logging.NullHandler())

Progress = Callable[[int], None]


class OpenLibrary:
    """An engine with the files that it holds open. Without `index` it only reads."""

    def __init__(
        self, home: Home, config: Config, workers: Workers, *, index: bool = True, dry_run: bool = False
    ) -> None:
        self.home, self.membership = home, home.membership()
        home.require_outside(self.membership.tree)
        identity = Identity.load(self.membership.machine, home.key)
        self.access = access_to(self.membership.tree, config.drive, workers)
        self._policy: Policy | None = None
        if not os.path.exists(home.history):
            raise LostHistory("it is missing")
        self._index: Index | None = None
        self._db = Database(home.history)
        try:
            if not self._db.fact("tree"):
                raise LostHistory("it is empty")
            self._index = Index(home.index) if index else None
            self.engine = Engine(
                self.access.open(workers),
                SystemClock(),
                self._db,
                identity,
                config=config,
                index=self._index,
                dry_run=dry_run,
                medium=self.access.medium,
                cut_reads=CutReads(home),
            )
        except BaseException:
            self.close()
            raise

    def take_reports(self) -> None:
        """Record the writes that hooks have witnessed."""
        waiting = spool.waiting(self.home)
        # A crash may have come between recording a batch and removing its files.
        recorded = set(self._db.fact(_RECORDED).split()) if waiting else set()
        for file in [file for file in waiting if os.path.basename(file) in recorded]:
            os.unlink(file)
            waiting.remove(file)
        for start in range(0, len(waiting), _REPORTS_AT_ONCE):
            if taken := list(filter(self._take, waiting[start : start + _REPORTS_AT_ONCE])):
                self._db.set_fact(_RECORDED, " ".join(map(os.path.basename, taken)))
                self._db.commit()
            for file in taken:
                os.unlink(file)

    def _take(self, file: str) -> bool:
        try:
            self.engine.report(spool.load(file), commit=False)
        except NewerFormatError:
            return False
        except (ValueError, TypeError) as error:
            os.replace(file, file + spool.DAMAGED)
            log.warning("A hook's report is damaged (%s), and is kept as %s.", error, file + spool.DAMAGED)
            return False
        return True

    def share_policy(self) -> None:
        """Tell the hooks what is in force."""
        rules, membership = self.engine.rules, self.membership
        allowed = tuple(sorted(rules.allowed))
        circle = self.engine.trust.circle
        trust = (
            tuple(member for member in circle.members if member not in circle.limits),
            tuple(sorted(circle.limits)),
        )
        policy = Policy(membership.tree, membership.machine, rules.contract, rules.grants, allowed, *trust)
        if policy != self._policy and policy != load_policy(self.home):
            save_policy(self.home, policy)
        self._policy = policy

    def close(self) -> None:
        if self._index:
            self._index.close()
        self._db.close()


def renew_history(home: Home, cause: object) -> None:
    """Start a new history in place of a damaged one, and say so. The caller holds the work lock."""
    membership = home.membership()
    kept = replace_history(home)
    message = (
        f"The history database on {membership.machine} could not be used ({cause}). {kept}"
        "A new one was started; the notes are not affected."
    )
    config = config_in_force(home)
    with closing(OpenLibrary(home, config, Workers(config.drive.io_timeout), index=False)) as machine:
        now = machine.engine.clock.now()
        id = short_id("history-damaged", machine.engine.identity.id, now)
        machine.engine.alerts.add(Alert("", now, id, AlertKind.HISTORY_DAMAGED, message, membership.machine))
        machine.engine.db.commit()


def open_renewing(home: Home, config: Config, workers: Workers, *, dry_run: bool) -> OpenLibrary:
    """Only where no other process has the history open."""
    remember_config(home, config)
    try:
        _check_if_suspect(home)
        return OpenLibrary(home, config, workers, dry_run=dry_run)
    except sqlite3.DatabaseError as error:
        if not is_damage(error):
            raise
        renew_history(home, error)
    return OpenLibrary(home, config, workers, dry_run=dry_run)


def _check_if_suspect(home: Home) -> None:
    if os.path.exists(home.history + SUSPECT):
        os.unlink(home.history + SUSPECT)
        if os.path.exists(home.history):
            with closing(Database(home.history)) as db:
                if db.check() != "ok":
                    raise LostHistory("part of it is damaged")


def read_projects(home: Home, engine: Engine) -> None:
    """The handoffs outside every library go into the first one's index."""
    if not home.is_further:
        engine.indexer.read_projects(home.membership().tree, engine.config.search.projects)


def rebuild_index(home: Home) -> bool:
    """From the history, for a reader that has found it damaged. False where that cannot be done, as in a sandbox."""
    try:
        with working(home, survey=False) as engine:
            engine.indexer.compare()
            engine.indexer.update(engine.online)
            read_projects(home, engine)
    except (SyncdError, OSError, sqlite3.Error):
        return False
    return True


def _config_for_command(home: Home) -> Config:
    """A daemon raises an alert for a broken config. With none running, the command has to say so."""
    home.membership()
    try:
        return load_config(home)
    except SyncdError:
        if not daemon_running(home):
            raise
        return config_in_force(home)


@contextmanager
def working(
    home: Home, *, survey: bool = True, dry_run: bool = False, progress: Progress | None = None
) -> Iterator[Engine]:
    """An engine that is up to date and may write. It decides nothing unless asked to.

    Where no daemon is running it first looks at the whole tree, unless `survey` is false.
    """
    config = _config_for_command(home)
    with WorkLock(home).held():
        alone = not daemon_running(home)
        opener = open_renewing if alone else OpenLibrary
        try:
            with closing(opener(home, config, Workers(config.drive.io_timeout), dry_run=dry_run)) as machine:
                engine = machine.engine
                engine.patient, engine.progress = False, progress
                machine.take_reports()
                if alone and survey:
                    engine.survey()
                    read_projects(home, engine)
                else:
                    engine.catch_up(paths=())
                machine.share_policy()
                mark = engine.journal.serial()
                yield engine
                engine.db.commit()
                machine.share_policy()
                # A daemon publishes sightings at its own pace. A person's word goes out at once.
                kinds = engine.journal.table.unpublished_kinds(mark) - (set() if alone else {"sighting"})
                if kinds and engine.online and not dry_run:
                    engine.publisher.publish_now()
        except sqlite3.DatabaseError as error:
            if not is_damage(error):
                raise
            if alone:
                renew_history(home, error)
            raise damaged(home.history, error, renewed=alone) from None


@contextmanager
def reading(home: Home) -> Iterator[Engine]:
    """An engine that waits for nobody, and shows what was last recorded. Nothing that it does is kept."""
    config = _config_for_command(home)
    try:
        with closing(OpenLibrary(home, config, Workers(config.drive.io_timeout), index=False)) as machine:
            yield machine.engine
    except sqlite3.DatabaseError as error:
        if is_damage(error):
            raise damaged(home.history, error, renewed=False) from None
        raise
