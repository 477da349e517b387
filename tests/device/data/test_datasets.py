from zipfile import ZipFile

import click
import pytest
from click.testing import CliRunner

from catchsort.core.errors import CatchsortError, DataError
from catchsort.data.datasets import read_datasets, task_classes, write_dataset
from catchsort.data.options import map_option


def folder(root, *files, table=None):
    for file in files:
        (root / file).parent.mkdir(parents=True, exist_ok=True)
        (root / file).touch()
    if table:
        (root / "labels.csv").write_text(table, encoding="utf-8")
    return root


def labels(samples):
    return {sample.path.stem: dict(sample.labels) for sample in samples}


def test_class_folders_nest_in_any_order(tmp_path):
    folder(tmp_path, "Sick/male/a.jpg", "F/healthy/b.JPG", "Train/sick/c.png", "male/unknown/d.jpg", "e.jpg")
    assert labels(read_datasets([tmp_path])) == {
        "a": {"health": 1, "sex": 0},
        "b": {"health": 0, "sex": 1},
        "c": {"health": 1},
        "d": {"sex": 0},
        "e": {},
    }


def test_class_folders_may_be_named_one_by_one(tmp_path):
    folder(tmp_path, "sick/a.jpg", "healthy/b.jpg")
    samples = read_datasets([tmp_path / "sick", tmp_path / "healthy"])
    assert labels(samples) == {"a": {"health": 1}, "b": {"health": 0}}


def test_other_class_names_need_a_map(tmp_path):
    folder(tmp_path, "Test/Red disease/a.jpg", "Train/Red disease/b.jpg", "Train/Fine/c.jpg")
    with pytest.raises(DataError, match=r"'Red disease', 'Fine'.*--map"):
        read_datasets([tmp_path])
    samples = read_datasets([tmp_path], {"*disease": "sick", "fine": "Healthy"})
    assert labels(samples) == {"a": {"health": 1}, "b": {"health": 1}, "c": {"health": 0}}
    lenient = read_datasets([tmp_path], strict=False)
    assert [sample.columns["class"] for sample in lenient] == ["Red disease", "Fine", "Red disease"]


def test_folders_below_the_classes_are_animals(tmp_path):
    files = ["male/1/top/a.jpg", "male/1/under/b.jpg", "male/2/c.jpg", "female/1/d.jpg", "female/2/e.jpg"]
    folder(tmp_path, *files, "sick/images/f.jpg", "sick/images/g.jpg")
    animals = {sample.path.stem: sample.animal for sample in read_datasets([tmp_path])}
    assert animals["a"] == animals["b"]
    assert len(set(animals.values())) == 6


def test_label_table_as_typed(tmp_path):
    table = "Haul 7\n\nFile name;Gender;Animal ID;View\n"
    table += "sick\\a.jpg;M;x1;Top\nB.jpg;female ;X1;top.\n;;;\nc;NA;;\n"
    folder(tmp_path, "sick/a.jpg", "healthy/b.JPG", "healthy/c.png", table=table)
    a, b, c = samples = read_datasets([tmp_path])
    assert labels(samples) == {"a": {"health": 1, "sex": 0}, "b": {"health": 0, "sex": 1}, "c": {"health": 0}}
    assert a.animal == b.animal != c.animal
    assert a.columns == b.columns == {"view": "top"}
    assert read_datasets([tmp_path / "labels.csv", tmp_path]) == samples


def test_ids_differ_between_sets_and_survive_writing(tmp_path):
    table = "file,animal,health,lot\na.jpg,1,sick,=tank\nb.jpg,,,\n"
    sets = [folder(tmp_path / year / "photos", "a.jpg", "b.jpg", table=table) for year in ("2025", "2026")]
    samples = read_datasets(sets)
    assert len({sample.animal for sample in samples}) == 4
    write_dataset(samples, tmp_path / "held-back.csv")
    assert read_datasets([tmp_path / "held-back.csv"]) == samples


@pytest.mark.parametrize(
    ("files", "table", "message"),
    [
        (["notes.txt"], None, "holds no photos"),
        (["sick/a.jpg", "moulting/b.jpg"], None, "'moulting'"),
        (["male/sick/a.jpg", "male/moulting/b.jpg"], None, "'moulting'"),
        (["sick/healthy/a.jpg"], None, "both healthy and sick"),
        (["a.jpg"], "file,health\na.jpg,poorly\n", "line 2: column 'health' holds 'poorly'"),
        (["a.jpg"], "file,health\na.jpg,male\n", "holds 'male'"),
        (["a.jpg"], "file,health\na.jpg,sick\na.jpg,healthy\n", "both healthy and sick"),
        (["a.jpg"], "file,health\n,sick\n", "a label without a file"),
        (["a.jpg"], "length,sex\n3,M\n", "no `file` column"),
        (["x/a.jpg", "y/a.jpg"], "file,health\na.jpg,sick\n", "could be"),
        (["a.jpg", "labels.xlsx"], "file\na.jpg\n", "name the one"),
    ],
)
def test_what_cannot_be_used_is_named(tmp_path, files, table, message):
    with pytest.raises(DataError, match=message):
        read_datasets([folder(tmp_path, *files, table=table)])


