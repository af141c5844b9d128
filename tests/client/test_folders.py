"""The order in which a folder's files are sent."""

from shark_client.folders import files_in


def test_numbers_in_names_sort_by_value_and_ties_by_their_text(tmp_path):
    names = ["1.5.csv", "1.10.csv", "Z.csv", "hour-01.csv", "hour-1.csv", "hour-2.csv", "hour-10.csv"]
    for name in reversed(names):
        (tmp_path / name).touch()
    assert [file.name for file in files_in([tmp_path]).files] == names
