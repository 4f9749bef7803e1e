"""Splits, classes, tables of labels and masks, alike in folders, archives and Parquet files."""

import contextlib
import io
import json
import os
import shutil
import zlib
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from test_user_images import pack

import lalpha_keras as lk
from lalpha_keras.datasets import duplicates
from lalpha_keras.datasets.layouts.layout import Layout
from lalpha_keras.datasets.options import Options


def pixels(name):
    return np.random.default_rng(zlib.crc32(os.fsencode(name))).integers(
        256, size=(8, 8), dtype="u1"
    )


def png(name, **options):
    Image.fromarray(pixels(name)).save(file := io.BytesIO(), "PNG", **options)
    return file.getvalue()


class Tree:
    """Files in a folder, a zip and a tar. Each image's pixels follow from its name."""

    def __init__(self, root, images, others):
        self.folder, self.names = root / "data", images.split()
        for name, content in ({name: png(name) for name in self.names} | others).items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            data = content.encode() if isinstance(content, str) else content
            (self.folder / name).write_bytes(data)
        self.sources = [self.folder, *(pack(self.folder, root / x) for x in ("x.zip", "x.tar"))]

    def read(self, **options):
        """Return the names of the images in order, each with its class, as all three agree."""
        names, results = {pixels(name).tobytes(): name for name in self.names}, []
        for source in self.sources:
            data = lk.datasets.load(source, **options)
            found = [names[image.tobytes()] for image in data.images]
            if data.labels is not None:
                found = [f"{x}={data.classes[y]}" for x, y in zip(found, data.labels, strict=True)]
            results.append(" ".join(found))
        assert results[1:] == results[:-1]
        return results[0]

    def refuses(self, message, **options):
        for source in self.sources:
            with pytest.raises(lk.InputError, match=message):
                lk.datasets.load(source, **options)


@pytest.fixture
def tree(tmp_path):
    return lambda images, others=None: Tree(tmp_path, images, others or {})


@pytest.mark.parametrize(
    ("train", "test"),
    [
        ("seg_train/seg_train/{}", "seg_test/seg_test/{}"),
        ("Training/{}", "Testing/{}"),
        ("train2017/{}", "test2015/{}"),
        ("{}/train", "{}/test"),
        ("train_{}", "test_{}"),
        ("train_images/{}", "test_public/{}"),
    ],
)
def test_splits_are_no_classes(tree, train, test):
    def listed(*folders):
        names = sorted((f"{x.format(y)}/1.png", y) for x in folders for y in ("sea", "street"))
        return " ".join(f"{name}={label}" for name, label in names)

    data = tree(" ".join(x.partition("=")[0] for x in listed(train, test).split()))
    assert data.read() == data.read(split="train") == listed(train)
    assert data.read(split="test") == listed(test)
    assert data.read(split="all") == listed(train, test)
    data.refuses("no split named val. Its splits are", split="val")


@pytest.mark.parametrize(
    ("images", "expected"),
    [
        ("car/1.png train/1.png", "car/1.png=car train/1.png=train"),
        (
            "test_tube/1.png train/1.png z/1.png",
            "test_tube/1.png=test_tube train/1.png=train z/1.png=z",
        ),
        ("trainA/1.png trainB/1.png testA/1.png", "trainA/1.png=A trainB/1.png=B"),
        ("seg_pred/1.png seg_train/a/1.png seg_test/a/1.png", "seg_train/a/1.png"),
        ("a/train/1.png a/val/1.png b/train/1.png", "a/train/1.png=a b/train/1.png=b"),
        (
            "with_mask/1.png without_mask/1.png",
            "with_mask/1.png=with_mask without_mask/1.png=without_mask",
        ),
        ("mask/1.png no_mask/1.png", "mask/1.png=mask no_mask/1.png=no_mask"),
        ("a/1.png b/1.png mask/1.png", "a/1.png=a b/1.png=b mask/1.png=mask"),
        ("train/train/1.png train/val/1.png test/1.png", "train/train/1.png"),
        ("hat/a.png mask/b.png", "hat/a.png=hat mask/b.png=mask"),
        ("label_0/1.png label_1/1.png", "label_0/1.png=label_0 label_1/1.png=label_1"),
        ("a.png a_mask.png a_mask_1.png b_mask.png", "a.png b_mask.png"),
        (
            "a/images/1.png a/masks/1.png b/images/1.png b/masks/1.png",
            "a/images/1.png=a b/images/1.png=b",
        ),
        ("00000/00999.png 01000/01000.png", "00000/00999.png 01000/01000.png"),
        ("00000/1.png 00001/1.png", "00000/1.png=00000 00001/1.png=00001"),
        ("a/IM01 b/1.2.840", "a/IM01=a b/1.2.840=b"),
    ],
)
def test_what_names_mean(tree, images, expected):
    assert tree(images).read() == expected


