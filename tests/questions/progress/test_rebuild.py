from datetime import timedelta

import pytest

from questions.progress import rebuild
from questions.progress.events import utc_now
from questions.progress.history import replay
from questions.progress.learner import local_learner
from tests.questions.study.students import answer


@pytest.mark.parametrize(("enough", "left"), [(300, 0), (301, 300)])
def test_a_child_fills_the_cache_of_a_long_log_only(enough, left, monkeypatch):
    monkeypatch.setattr(rebuild, "WORTH_A_CHILD", enough)
    start = utc_now() - timedelta(days=100)
    events = [answer("attn.scale", start + timedelta(hours=7 * n), n % 5 > 0) for n in range(300)]
    learner = local_learner()
    learner.record(*events)
    if thread := rebuild.start.__wrapped__():
        thread.join()
    assert learner.behind() == left
    assert learner.histories() == {"attn.scale": replay(events)}
    learner.store.close()
