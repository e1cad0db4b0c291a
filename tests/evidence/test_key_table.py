import tracemalloc
from unittest.mock import patch

from hypothesis import given
from hypothesis import strategies as st

from darebench_core.evidence import key_table
from darebench_core.evidence.key_table import KeyTable

KEYS = st.text("ab/\0é订\udcff\U0001f600", max_size=3)
ROWS = st.lists(st.tuples(KEYS, KEYS), max_size=12)


@given(ROWS, ROWS, ROWS, KEYS, st.integers(1, 12))
def test_it_answers_as_a_dict_does_wherever_its_rows_lie(first, second, others, asked, rows_in_memory):
    with patch.multiple(key_table, ROWS_IN_MEMORY=rows_in_memory, _PAGE=2):
        table, other = KeyTable(first), KeyTable(others)
        assert list(table.under()) == sorted(dict(first))
        table.update(second)
        expected = dict(first + second)
        assert {key: table.get(key) for key in expected} == expected
        assert (table.get(asked), asked in table) == (expected.get(asked), asked in expected)
        assert list(table.under(asked[:1])) == sorted(key for key in expected if key.startswith(asked[:1]))
        assert list(table.rows("")) == sorted(expected.items())
        assert list(table.without(other)) == sorted(expected.keys() - dict(others).keys())


def test_its_memory_does_not_follow_its_rows():
    def peak(rows):
        tracemalloc.start()
        try:
            table = KeyTable((f"runs/{number:020}", f"{number:064}") for number in range(rows))
            assert sum(1 for _ in table.under()) == rows
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(60_000) < 1.1 * peak(15_000)