def test_map_option(tmp_path):
    command = click.command()(map_option(lambda classes: print(classes)))
    assert CliRunner().invoke(command, ["--map", "a=b=sick"]).output == "{'a=b': 'sick'}\n"
    assert "NAME=CLASS" in CliRunner().invoke(command, ["--map", "sick"]).output
    with pytest.raises(CatchsortError, match="map onto healthy"):
        read_datasets([tmp_path], {"a": "ill"})


def test_shared_sets(shared_data):
    samples = read_datasets([shared_data / "shrimp", shared_data / "crabs"])
    assert (len(samples), len({sample.animal for sample in samples})) == (812 + 425, 257 + 18)


@pytest.mark.parametrize("wrapper", ["", "haul/"])
def test_a_zip_is_unpacked_beside_itself(tmp_path, wrapper):
    archive = folder(tmp_path, "downloads/set.zip") / "downloads" / "set.zip"
    for health, label in [("sick", 1), ("healthy", 0), ("healthy", 0)]:
        with ZipFile(archive, "w") as packed:
            packed.writestr(f"{wrapper}labels.csv", f"file,health\nphotos/a.jpg,{health}\n")
            packed.writestr(f"{wrapper}photos/a.jpg", "pixels")
            packed.writestr(f"../../{wrapper}outside.txt", "")
        (sample,) = read_datasets([archive])
        assert (sample.labels, sample.path.read_text()) == ({"health": label}, "pixels")
    assert (len(list(tmp_path.iterdir())), len(list(archive.parent.iterdir()))) == (1, 3)
    archive.write_bytes(archive.read_bytes()[:100])
    with pytest.raises(DataError, match="incomplete"):
        read_datasets([archive])


@pytest.mark.parametrize(
    "split", ["test", "Valid", "val2017", "Training Set", "test_data", "fold 3", "images"]
)
def test_split_folders_are_never_classes(tmp_path, split):
    folder(tmp_path / "bare", f"{split}/a.jpg", "train/b.jpg")
    for classes in (None, {"*": "sick"}):
        samples = read_datasets([tmp_path / "bare"], classes)
        assert [(sample.labels, "class" in sample.columns) for sample in samples] == [({}, False)] * 2
    folder(tmp_path / "mixed", f"{split}/a.jpg", "sick/b.jpg")
    assert labels(read_datasets([tmp_path / "mixed"])) == {"a": {}, "b": {"health": 1}}


def classes_of(samples, *tasks):
    return {sample.path.stem: tuple(map(sample.class_of, tasks)) for sample in samples}


def test_a_further_task_from_a_column_as_typed(tmp_path):
    rows = ["Soft-shell", "soft shell", "SOFT_SHELL.", "soft shell", "Hard", "hrd", "n/a", "Unknown"]
    table = "file,Shell State\n" + "".join(f"{at}.jpg,{text}\n" for at, text in enumerate(rows))
    folder(tmp_path, *(f"{at}.jpg" for at in range(8)), table=table)
    samples = read_datasets([tmp_path], {"hrd": "Hard"}, tasks={"shell_state": ()})
    assert [s.class_of("shell_state") for s in samples] == ["soft shell"] * 4 + ["Hard"] * 2 + [None] * 2
    for_a_model = read_datasets([tmp_path], tasks={"shell_state": ["SoftShell", "hard"], "size": ["S", "L"]})
    assert task_classes(for_a_model, "shell_state") == ("SoftShell", "hard", "hrd")
    with pytest.raises(DataError, match="'shell'; the further columns are shell state"):
        read_datasets([tmp_path], tasks={"shell": ()})


def test_further_tasks_from_levels_of_folders(tmp_path):
    files = ["train/sick/Cod/M/1/a.jpg", "train/sick/Cod/M/2/b.jpg", "test/healthy/cod/S/c.jpg"]
    folder(tmp_path, *files, "test/healthy/Hake/L/d.jpg", "test/healthy/Hake/M/e.jpg")
    samples = read_datasets([tmp_path], tasks={"species": (), "size": ()})
    assert classes_of(samples, "health", "sex", "species", "size") == {
        "a": ("sick", None, "Cod", "M"),
        "b": ("sick", None, "Cod", "M"),
        "c": ("healthy", None, "Cod", "S"),
        "d": ("healthy", None, "Hake", "L"),
        "e": ("healthy", None, "Hake", "M"),
    }
    for_a_model = read_datasets([tmp_path], tasks={"size": ["s", "m", "l"]})
    assert task_classes(for_a_model, "size") == ("l", "m", "s")