def test_images_in_no_split(tree, capsys):
    training = " ".join(f"train/{number}.png" for number in range(4))
    assert tree(f"cover.png test/1.png {training}").read() == training
    assert capsys.readouterr().err.count("Left out 1 image in no split: ") == 3
    data = tree("car/1.png cover.png test/1.png " + training)
    data.refuses("`split='train'` .* `split='all'`")
    assert data.read(split="train") == training
    assert data.read(split="all") == " ".join(data.names)


@pytest.mark.parametrize(
    ("image", "mask"),
    [
        ("images/1.png", "masks/1.png"),
        ("photos/1.png", "labels/1.png"),
        ("raw/img_1.png", "gt/mask_1.png"),
        ("images/training/a.png", "annotations/training/b.png"),
        ("scans/1.png", "GroundTruth/1_segmentation.png"),
    ],
)
def test_masks_are_refused_with_the_folder_to_pass(tree, image, mask):
    data = tree(f"{image} {mask}")
    data.refuses(f"holds masks in .*[Pp]ass .*{image.rpartition('/')[0]}.*`labels='folders'`")
    assert len(data.read(labels="folders").split()) == 2


FOUR = "img/01.png img/02.png img/03.png img/04.png"
LABELLED = "img/01.png=cat img/02.png=dog img/03.png=cat img/04.png=dog"
CLASSES = list(enumerate(["cat", "dog"] * 2, start=1))


def table(header, row):
    rows = (row.format(n=n, c=c, i=int(c == "dog"), j=int(c == "cat")) for n, c in CLASSES[::-1])
    return header + "\n".join(rows)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("img/metadata.csv", table("file_name,label\n", "0{n}.png,{c}")),
        ("train.csv", table("id,breed\n", "0{n},{c}")),
        ("x.csv", table("\ufeffMy pets\n\nImage;Weight;Class\r\n", "{n};{n},5; {c}\r")),
        ("x.tsv", table("label\tpath\n", "{c}\t.\\img\\0{n}.PNG")),
        ("x.csv", table(",path,class_id,class\n", "{n},/home/me/pets/0{n}.jpg,{i},{c}")),
        ("x.csv", table("image,cat,dog\n", "./img/0{n}.png,{j}.0,{i}.0")),
        ("x.csv", table("image,caption,kind,width\n", "0{n}.png,a pet,{c},{i}")),
        ("x.csv", table("id,label\n", "{n}.0,{c}").replace("3.0,cat", "3.0,cat\n3,Cat")),
        ("x.csv", table("file,label\n", "0{n}.png,{c}\0")),
        ("meta/x.txt", table("", "0{n}.png {c}")),
        ("metadata.jsonl", table("", '{{"file_name": "img/0{n}.png", "label": "{c}", "b": []}}')),
        ("x.json", json.dumps({f"0{n}.png": label for n, label in CLASSES})),
    ],
)
def test_a_table_gives_the_labels(tree, name, text):
    data = tree(FOUR, {name: text, "classes.csv": "id,name\n1,cat\n9,dog", "metadata.json": "{"})
    assert data.read() == LABELLED
    assert data.read(labels="none") == FOUR


@pytest.mark.parametrize(
    "text",
    [
        table("file_name,text\n", "0{n}.png,a {c}"),
        table("file_name,about\n", "0{n}.png,a photo of a {c} on a sofa"),
        table("file_name,label\n", "0{n}.png,0.{n}"),
        table("file_name,class\n", "0{n}.png,{c}\n0{n}.png,ball"),
        table("step,phase_of_moon\n", "{n},{c}"),
    ],
)
def test_captions_measurements_and_boxes_are_no_classes(tree, text):
    assert tree(FOUR, {"x.csv": text}).read() == FOUR


