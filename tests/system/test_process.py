import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from gitmem.system import process
from gitmem.system.process import OutOfTime, time_limit


@pytest.fixture(params=["alarm", "timer, as on Windows"])
def run(request):
    if request.param == "alarm":
        yield lambda work: work()
    else:
        with ThreadPoolExecutor(1) as thread:
            yield lambda work: thread.submit(work).result()


def keep_busy(seconds=30):
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        time.sleep(0.001)


@pytest.mark.parametrize("seconds", [0.02, 0, -1])
def test_slow_work_is_stopped(run, seconds):
    def work():
        with time_limit(seconds):
            keep_busy()

    with pytest.raises(OutOfTime):
        run(work)


def test_a_limit_ends_with_its_block(run):
    def work():
        with time_limit(0.3):
            pass
        keep_busy(0.35)
        return "done"

    assert run(work) == "done"


def test_an_outer_limit_holds_though_an_inner_one_is_caught(run):
    def work():
        with time_limit(0.05):
            with pytest.raises(OutOfTime), time_limit(30):
                keep_busy()
            keep_busy()

    with pytest.raises(OutOfTime):
        run(work)


def test_work_goes_on_after_an_inner_limit(run):
    def work():
        with time_limit(30):
            with pytest.raises(OutOfTime), time_limit(0.01):
                keep_busy()
            keep_busy(0.03)
            return "done"

    assert run(work) == "done"


def test_compiled_code_that_never_returns_is_stopped():
    with pytest.raises(OutOfTime), time_limit(0.05):
        process.stoppable(lambda: [sum(range(10**12))])


def test_stoppable_work_gives_its_results_or_its_error():
    with time_limit(600):
        assert process.stoppable(lambda: [("a", 1)]) == [("a", 1)]
        with pytest.raises(ZeroDivisionError):
            process.stoppable(lambda: [1 / 0])


def echo(value):
    yield value


def test_a_deadline_before_a_request_is_sent_is_not_reported_as_a_broken_pipe():
    with pytest.raises(OutOfTime), time_limit(0.05), process.Worker(echo) as worker:
        worker.ask("sent")
        worker._pipes[0].write(b"not flushed")
        keep_busy()
