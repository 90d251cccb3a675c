from questions.scenarios.trial import Latency, latency_checks


def test_a_miss_that_rounds_to_its_target_says_so():
    near, far = latency_checks(Latency(0.25004, 0.112), Latency(0.25, 0.012))
    assert (near.outcome, far.outcome) == ("✗ 250 ms, rounded: it just misses", "✗ 112 ms")
    assert latency_checks(Latency(0.25, 0.01), Latency(0.25, 0.012))[0].outcome == "✓ 250 ms"
