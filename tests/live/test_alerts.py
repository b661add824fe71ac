from hypothesis import given
from hypothesis import strategies as st

from painmon.snapshot.alerts import AlertBoard, AlertKind


def test_a_pain_alert_outlasts_its_response_until_it_is_acknowledged():
    changes = []
    board = AlertBoard(changes.append)
    board.set(AlertKind.PAIN, True, 10)
    board.set(AlertKind.PAIN, False, 15)
    assert [(alert.since_s, alert.active) for alert in board.showing] == [(10, False)]
    board.acknowledge(40)
    assert board.showing == ()
    steps = [(change.time_s, change.action) for change in changes]
    assert steps == [(10, "raised"), (40, "acknowledged"), (40, "cleared")]


def test_acknowledging_one_response_does_not_silence_the_next():
    board = AlertBoard(lambda _: None)
    board.set(AlertKind.PAIN, True, 10)
    board.acknowledge(11)
    board.set(AlertKind.PAIN, True, 12)
    assert not board.showing[0].audible
    board.set(AlertKind.PAIN, False, 13)
    board.set(AlertKind.PAIN, True, 14)
    assert board.showing[0].audible


def test_nothing_latches_where_nobody_can_acknowledge_it():
    board = AlertBoard(lambda _: None, latch=False)
    board.set(AlertKind.PAIN, True, 10)
    board.set(AlertKind.PAIN, False, 11)
    assert board.showing == ()


@given(st.lists(st.none() | st.tuples(st.sampled_from(list(AlertKind)[:3]), st.booleans())))
def test_the_record_is_enough_to_show_the_same_alerts_again(steps):
    again = AlertBoard(lambda _: None)
    board = AlertBoard(lambda change: again.restore([change]))
    for time_s, step in enumerate(steps):
        if step:
            board.set(*step, time_s)
        else:
            board.acknowledge(time_s)
        shown = [[(a.kind, a.since_s, a.acknowledged) for a in b.showing] for b in (board, again)]
        assert shown[0] == shown[1]
