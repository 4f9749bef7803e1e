"""Tables of points, and of pixels."""

import csv

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

import lalpha_keras as lk

POINTS = [[0.5, -1.25], [1234.5, 2]]
RANDOM = np.random.default_rng(0).random((20, 3)).round(3)


@pytest.fixture
def load(tmp_path):
    def load(text, **options):
        (tmp_path / "x.csv").write_bytes(text.encode())
        return lk.datasets.load(tmp_path / "x.csv", **options)

    return load


def lines(rows):
    return "".join(",".join(map(str, row)) + "\n" for row in rows)


def names(data):
    return [data.classes[label] for label in data.labels]


@pytest.mark.parametrize(
    "text",
    [
        "0.5,-1.25\n1234.5,2",
        "\ufeffx,y\r\n0.5, -1.25\r\n\r\n1234.5, 2\r\n,\r\n",
        "sep=;\nx;y;\n0,5;-1,25;\n1234,5;2;\n",
        'My points\n\n"x","y"\n"0,5","−1,25"\n"1234,5","2"\n',
        "A title\n0.5\t-1.25\n1234.5\t2\n",
        "# x y\n 5.0e-01  -1.25e+00\n# more\n1.2345e+03 2\n",
        ",0,1\n0,0.5,-1.25\n1,1234.5,2\n",
        "0,1\n0.5,-1.25\n1234.5,2\n",
        '"x" "y"\n"1" 0.5 -1.25\n"2" 1234.5 2\n',
        "#,x,y\n1,0.5,-1.25\n2,1234.5,2\n",
        "Exported,on,day,5\nx,y\n0.5,-1.25\n1234.5,2\n",
        "x|y\r0.5|-1.25\r#9,9\r#7|7\r1234.5|+2\r",
        '"x\n(m)",y\n0.5,-1.25,,\n1234.5,2\n',
        "x,y\nm,kg\n0.5,-1.25\n1234.5,2\n",
        "id,x,y\nb7,0.5,-1.25\na8,1234.5,2\n",
        "id,x,y\n7,0.5,-1.25\n8,1234.5,2\n",
    ],
)
def test_tables_as_people_save_them(tmp_path, text):
    (path := tmp_path / "x.csv").write_bytes(text.encode())
    data = lk.datasets.load(path)
    assert data.images.tolist() == POINTS and data.images.dtype == np.float32
    assert data.fingerprint() == lk.datasets.load(np.array(POINTS)).fingerprint()


def test_a_column_of_labels(tmp_path, capsys):
    (path := tmp_path / "x.csv").write_text("x,Label,y\n0.5,b,-1.25\n1234.5,a,2\n")
    data = lk.datasets.load(path)
    assert (data.images.tolist(), data.labels.tolist(), data.classes) == (
        POINTS,
        [1, 0],
        ("a", "b"),
    )
    assert "2 points in 2 dimensions, 2 classes" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (b"x,y\n", "no row of numbers"),
        (b"1,2\n3\n", "line 2: found 1 value; expected 2"),
        (b"x\n1,5\n2,5\n", "line 2: found 2 values; expected 1"),
        (b"1,NaN\n3,4\n", "line 1, column 2: found 'NaN'"),
        (b"#DIV/0!,2\n3,4\n", "line 1, column 1"),
        (b"NaN,NaN\n3,4\n", "line 1, column 1"),
        (b"x,y\n\n1,2\n3,1e39\n", r"line 4, column 2 \(y\): found '1e39'"),
        (b"x,y,z\n1,,3\n4,5,6\n", "line 2, column 2"),
        (b"x,y\n1,5 kg\n2,5 kg\n", "found '5 kg'"),
        (b"x,day\n1,2024-01-02\n", "found '2024-01-02'.*`columns`"),
        (b"x,label\n1,a\n2,\n", "line 3: found 1 value"),
        (b'x,label\n1,a\n2,"b\n3,a\n', "line 3.*expected a class"),
        (b"1.5,oops\n3,4\n5,6\n", "line 1.*`header=True`.*`header=False`"),
        (b"x,sex,kind\n1,f,cat\n", "sex, kind.*`labels='sex'`"),
        (b"x,name\n1,a\n2,b\n3,c\n4,d\n5,e\n", "text in these columns: name"),
        (b"id,x\n1,2\n2,5\nTotal,7\n", "line 4.*totals"),
        (b"x,y\n1,2\n2,5\n1,1\n3,1\n7,9\n", "line 6.*totals"),
        (b"x,kind\n1,cat\n2,Cat.\n", "'cat' and 'Cat.'.*`labels='kind'`"),
        (b"0.5,(1.5)\n2,3\n4,5\n(6),7\n", "line 1"),
        (b"index,x\n7,1\n3,2\n7,3\n", "index.*`columns='all'`"),
        (b"x,target\n1,151\n2,75\n3,141\n4,206\n5,135\n", "`labels='target'`.*`columns='all'`"),
        (b"time,x\n1700000001,1\n1700000100,2\n", "column time.*float32"),
        (b"1,234;5\n7;8\n", "1,234 on line 1.*thousands"),
        (b"1.234;5\n7,5;8\n", "1.234 on line 1 and 7,5 on line 2"),
        ("1,2\n".encode("utf-16"), "UTF-16"),
    ],
)
def test_unclear_tables_are_refused_with_the_cause(tmp_path, text, cause):
    (path := tmp_path / "x.csv").write_bytes(text)
    with pytest.raises(lk.InputError, match=cause):
        lk.datasets.load(path)