def test_a_doubt_about_labels_is_refused_by_its_flag(tree):
    data = tree(
        FOUR,
        {
            "x.csv": table("file,kind,age\n", "0{n}.png,{c},{n}")
            .replace(",4", ",1")
            .replace(",3", ",2")
        },
    )
    data.refuses("`labels='kind'`, `labels='age'`")
    assert data.read(labels="kind") == data.read(labels="x.csv:Kind") == LABELLED
    data.refuses("Expected none, folders, .*x.csv, age, kind", labels="colour")
    data.refuses("no classes. Its images are all in one folder", labels="folders")
    data = tree(
        FOUR,
        {x: table("file,label\n", f"0{{n}}.png,{{{x[0]}}}") for x in ("c.csv", "i.csv")}
        | {"x.csv": ""},
    )
    data.refuses("two classes, in .*c.csv, .*i.csv. .*`labels=")
    assert data.read(labels="c.csv") == LABELLED
    damaged = tree(FOUR, {"metadata.jsonl": "{}\n\n{"})
    damaged.refuses("metadata.jsonl is damaged.*line 3 .*`labels='none'`")


def test_images_without_rows_and_rows_without_images(tree, capsys):
    data = tree(
        "a.png b.png c.png d.png", {"x.csv": "file,label\na.png,1\nb.png,2.0\nc.png,\nz.png,1"}
    )
    data.refuses("2 images without a class .*c.png, .*d.png. Pass `labels=.*`labels='none'`")
    assert data.read(labels="label") == "a.png=1 b.png=2"
    assert capsys.readouterr().err.count("x.csv: z.png") == 3


def test_tables_and_folders_of_classes(tree):
    images, folders = "a/1.png a/2.png b/1.png b/2.png", "a/1.png=a a/2.png=a b/1.png=b b/2.png=b"
    assert tree(images, {"x.txt": "a/1.png 0\nb/1.png 1"}).read() == folders
    rows = "a/1.png,x\na/2.png,y\nb/1.png,x\nb/2.png,y"
    data = tree(images, {"x.txt": "file,label\n" + rows})
    assert data.read() == "a/1.png=x a/2.png=y b/1.png=x b/2.png=y"
    assert data.read(labels="folders") == folders
    data = tree(images, {"x.txt": "file,camera\n" + rows})
    assert data.read() == folders
    assert data.read(labels="camera") == "a/1.png=x a/2.png=y b/1.png=x b/2.png=y"
    assert tree(images, {"x.txt": "file,label\na/1.png,blurred"}).read() == folders


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [("part_1", "part_2", "x y x y"), ("0", "1", "0 0 1 1"), ("class1", "class2", "class1 " * 2)],
)
def test_a_column_beats_only_folders_that_store_files(tree, first, second, expected):
    names = [f"{folder}/{folder}_{x}.png" for folder in (first, second) for x in "xy"]
    rows = "file,dx\n" + "\n".join(f"{name},{name[-5]}" for name in names)
    found = tree(" ".join(names), {"x.csv": rows}).read().split()
    assert " ".join(x.partition("=")[2] for x in found).startswith(expected)


@pytest.mark.parametrize(
    "text",
    [
        "id,city,sex\n" + "".join(f"{n},{'ab'[n % 2]},{'cd'[n % 3 > 0]}\n" for n in range(30)),
        table("file,bald,male,young\n", "0{n}.png,{i},{i},-1"),
        table("file,pred,correct\n", "0{n}.png,{c},{i}"),
        "file,reason\n01.png,dark\n01.png,dark\n02.png,blurred\n02.png,blurred",
    ],
)
def test_stray_tables_change_nothing(tree, text):
    assert tree(FOUR, {"x.csv": text}).read() == FOUR


def test_a_long_table_of_other_things_is_not_read_to_its_end():
    rows = iter([["id", "city"], *([str(n), "ab"[n % 2]] for n in range(5000))])
    found = Layout.find(Path("x"), ["1.png", "2.png"], [("x.csv", rows)], Options())
    assert not found.tables and len(list(rows)) > 4000


def test_a_parquet_file_of_labels_and_one_of_bare_bytes(tree, tmp_path):
    labels = {"file": [f"0{n}.png" for n, _ in CLASSES], "label": [x for _, x in CLASSES]}
    pq.write_table(pa.table(labels), file := io.BytesIO())
    assert tree(FOUR, {"x.parquet": file.getvalue()}).read() == LABELLED
    pq.write_table(pa.table({"image": [png("a"), png("b")]}), path := tmp_path / "x.parquet")
    assert np.array_equal(lk.datasets.load(path).images[..., 0], [pixels("a"), pixels("b")])


