import pytest

from cerb_otel.library.export.outbox import Batching, Outbox


@pytest.mark.parametrize(
    ("waiting", "flushing", "batches"),
    [(25, False, [10, 10]), (25, True, [10, 10, 5]), (10, False, [10]), (5, False, [5])],
)
def test_what_is_left_over_from_full_batches_waits_except_at_a_flush(waiting, flushing, batches):
    sent, dropped = [], []
    outbox = Outbox(Batching(1, 10, 100), lambda batch, _: sent.append(batch) or 0, dropped.append)
    for number in range(waiting):
        outbox.put(number)

    assert outbox.drain(flushing)
    assert [*map(len, sent)] == batches

    assert outbox.drain(False)
    assert [number for batch in sent for number in batch] == [*range(waiting)]
    assert not dropped
