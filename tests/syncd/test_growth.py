"""Retention of the history, and compaction of the journals."""

from resolver.copy_tags import may_be_tagged
from resolver.records import Sighting, version_of
from resolver.review import review
from syncd.actions import founding, governance, human, removed
from syncd.data.journal.keys import Identity
from syncd.data.store.database import Database
from syncd.data.tree import scanner
from syncd.engine import core
from syncd.engine.core import Engine
from syncd.home.config import Config, HistorySettings
from tests.engines import DAY, engines
from tests.machines import copy_name

SHORT = Config(history=HistorySettings(keep_days=50, keep_versions=2))


def rewrite(engine, path, count):
    texts = [f"{path} is at {number}\n".encode() for number in range(count)]
    for text in texts:
        human.write(engine, path, text, "human")
        engine.clock.sleep(60)
    engine.run_once()
    return texts


def pass_days(count, *awake):
    for _ in range(count // 10):
        awake[0].clock.sleep(10 * DAY)
        for engine in awake:
            engine.run_pass()
            engine.exchange.publish()


def kept(engine, texts):
    return [engine.history.has(version_of(text)) for text in texts]


def test_old_versions_go_but_the_newest_few_stay(tmp_path):
    (desk,) = engines(tmp_path, ["desk"], SHORT)
    texts = rewrite(desk, "a.md", 5)
    pass_days(40, desk)
    assert all(kept(desk, texts))
    pass_days(30, desk)
    assert kept(desk, texts) == [False, False, False, True, True]


def test_an_open_conflicts_versions_and_a_trespass_outlive_the_limit(tmp_path):
    (desk,) = engines(tmp_path, ["desk"], SHORT)
    disputed = rewrite(desk, "a.md", 5)
    (tmp_path / "tree" / copy_name("a.md")).write_text("a.md is at 9\n", newline="")
    human.write(desk, "codex/b.md", b"a trespass\n", "claude", force=True)
    ordinary = rewrite(desk, "codex/b.md", 5)
    desk.alerts.acknowledge(next(alert.id for alert in desk.alerts.open() if alert.kind == "trespass"))
    pass_days(70, desk)
    assert all(kept(desk, [*disputed, b"a.md is at 9\n", b"a trespass\n"])) and not all(kept(desk, ordinary))


def test_what_is_listed_as_removed_outlives_the_limit(tmp_path):
    (desk,) = engines(tmp_path, ["desk"], SHORT)
    for text in ("# Plan\n", "# Plan\n- Ship in March\n", "# Plan\n- Hire a tester\n"):
        (tmp_path / "tree/a.md").write_text(text, newline="")
        desk.clock.sleep(60)
        desk.run_once()
    for number in range(5):
        human.write(desk, "a.md", f"- Step {number}\n".encode(), "human", append=True)
    pass_days(70, desk)
    assert [block.text for block in removed.removed_blocks(desk)] == ["- Ship in March\n"]


def test_a_base_that_a_sleeping_machine_may_need_is_kept(tmp_path):
    desk, laptop = engines(tmp_path, ["desk", "laptop"], SHORT)
    texts = rewrite(desk, "a.md", 5)
    pass_days(100, desk)
    assert all(kept(desk, texts))
    pass_days(20, laptop, desk)
    assert not all(kept(desk, texts))


def test_a_clock_that_leaps_ahead_does_not_age_the_history(tmp_path):
    (desk,) = engines(tmp_path, ["desk"], SHORT)
    texts = rewrite(desk, "a.md", 5)
    desk.clock.sleep(4000 * DAY)
    desk.run_pass()
    assert all(kept(desk, texts))


def test_a_compacted_journal_keeps_recent_records_and_what_a_person_ruled(tmp_path):
    desk, laptop = engines(tmp_path, ["desk", "laptop"])
    rewrite(desk, "old.md", 1)
    desk.clock.sleep(100 * DAY)
    for number in range(320):
        human.write(desk, f"{number}.md", b"text\n", "claude")
        desk.publisher.publish_now()
    assert len(list((tmp_path / "tree/.syncd/journals" / desk.identity.id).iterdir())) <= 150
    assert desk.db.value("SELECT count(*) FROM segments WHERE machine = ?", desk.identity.id) < 210
    db, identity = Database(":memory:"), Identity.generate("newcomer")
    founding.join(desk.files, db, identity, desk.clock)
    newcomer = Engine(desk.files, desk.clock, db, identity)
    desk.catch_up()
    governance.approve(desk, "newcomer")
    for engine in (laptop, newcomer):
        engine.run_once()
        signed = {one.record.path for one in engine.journal.of(Sighting) if one.record.author}
        assert signed == {f"{number}.md" for number in range(320)}
        assert len(engine.trust.peers()) == 2 and engine.rules.version and engine.alerts.open() == []


def test_a_restart_reviews_only_what_was_recorded_since_the_last_review(tmp_path, monkeypatch):
    (desk,) = engines(tmp_path, ["desk"])
    rewrite(desk, "reviewed.md", 2)
    (tmp_path / "tree/claude").mkdir()
    (tmp_path / "tree/claude/new.md").write_text("text\n", newline="")
    desk.catch_up()
    restarted, asked = Engine(desk.files, desk.clock, desk.db, desk.identity), set()
    monkeypatch.setattr(core, "review", lambda facts, now: asked.add(facts.key) or review(facts, now))
    restarted.run_once()
    assert asked == {"claude/new.md"}
    assert [alert.kind for alert in restarted.alerts.open()] == ["unsigned-write"]


def test_a_note_that_arrives_does_not_go_through_all_that_wait_behind_it(tmp_path, monkeypatch):
    (desk,), asked = engines(tmp_path, ["desk"]), []
    monkeypatch.setattr(scanner, "_BATCH_FILES", 50)
    monkeypatch.setattr(scanner, "may_be_tagged", lambda path: asked.append(path) or may_be_tagged(path))
    for number in range(200):
        (tmp_path / f"tree/{number}.md").write_text("text\n", newline="")
    desk.catch_up()
    assert desk.history.note_count() == 200 and len(asked) < 2000


def test_in_a_burst_a_note_that_never_holds_still_is_reviewed_all_the_same(tmp_path, monkeypatch):
    (desk,), asked = engines(tmp_path, ["desk"]), set()
    paths = {f"{number}.md" for number in range(60)}
    monkeypatch.setattr(core, "review", lambda facts, now: asked.add(facts.key) or review(facts, now))
    monkeypatch.setattr(desk.observer.scanner, "next_look", lambda paths: desk.clock.now() + 1000)
    desk.agenda.touch_all(paths)
    desk.run_pass()
    assert asked == set()
    for _ in range(4):
        desk.clock.sleep(2)
        desk.run_pass()
    assert asked == paths


def test_another_machines_edit_is_weighed_against_few_records_until_the_note_forks(tmp_path):
    desk, laptop = engines(tmp_path, ["desk", "laptop"])
    for number in range(60):
        human.write(laptop, "a.md", f"- Step {number}\n- Step {number + 1}\n".encode(), "human")
        laptop.publisher.publish_now()
        laptop.clock.sleep(60)
        desk.catch_up()
        weighed = len(desk.facts("a.md", thorough=False).records)
        desk.run_once()
    assert weighed < 40 and desk.alerts.open() == []
    assert {block.loss.machine for block in removed.removed_blocks(desk)} == {laptop.identity.id}
    (tmp_path / "tree/a.md").write_text("- Step 0\n- Step 1\n- Made from the first version\n", newline="")
    desk.catch_up()
    assert len(desk.facts("a.md", thorough=False).records) > 100