@pytest.mark.parametrize(
    ("first", "rows"),
    [
        ((400, 450, 500), RANDOM),
        ((400.5, 451.25, 499.0), RANDOM),
        ((1, 2, 3), RANDOM * 5),
        ((2019, 2020, 2021), (RANDOM * 5000).astype(int)),
    ],
)
def test_a_row_of_numbers_that_may_be_a_header_is_settled_by_a_flag(load, first, rows):
    text = lines([first, *rows])
    with pytest.raises(lk.InputError, match=r"line 1.*`header=True`.*`header=False`"):
        load(text)
    data = load(text, header=True)
    assert np.array_equal(data.images, np.float32(rows)) and data.columns == tuple(map(str, first))
    assert np.array_equal(load(text, header=False).images, np.float32([first, *rows]))


def test_words_among_a_header_of_numbers_settle_it(load):
    data = load("label,400,450\ncat,0.5,-1.25\ndog,1234.5,2\n")
    assert (data.images.tolist(), data.columns) == (POINTS, ("400", "450"))
    assert load("mass,400,450\n0.5,1.5,2.5\n").images.tolist() == [[0.5, 1.5, 2.5]]
    assert load(",0\n0,0.5\n1,1.5\n").images.tolist() == [[0.5], [1.5]]


@pytest.mark.parametrize("header", ["x,y,target", "label,x,y", "index,x,y", "id,class,y", ",x,y"])
def test_measured_columns_are_kept_whatever_their_names(load, header):
    for _ in "built", "cached":
        data = load(f"{header}\n{lines(RANDOM)}")
        assert np.array_equal(data.images, np.float32(RANDOM)) and data.labels is None
        assert data.columns == tuple(x or "1" for x in header.split(","))


@pytest.mark.parametrize(
    ("text", "classes"),
    [
        ("label,x,y\n#ff0000,0.5,-1.25\n# a remark\nblue,1234.5,2\n", ["#ff0000", "blue"]),
        ("label,x,y\n#2,0.5,-1.25\n#1,1234.5,2\n", ["#2", "#1"]),
        ("label,x,y\nAction|Drama,0.5,-1.25\nComedy,1234.5,2\n", ["Action|Drama", "Comedy"]),
        ("x,y,kind,remark\n-,-,-,-\n0.5,-1.25,a,\n1234.5,2,b,odd\n", ["a", "b"]),
        ("a|b,0.5,-1.25\nc|d,1234.5,2\n", ["a|b", "c|d"]),
        ('x,y,label\n0.5,-1.25,"a;b"\n1234.5,2, "c;d,e"\n', ["a;b", "c;d,e"]),
        ("x,y,species\n0.5,-1.25,setosa\n1234.5,2,virginica\n", ["setosa", "virginica"]),
        ("x;y;class\n0,5;-1,25;10,0\n1234,5;2;2,0\n", ["10", "2"]),
        ("x,y,label\n0.5,-1.25,1\n1234.5,2,other\n", ["1", "other"]),
    ],
)
def test_classes_keep_their_rows_and_names(load, text, classes):
    data = load(text)
    assert (data.images.tolist(), names(data)) == (POINTS, classes)


@pytest.mark.parametrize(
    ("options", "columns", "classes"),
    [
        ({"labels": "Kind"}, "x y target", ["cat", "dog"]),
        ({"labels": "target"}, "x y", ["1", "0"]),
        ({"labels": "none"}, "x y", None),
        ({"labels": "none", "columns": "all"}, "id x y target", None),
        ({"columns": "y, 2"}, "y x", ["1", "0"]),
        ({"columns": "target", "labels": "x"}, "target", ["0.5", "1234.5"]),
    ],
)
def test_flags_choose_the_columns(load, options, columns, classes):
    data = load("id,x,y,target,kind,remark\n1,0.5,-1.25,1,cat\n2,1234.5,2,0,dog,old\n", **options)
    known = {"id": [1, 2], "x": [0.5, 1234.5], "y": [-1.25, 2], "target": [1, 0]}
    assert data.columns == tuple(columns.split())
    assert data.images.T.tolist() == [known[name] for name in data.columns]
    assert names(data) == classes if classes else data.labels is None


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"array": "x"}, "`array` does not apply"),
        ({"split": "test"}, "no splits"),
        ({"header": False}, "has the header 'x, y'"),
        ({"labels": "z"}, "`labels` names 'z'.*are x, y"),
        ({"image_size": 8}, "`image_size` is for images"),
    ],
)
def test_flags_that_cannot_apply_are_refused(load, options, cause):
    with pytest.raises(lk.InputError, match=cause):
        load(f"x,y\n{lines(POINTS)}", **options)


