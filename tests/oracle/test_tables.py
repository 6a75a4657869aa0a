"""Tables that pyarrow, NumPy, SciPy and pandas made give the model of the plain array or file."""

import json
import warnings
from decimal import Decimal

import gbt
import numpy as np
import pandas as pd
import pyarrow as pa
import scipy.sparse
import xgboost
from binding import lib
from harness import cases, run_gbt, scratch

PARAMS = {"num_round": 4, "nthread": 1}
ROWS = 700


def saved_bytes(data, **more):
    model = gbt.Model(lib.gbt_train(gbt.make_params(PARAMS | more), data, None))
    lib.gbt_data_free(data)
    return model.save(scratch("model.json")).read_bytes()


def bytes_of_table(table, **more):
    result = saved_bytes(lib.gbt_data_from_table(table), **more)
    lib.gbt_table_free(table)
    return result


def bytes_of_matrix(x, y):
    return saved_bytes(lib.gbt_data_create(x, gbt.floats(y), None))


def from_arrow(batches, **options):
    return gbt.table_from_arrow(*gbt.exported(batches), **options)


def with_label(column):
    """Each distinct value has a label of its own, so that a misread one moves the model."""
    labels = pd.factorize(pd.Series([str(v) for v in column.to_pylist()]))[0] % 7
    return pa.table({"x": column, "label": labels})


def random_column(kind):
    random = np.random.default_rng(1)
    whole = random.integers(0, 30, ROWS)
    nulls = random.random(ROWS) < 0.2
    if kind in (pa.string(), pa.large_string(), pa.string_view()):
        return pa.array([f"é{'x' * n}" for n in whole], mask=nulls).cast(kind)
    if pa.types.is_temporal(kind):
        seconds = pa.array(whole * 86400 * 400, pa.timestamp("s"), mask=nulls)
        return seconds.cast(kind)
    return pa.array(whole, mask=nulls).cast(kind)


def bytes_through_csv(table, **options):
    pd.DataFrame(table.to_pydict(), dtype=object).to_csv(scratch("plain.csv"), index=False)
    settings = lib.struct("gbt_table_options", **options)
    return bytes_of_table(lib.gbt_table_load(scratch("plain.csv"), settings))


ARROW_TYPES = "int8 uint8 int16 uint16 int32 uint32 int64 uint64 float16 float32 float64 bool_"
ARROW_TYPES += " string large_string string_view date32 date64"


@cases([*(getattr(pa, name)() for name in ARROW_TYPES.split()), pa.timestamp("ns", "UTC")])
def test_sliced_arrow_batches_give_the_model_of_their_csv(kind):
    table = with_label(random_column(kind)).slice(13)
    batches = table.to_batches(max_chunksize=301)
    batches.insert(1, batches[0].slice(5, 0))
    assert bytes_of_table(from_arrow(batches)) == bytes_through_csv(table)


@cases([pa.string(), pa.int64()])
def test_each_batch_may_have_its_own_dictionary(kind):
    table = with_label(random_column(kind))
    batches = [
        pa.record_batch({"x": part["x"].dictionary_encode(), "label": part["label"]}).slice(3)
        for part in table.to_batches(max_chunksize=250)
    ]
    roles = [lib.struct("gbt_column_role", column="x", role=lib.GBT_ROLE_CATEGORICAL)]
    expected = bytes_through_csv(pa.Table.from_batches(batches), roles=roles, role_count=1)
    assert bytes_of_table(from_arrow(batches)) == expected


@cases([pa.decimal32(9, 2), pa.decimal64(18, 2), pa.decimal128(38, 25), pa.decimal256(76, 60)])
def test_arrow_decimals_give_the_model_of_their_doubles(kind):
    cents = np.random.default_rng(1).integers(-99999, 99999, ROWS)
    exact = with_label(pa.array([Decimal(int(n)) / 100 for n in cents], kind))
    doubles = exact.set_column(0, "x", pa.array(cents / 100))
    assert bytes_of_table(from_arrow(exact.to_batches())) == bytes_through_csv(doubles)


def mixed_frame():
    random = np.random.default_rng(2)
    return pd.DataFrame(
        {
            "petal length (cm)": random.integers(-500, 500, 90) / 4,
            "town": random.choice(["New York", "Malmö", "Rio de Janeiro"], 90),
            "when": pd.to_datetime(random.integers(1, 10**9, 90), unit="s"),
            "missing": np.where(random.random(90) < 0.3, np.nan, random.integers(0, 9, 90)),
            "label": random.integers(0, 50, 90),
        }
    )


