import numpy as np
import pytest

from svmcore.errors import InputError
from svmcore.features.records import read_rows
from svmcore.features.schema import Column, Schema


@pytest.mark.parametrize("unit", ["h", "ns"])
def test_numpy_s_times_are_dates_and_never_numbers(unit):
    times = np.array([["1970-01-03T12"], ["NaT"]], f"datetime64[{unit}]")
    schema = Schema((Column("born", "date"),))
    for rows in (times, [{"born": time} for time in times[:, 0]]):
        np.testing.assert_array_equal(read_rows(rows, schema, 1).values, [[2.5], [np.nan]])
    with pytest.raises(InputError, match="is not a number"):
        read_rows(times[:1], None, 1)