def test_a_column_of_splits_keeps_the_test_rows_out(load):
    text = "x,split\n1,train\n2,test\n3,train\n"
    for split, kept in (None, [1, 3]), ("test", [2]), ("all", [1, 2, 3]):
        data = load(text, split=split)
        assert data.images.ravel().tolist() == kept and data.labels is None


def test_a_fault_far_down_is_refused_by_its_line(load):
    with pytest.raises(lk.InputError, match="line 402, column 2"):
        load("x,y\n" + lines(RANDOM[:, :2]) * 20 + "1,oops\n")


def test_large_values_that_float32_resolves_are_read(load):
    rows = [[1_700_000_000, 10_000_000, 1e20], [1_730_000_000, 10_000_001, 1e20]]
    assert np.array_equal(load(f"a,b,c\n{lines(rows)}").images, np.float32(rows))


@pytest.mark.parametrize("layout", ["named", "first", "last"])
def test_rows_of_pixels_are_images_with_their_labels(load, layout):
    images = np.zeros((6, 28, 28, 1), np.uint8)
    images[:, 5:20, 3:9] = np.arange(130, 250, 20)[:, None, None, None]
    flat, labels = images.reshape(6, -1), np.arange(6) % 3
    text = lines(np.c_[flat, labels] if layout == "last" else np.c_[labels, flat])
    if layout == "named":
        text = lines([["label", *(f"pixel{x}" for x in range(784))]]) + text
    with pytest.raises(lk.InputError, match=r"`image_size=28`.*`columns='all'`"):
        load(text)
    data = load(text, image_size=28)
    assert np.array_equal(data.images, images) and np.array_equal(data.labels, labels)
    assert data.columns == () and load(text, columns="all").images.shape == (6, 785)


def test_parquet_as_pandas_saves_it(tmp_path):
    frame = pd.DataFrame({"x": [0.5, 1234.5], "v": [[-1.25, 3], [2, 4]]}, index=[9, 4])
    frame.assign(kind=pd.Categorical(["dog", "cat"])).to_parquet(path := tmp_path / "x.parquet")
    data = lk.datasets.load(path)
    assert data.images.tolist() == [[0.5, -1.25, 3], [1234.5, 2, 4]]
    assert (data.columns, names(data)) == (("x", "v_0", "v_1"), ["dog", "cat"])
    for column, cause in ([1, None], "row 2"), (pd.to_datetime(["2024-01-02"] * 2), "`columns`"):
        frame.assign(z=column).to_parquet(path)
        with pytest.raises(lk.InputError, match=cause):
            lk.datasets.load(path)
        assert lk.datasets.load(path, columns="x").images.tolist() == [[0.5], [1234.5]]
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(lk.InputError, match="damaged"):
        lk.datasets.load(path)


@settings(max_examples=60)
@given(
    hnp.arrays(
        np.float32,
        hnp.array_shapes(min_dims=2, max_dims=2, max_side=5),
        elements=st.floats(-(2.0**100), 2.0**100, width=32),
    ),
    st.lists(
        st.from_regex(r'[a-m#é][b-z ,;|"#]{0,5}[b-z]', fullmatch=True), min_size=1, max_size=2
    ),
    st.sampled_from([",", ";", "\t", "|", "parquet"]),
    st.sampled_from(["\n", "\r\n"]),
    st.booleans(),
)
def test_random_tables_are_read_back(tmp_path_factory, points, classes, mark, end, has_commas):
    labels = [classes[row % len(classes)] for row in range(len(points))]
    columns, folder = [f"x{x}" for x in range(points.shape[1])], tmp_path_factory.mktemp("table")
    if mark == "parquet":
        frame = pd.DataFrame(points, columns=columns).assign(label=labels)
        frame.to_parquet(path := folder / "x.parquet")
    else:
        with (path := folder / "x.csv").open("w", newline="", encoding="utf-8") as file:
            writer = csv.writer(file, delimiter=mark, lineterminator=end)
            writer.writerow([*columns, "label"])
            for row, label in zip(points.tolist(), labels, strict=True):
                cells = [f"{x:.17e}".replace(".", ".,"[has_commas]) for x in row]
                writer.writerow([*cells, label])
    data = lk.datasets.load(path)
    assert np.array_equal(data.images, points)
    assert (data.columns, names(data)) == (tuple(columns), labels)


def test_a_folder_of_parquet_shards(tmp_path):
    frame = pd.DataFrame(RANDOM, columns=list("xyz")).assign(label=list("ab") * 10)
    shards = {"train-00000-of-00002": (0, 8), "train-00001-of-00002": (8, 16), "test": (16, 20)}
    for name, (start, end) in shards.items():
        frame[start:end].to_parquet(tmp_path / f"{name}.parquet", index=False)
    for split, rows in (None, slice(16)), ("test", slice(16, 20)):
        data = lk.datasets.load(tmp_path, split=split)
        assert np.allclose(data.images, RANDOM[rows]) and data.columns == tuple("xyz")
        assert names(data) == list(frame.label[rows])
    frame[["x"]].to_parquet(tmp_path / "test.parquet")
    with pytest.raises(lk.InputError, match="other columns"):
        lk.datasets.load(tmp_path)