def bytes_of_text(text):
    scratch("table.txt").write_text(text, encoding="utf-8")
    return bytes_of_table(lib.gbt_table_load(scratch("table.txt"), None))


@cases(["petal length (cm)", "town", "when"])
def test_a_printed_frame_gives_the_model_of_its_csv(first):
    frame = mixed_frame()
    frame = frame[[first, *frame.columns.drop(first)]]
    expected = bytes_of_text(frame.to_csv(index=False))
    assert bytes_of_text(frame.to_string(index=False)) == expected
    assert bytes_of_text(frame.to_string()) == expected
    assert bytes_of_text(frame.rename_axis("row id").to_string()) == expected
    assert bytes_of_text(frame.to_csv(sep=" ", index=False)) == expected


@cases([None, "customer", "größe"])
def test_a_stored_index_is_no_feature(name):
    frame = (
        mixed_frame().assign(when=lambda f: f.when - f.when.min()).sample(frac=1, random_state=1)
    )
    seconds = frame.assign(when=frame.when.dt.total_seconds())
    batches = pa.Table.from_pandas(frame.rename_axis(name)).to_batches()
    assert bytes_of_table(from_arrow(batches)) == bytes_of_text(seconds.to_csv(index=False))


def sample(dtype="f4"):
    random = np.random.default_rng(2)
    return (random.random((ROWS, 6)) * 100).astype(dtype)


@cases(["<f2", ">f4", "<f8", "i1", ">u2", "<i4", ">i8", "<u8"])
def test_npy_files_give_the_model_of_their_array(dtype):
    array = sample(dtype)
    x = gbt.floats(array[:, 1:])
    expected = bytes_of_matrix(lib.gbt_dense(x, *x.shape), array[:, 0])
    roles = [lib.struct("gbt_column_role", column="0", role=lib.GBT_ROLE_LABEL)]
    options = lib.struct("gbt_table_options", roles=roles, role_count=1)
    for order, version in [("C", (1, 0)), ("F", (2, 0)), ("C", (3, 0))]:
        with scratch("array.npy").open("wb") as file:
            np.lib.format.write_array(file, np.asarray(array, order=order), version)
        model = json.loads(bytes_of_table(lib.gbt_table_load(scratch("array.npy"), options)))
        columns = model["learner"]["attributes"].pop("gbt.columns")
        assert json.loads(columns) == {"label": [0], "count": array.shape[1]}
        assert model == json.loads(expected)


def test_scipy_matrices_give_the_model_of_the_array_with_nans():
    array = sample("f8")
    y = array.sum(axis=1)
    array[array < 60] = 0
    x = gbt.floats(np.where(array == 0, np.nan, array))
    expected = bytes_of_matrix(lib.gbt_dense(x, *x.shape), y)
    for make, view in [
        (scipy.sparse.csr_matrix, lib.gbt_csr),
        (scipy.sparse.csc_matrix, lib.gbt_csc),
    ]:
        sparse = make(array)
        arrays = lib.struct(
            "gbt_sparse", starts=sparse.indptr, indices=sparse.indices, values=sparse.data
        )
        lib.fill(arrays, start_type=lib.GBT_I32, index_type=lib.GBT_I32, type=lib.GBT_F64)
        assert bytes_of_matrix(view(arrays, *array.shape), y) == expected


def test_xgboost_reads_libsvm_as_we_do():
    lines = [
        f"{row.sum():.3f} " + " ".join(f"{i + 1}:{v}" for i, v in enumerate(row) if v > 40)
        for row in sample()
    ]
    data, model, out = scratch("rows.libsvm"), scratch("model.json"), scratch("out.csv")
    data.write_text("\n".join(lines))
    run_gbt("train", data, "-o", model, "num_round=5", "nthread=1")
    run_gbt("predict", model, data, "-o", out)
    with warnings.catch_warnings(action="ignore"):  # XGBoost has deprecated its text readers.
        theirs = xgboost.Booster(model_file=model).predict(xgboost.DMatrix(f"{data}?format=libsvm"))
    assert np.array_equal(np.loadtxt(out, np.float32, skiprows=1), theirs)
