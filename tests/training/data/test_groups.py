import numpy as np
import pandas as pd
import pytest

from aezoo.training.data import Data, find_groups

SUBJECT, REPEAT = np.divmod(np.arange(60), 3)
Y = SUBJECT % 2
PREFIXED = [f"m{subject}_{repeat}" for subject, repeat in zip(SUBJECT, REPEAT, strict=True)]


@pytest.mark.parametrize(
    "columns",
    [
        {"MouseID": PREFIXED},
        {"tube": PREFIXED},
        {"patient": SUBJECT * 7},
        {"who": [f"P{subject:03}" for subject in SUBJECT]},
        {"subject": SUBJECT, "sample_id": PREFIXED, "id": np.arange(60)},
    ],
)
def test_a_repeated_identifier_or_prefix_is_the_group(columns):
    groups, column, note = find_groups(pd.DataFrame(columns), Y)
    assert (groups.tolist(), column) == (SUBJECT.tolist(), next(iter(columns)))
    assert "20 groups" in note


@pytest.mark.parametrize(
    "columns",
    [
        {"id": np.arange(60)},
        {"id": [f"row_{row}" for row in range(60)]},
        {"id": [f"class{label}_{row}" for row, label in enumerate(Y)]},
        {"age": SUBJECT},
        {"town": [f"t{row % 15}" for row in range(60)]},
        {"day": [f"20{10 + row // 3}-01-0{row % 3 + 1}" for row in range(60)]},
    ],
)
def test_no_false_alarm(columns):
    assert find_groups(pd.DataFrame(columns), Y) == (None, None, None)


@pytest.mark.parametrize(
    "columns",
    [
        {"site_id": SUBJECT % 5},
        {"patient": SUBJECT, "doctor_id": np.arange(60) % 12},
        {"id": [f"b{subject}-{row}" for row, subject in enumerate(SUBJECT)]},
    ],
)
def test_doubt_stops_and_either_option_settles_it(columns):
    frame, name = pd.DataFrame(columns), next(iter(columns))
    with pytest.raises(ValueError, match=r"--group.*--no-group"):
        find_groups(frame, Y)
    assert find_groups(frame, Y, no_group=True)[0] is None
    assert find_groups(frame, Y, group=name.upper())[1] == name


def test_rows_without_an_identifier_stand_alone():
    frame = pd.DataFrame({"who": ["a", "", "a", "?"]})
    assert find_groups(frame, group="who")[0].tolist() == [0, 1, 0, 2]


def test_arrays_are_grouped_as_given_or_by_file_name():
    x, names = np.zeros((60, 2, 2)), np.array([f"class/{name}.png" for name in PREFIXED])
    for data in (Data(x, Y, groups=SUBJECT + 5), Data(x, Y, ids=names)):
        assert find_groups(data)[0].tolist() == SUBJECT.tolist()


def test_file_names_that_repeat_in_every_class_are_no_subjects():
    names = np.array([f"c{label}/img_{row // 2}.png" for row, label in enumerate([0, 1] * 30)])
    assert find_groups(Data(np.zeros((60, 2, 2)), np.array([0, 1] * 30), ids=names))[0] is None
