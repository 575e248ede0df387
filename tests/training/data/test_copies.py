import numpy as np
import pandas as pd

from aezoo.training.data.copies import find_copies

generator = np.random.default_rng(0)


def test_copies_are_found_past_a_row_counter():
    frame = pd.DataFrame(generator.normal(size=(40, 5))).add_prefix("m").assign(kind="a")
    doubled = pd.concat([frame, frame]).assign(row=range(80))
    assert find_copies(frame) is None
    assert find_copies(doubled).tolist() == [*range(40)] * 2


def test_coarse_rows_that_coincide_by_chance_are_not_copies():
    assert find_copies(generator.integers(0, 3, (2000, 6))) is None
