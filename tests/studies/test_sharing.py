"""Several commands on one storage, and commands that are stopped."""

import signal

import pytest

from harness.core.errors import InputError
from harness.studies.record import read_study
from tests.studies.support import PASSWORD, wait_until

SKILLS = "grid = true\n[space]\nskill = [0.1, 0.5, 1.0, 0.0, 0.75, 0.9]"


def finish(process, status=0):
    output = process.communicate(timeout=120)[0]
    assert process.returncode == status, output
    assert "Traceback" not in output
    return output


def test_commands_share_postgresql_and_take_up_only_a_dead_workers_trial(bench, postgres):
    bench.space(SKILLS)
    holds = [bench.hold(0.25), bench.hold(0.1)]
    outs = [bench.folder / name for name in "abc"]
    arguments = "--trials", 6, "--storage", postgres
    slow = bench.start(*arguments, out=outs[0])
    wait_until(lambda: bench.calls("validation", warm_ups=True) == [0.25])
    doomed = bench.start(*arguments, out=outs[1])
    wait_until(lambda: bench.calls("validation", warm_ups=True) == [0.25, 0.1])
    quick = bench.start(*arguments, "--workers", 2, out=outs[2])
    wait_until(lambda: bench.ended(outs[2]) == 4)
    assert sorted(bench.calls("validation", warm_ups=True)) == [0.0, 0.1, 0.25, 0.5, 0.75, 1.0]

    doomed.kill()
    wait_until(lambda: bench.calls("validation", warm_ups=True).count(0.1) == 2)
    for hold in holds:
        hold.unlink()
    said = finish(slow) + finish(quick)
    assert sorted(bench.calls("validation")) == [0.0, 0.1, 0.25, 0.5, 0.75, 1.0]
    assert bench.calls("test") == [1.0]
    assert said.count("was interrupted") == said.count("Trial 1 was interrupted") == 1
    first, last = read_study(outs[0]), read_study(outs[2])
    assert first.trials == last.trials
    assert first.test() == last.test() is not None
    written = [path for out in outs for path in out.rglob("*") if path.is_file()]
    assert not any(PASSWORD.encode() in path.read_bytes() for path in written)
    assert PASSWORD not in said


@pytest.mark.parametrize("wrong", ["wrong-word", "wrong-word@wrong-word"])
def test_a_refused_password_is_not_printed(bench, postgres, wrong):
    with pytest.raises(InputError, match=r"authentication failed|%40") as error:
        bench.study(1, SKILLS, storage=postgres.replace(PASSWORD, wrong))
    assert "wrong-word" not in str(error.value)


def test_signals_stop_cleanly_and_two_commands_then_share_the_journal(bench):
    bench.space(SKILLS)
    hold = bench.hold(0.1)
    for count, number in enumerate((signal.SIGINT, signal.SIGTERM), 1):
        process = bench.start("--trials", 5)
        wait_until(lambda n=count: bench.calls("validation", warm_ups=True).count(0.1) == n)
        process.send_signal(number)
        assert "The same command goes on" in finish(process, 130)
    assert bench.ended() == 1

    other = bench.start("--trials", 5)
    wait_until(lambda: bench.calls("validation", warm_ups=True).count(0.1) == 3)
    study = bench.study(
        5, SKILLS, listener=lambda event: "Trial 4 (" in str(event) and hold.unlink()
    )
    finish(other)
    assert [trial.state for trial in study.trials] == ["complete"] * 5
    assert bench.calls("validation") == [0.25, 0.5, 1.0, 0.0, 0.1]
    assert bench.calls("test") == [1.0]


def test_a_second_timed_command_is_kept_off_the_device(bench):
    timed = 'objectives = ["rouge", "memory"]\n' + SKILLS
    bench.space(timed)
    bench.hold(0.25)
    bench.start("--trials", 2)
    wait_until(lambda: bench.calls("validation", warm_ups=True))
    with pytest.raises(InputError, match="another study is measuring"):
        bench.study(2, timed)
