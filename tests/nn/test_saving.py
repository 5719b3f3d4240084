import json
import os
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import tinygrad_lecture as tl
from tinygrad_lecture import MLP, Op, lecture
from tinygrad_lecture.check import strategies
from tinygrad_lecture.nn.storage import document as saving

FORMAT_1 = Path(__file__).parent / "fixtures" / "format-1.json"
TEXT = FORMAT_1.read_text()


def square(a):
    return a * a


def bits(net):
    return [p.data.hex() for p in net.parameters()]


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("models") / "net.json"


def test_format_1_opens_whole():
    net = MLP.load(FORMAT_1, activation=square)
    expected = [0.1, -1 / 3, 0.25, 5e-324, -0.0, -2, 1.5, 2, 0, -1, 1e-7, 1]
    expected += [1, 2, 0.1, 3, 4, 0.2, 5, 6.5, 0.3]
    assert bits(net) == [float(x).hex() for x in expected]
    assert [layer.activation for layer in net.layers] == ["tanh", square, "softmax"]


def test_format_1_with_column_names_opens_whole(path):
    path.write_text(TEXT.replace('"output"', '"columns": ["ash", "hue"],\n  "output"'))
    assert MLP.load(path, activation=square).columns == ("ash", "hue")


@given(net=strategies.networks())
def test_round_trip(path, net):
    net.save(path)
    loaded = MLP.load(path)
    assert (bits(loaded), repr(loaded)) == (bits(net), repr(net))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_again_on_windows(path, encoding):
    path.write_bytes(TEXT.replace("\n", "\r\n").encode(encoding))
    assert bits(MLP.load(path, square)) == bits(MLP.load(FORMAT_1, square))


@pytest.mark.parametrize("columns", ["ab", ["a"], ["a", "a"], [1, 2], None])
def test_damaged_column_names(path, columns):
    path.write_text(json.dumps(json.loads(TEXT) | {"columns": columns}))
    with pytest.raises(ValueError, match="damaged: its columns"):
        MLP.load(path, square)


def test_a_custom_activation_never_comes_back_as_another(path):
    leaky = Op("relu", lambda a: max(a, 0.1 * a), lambda a: 1.0 if a > 0 else 0.1)
    MLP(1, [2, 1], leaky).save(path)
    with pytest.raises(ValueError, match="pass it again"):
        MLP.load(path)
    for other in ("relu", lambda a: tl.maximum(a, 0.2 * a), square):
        with pytest.raises(ValueError, match="differs"):
            MLP.load(path, other)
    assert MLP.load(path, leaky).layers[0].activation is leaky
    MLP(1, [2, 1], "tanh").save(path)
    with pytest.raises(ValueError, match="differs"):
        MLP.load(path, "relu")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "damaged"),
        (TEXT[:-30], "damaged"),
        ("[" * 100_000, "damaged"),
        ('{"W": []}', "not a model file"),
        (TEXT.replace('"version": 1', '"version": 3'), "newer"),
        (TEXT.replace("6.5", "NaN"), "damaged.*finite"),
        (TEXT.replace("6.5", '"6.5"'), "damaged"),
        (TEXT.replace("6.5", "true"), "damaged"),
        (TEXT.replace("6.5", "9" * 400), "damaged"),
        (TEXT.replace('"b"', '"c"'), "damaged.*'b'"),
    ],
    ids=range(10),
)
def test_a_bad_file_says_so(path, text, words):
    path.write_text(text)
    with pytest.raises(ValueError, match=words):
        MLP.load(path, square)


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=2)
    ),
    max_leaves=5,
)


@given(data=st.data())
def test_fuzzed_files_load_or_raise_value_error(path, data):
    for _ in range(5):
        document = parent = json.loads(TEXT)
        while True:
            key = data.draw(
                st.sampled_from(list(parent) if isinstance(parent, dict) else range(len(parent)))
            )
            if not isinstance(parent[key], (list, dict)) or not data.draw(st.integers(0, 3)):
                break
            parent = parent[key]
        parent[key] = data.draw(JSON)
        path.write_text(json.dumps(document))
        try:
            assert MLP.load(path, square).sizes == [2, 2, 2, 3]
        except ValueError as error:
            assert path.name in str(error)


def test_a_file_past_the_limit_is_not_read(path):
    with path.open("wb") as file:
        file.truncate(saving.MAX_FILE_BYTES + 1)
    with pytest.raises(ValueError, match="limit"):
        MLP.load(path)


def test_a_failed_save_leaves_the_old_file_whole(tmp_path, monkeypatch):
    def full_disk(descriptor):
        raise OSError(28, "No space left on device")

    target, net = tmp_path / "net.json", lecture.worked_example()
    target.write_text("old")
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match=r"No space.*net\.json"):
        net.save(target)
    net.parameters()[0].data = float("nan")
    with pytest.raises(ValueError, match="NaN"):
        net.save(target)
    assert (target.read_text(), list(tmp_path.iterdir())) == ("old", [target])


def test_a_file_with_too_many_entries_is_refused_before_it_is_parsed(tmp_path):
    (tmp_path / "net.json").write_text("[" + "0," * 10_000_001 + "0]")
    with pytest.raises(ValueError, match="more than 5,000,000 numbers"):
        MLP.load(tmp_path / "net.json")