@pytest.mark.parametrize(
    "tables",
    [
        {"x.csv": "file,set,label\n1.png,train,a\n2.png,train,b\n3.png,test,b"},
        {"train.csv": "id,label\n1,a\n2,b", "test.csv": "id,label\n3,b"},
        {
            "x.csv": "file,label\n1.png,a\n2.png,b\n3.png,b",
            "train.txt": "1.png\n2.png",
            "test.txt": "3.png",
        },
    ],
)
def test_tables_state_splits(tree, tables):
    data = tree("1.png 2.png 3.png", tables)
    assert data.read() == "1.png=a 2.png=b" and data.read(split="test") == "3.png=b"
    assert data.read(labels="none") == "1.png 2.png"


def test_a_competitions_layout(tree):
    tables = {"train.csv": "id,label\n1,a\n2,b", "sample_submission.csv": "id,label\n1,a\n2,a\n3,a"}
    data = tree("train/1.png train/2.png test/1.png test/2.png test/3.png", tables)
    assert data.read() == "train/1.png=a train/2.png=b"
    assert data.read(split="test") == "test/1.png test/2.png test/3.png"


def test_a_changed_table_is_read_again_inside_or_outside(tree):
    folder = tree("img/1.png img/2.png").folder
    for classes in ("a", "b"), ("c", "d"):
        (folder / "x.csv").write_text("file,label\n1.png,{}\n2.png,{}".format(*classes))
        assert lk.datasets.load(folder).classes == classes
        assert lk.datasets.load(folder / "img", labels=str(folder / "x.csv")).classes == classes


def test_stylegans_layout(tree):
    names = [f"{number // 2:05}/img{number:08}.png" for number in range(5)]
    labels = [[name, number % 2] for number, name in enumerate(names)]
    data = tree(" ".join(names), {"dataset.json": json.dumps({"labels": labels})})
    assert data.read() == " ".join(f"{name}={label}" for name, label in labels)
    for none in None, [[name, [0.5, 1]] for name in names]:
        data = tree(" ".join(names), {"dataset.json": json.dumps({"labels": none})})
        assert data.read() == " ".join(names)


@pytest.mark.parametrize("marks", [["config.flags", "summary.json"], ["config.flags"], [".report"]])
def test_what_runs_wrote_is_no_data(tree, marks):
    run = dict.fromkeys(marks, "") | {"curves.png": png("x"), "samples/1.png": png("y")}
    run["x.csv"] = "file,label\na/1.png,x\nb/1.png,x"
    data = tree("a/1.png b/1.png", {f"runs/one/{name}": x for name, x in run.items()})
    assert data.read() == "a/1.png=a b/1.png=b"
    with pytest.raises(lk.InputError, match="which a run or a report wrote"):
        lk.datasets.load(data.folder / "runs")


def test_names_in_latin_1(tmp_path, capsys):
    folder = tmp_path / os.fsdecode("données".encode("latin-1"))
    for name in "café", "thé":
        (folder / os.fsdecode(name.encode("latin-1"))).mkdir(parents=True)
        (folder / os.fsdecode(f"{name}/é.png".encode("latin-1"))).write_bytes(png(name))
    for source in folder, folder, pack(folder, tmp_path / "x.tar.zst"):
        assert lk.datasets.load(source).classes == ("café", "thé")
    assert "données: 2 images" in capsys.readouterr().err


def test_duplicates_are_told_and_held_out_images_are_unseen(tree, capsys):
    training = "train/a/1.png train/a/2.png train/b/1.png train/b/2.png"
    copies = {f"train/all/{number}.png": png(x) for number, x in enumerate(training.split())}
    copies |= {"test/a/2.png": png("test/a/1.png"), "test/a/3.png": png("train/a/1.png")}
    copies["test/c/1.png"] = png("train/b/1.png", compress_level=0)
    data = tree(f"{training} test/a/1.png test/b/1.png", copies)
    assert len(data.read().split()) == 8
    told = capsys.readouterr().err
    for phrase in "4 of the 8 images differ", "class all repeats a, b.", "1 held-out file is a":
        assert told.count(phrase) == 3
    assert data.read(split="test") == "test/a/1.png=a test/b/1.png=b"
    assert (
        "left out 2 that the training split holds too, and 1 duplicate" in capsys.readouterr().err
    )
    assert lk.datasets.load(data.folder, split="test").classes == ("a", "b")


@given(
    st.lists(st.lists(st.sampled_from([0, 128, 255]), min_size=6, max_size=6), min_size=1),
    st.sampled_from(["u1", "f4"]),
)
def test_hashes_are_equal_just_where_examples_are(rows, dtype):
    hashes = duplicates.hashes(np.array(rows, dtype)).tolist()
    pairs = set(zip(map(tuple, rows), hashes, strict=True))
    assert len(pairs) == len(set(hashes)) == len(set(map(tuple, rows)))


def test_an_array_tells_its_duplicates(capsys):
    assert len(lk.datasets.load(np.array([[1.5, 2], [3, 4], [1.5, 2]])).images) == 3
    assert "2 of the 3 points differ" in capsys.readouterr().err


def shard(path, names, labels):
    features = {
        "image": {"_type": "Image"},
        "label": {"_type": "ClassLabel", "names": ["cat", "dog"]},
    }
    images = [{"bytes": name and png(name), "path": "x.png"} for name in names]
    metadata = {"huggingface": json.dumps({"info": {"features": features}})}
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table({"image": images, "label": labels}, metadata=metadata), path)
    return path


def test_hugging_faces_parquet(tmp_path):
    first = shard(tmp_path / "data/train-00000-of-00002.parquet", "ab", [1, 0])
    shard(tmp_path / "data/train-00001-of-00002.parquet", "c", [1])
    test = shard(tmp_path / "data/test-00000-of-00001.parquet", "da", [-1, -1])
    (tmp_path / "banner.png").write_bytes(png("banner"))
    for source, split, names, labels in [
        (tmp_path, None, "abc", [1, 0, 1]),
        (tmp_path, "test", "d", None),
        (first, "train", "ab", [1, 0]),
        (test, None, "da", None),
        (test, "test", "da", None),
    ]:
        data = lk.datasets.load(source, split=split)
        assert np.array_equal(data.images[..., 0], list(map(pixels, names)))
        assert data.classes == (("cat", "dog") if labels else ())
        assert (data.labels is None and not labels) or data.labels.tolist() == labels
    with pytest.raises(lk.InputError, match="only the path of one"):
        lk.datasets.load(shard(tmp_path / "paths.parquet", ["a", None], [0, 1]))
    shutil.copy(first, tmp_path / "other.parquet")
    with pytest.raises(lk.InputError, match="several sets of Parquet files"):
        lk.datasets.load(tmp_path)
    first.write_bytes(first.read_bytes()[:-20])
    with pytest.raises(lk.InputError, match="is damaged"):
        lk.datasets.load(tmp_path / "data")


@pytest.mark.parametrize(
    "option",
    [
        {"split": "test"},
        {"labels": "x"},
        {"array": "x"},
        {"columns": "x"},
        {"header": True},
        {"split": 1},
    ],
)
def test_flags_that_cannot_apply_are_refused(tree, option):
    tree("a/1.png b/1.png").refuses(*option, **option)
    with pytest.raises(lk.InputError, match=next(iter(option))):
        lk.datasets.load("ring", **option)


def test_an_arrays_held_out_images_are_unseen_too(tmp_path):
    train, test = (np.array(list(map(pixels, names))) for names in ("ab", "cacd"))
    np.savez(tmp_path / "x.npz", x_train=train, x_test=test, y_test=[5, 6, 5, 7])
    np.savez(tmp_path / "y.npz", x_test=test, y_test=[5, 6, 5, 7])
    for name, kept, classes in ("x.npz", [0, 3], "57"), ("y.npz", [0, 1, 3], "567"):
        data = lk.datasets.load(tmp_path / name, split="test", labels="y_test")
        assert np.array_equal(data.images[..., 0], test[kept]) and data.classes == tuple(classes)


CELLS = [
    "1.png",
    "2",
    "b/2.png",
    "9.png",
    "id",
    "label",
    "split",
    "train",
    "test",
    "0",
    "1",
    "x",
    "",
]


@given(
    st.lists(st.lists(st.sampled_from(CELLS), min_size=1, max_size=4), max_size=6),
    st.sampled_from([None, "label", "t.csv", "2", "folders"]),
)
def test_any_table_is_understood_or_refused(rows, labels):
    names = ["a/1.png", "b/2.png", "b/3.png"]
    with contextlib.suppress(lk.InputError):
        found = Layout.find(Path("x"), names, [("t.csv", iter(rows))], Options(labels=labels))
        classes, _ = found.classes(found.chosen)
        assert found.chosen and set(classes or ()) <= {*CELLS, "a", "b", "3", "4"} - {""}


def test_a_run_finds_its_table_from_any_folder(tree, monkeypatch):
    folder = tree("img/1.png", {"x.csv": ""}).folder
    monkeypatch.chdir(folder)
    for source, expected in ("img", str(folder / "x.csv")), (".", "x.csv"):
        settings = lk.runs.Settings(dataset=source, labels="x.csv")
        assert settings.with_absolute_paths().labels == expected
