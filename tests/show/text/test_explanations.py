import math
import re
import shutil
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

import tinygrad_lecture as tl
from tests.show.pictures.reading import LABELS as PICTURE_LABELS
from tests.show.text.reading import sums_checked, value_of, words
from tinygrad_lecture import MLP, lecture
from tinygrad_lecture.check import strategies
from tinygrad_lecture.show.text.latex import escape
from tinygrad_lecture.show.text.numbers import tidy
from tinygrad_lecture.show.text.tables import Table

NET = lecture.worked_example()
RUN, BATCH = NET.backprop([1, -1], 1), NET.backprop([[1, -1], [2, 1]], [1, 2])
LABELS = [*PICTURE_LABELS, "hₜ₋₁ ϵ", "$x_1^2$ 5% #{"]


def test_tidy_numbers():
    numbers = [-0.0, -0.15999999999999998, 1e-7, 2.0, float("-inf")]
    assert list(map(tidy, numbers)) == ["0", "-0.16", "1e-7", "2", "-inf"]


def test_a_hidden_delta_shows_the_sum_over_the_next_layer():
    text = RUN.connection(1, 1, 2).explain()
    assert "(-0.16) × (-1)" in text
    assert "ReLU′(0.5) × (-0.16)" in text and "1 × (-0.12) + (-0.5) × 0.08" in text
    assert "because" not in text


def test_the_product_of_factors_in_the_primers_symbols():
    text = RUN.connection(2, 1, 1).explain("product", notation="primer")
    assert "∂L/∂h³₁ · ∂h³₁/∂x²₁ · ∂x²₁/∂h²₁ · ∂h²₁/∂w²₁,₁" in text
    assert "(-0.1) × 1.2 × 1 × 0.5" in text


def test_a_batch_shows_each_term():
    assert "(1/2) × ((-0.1) × 1 + 0.5 × 2)" in BATCH.connection(3, 1, 1).explain()


def test_direct_is_shown_only_when_there_is_some():
    run = NET.signals(NET.loss([1, -1], 1) + NET.parameters()[0] * 7)
    assert "direct = 7" in run.connection(1, 1, 1).explain()
    assert "direct" not in run.connection(1, 1, 2).explain()
    assert "∂L/∂a" in str(run) and "direct" in str(run) and "direct" not in str(RUN)


def test_a_printed_run_says_which_factor_is_0_only_if_one_is():
    rows = {line.split()[0]: line for line in str(RUN).splitlines() if line.startswith("w⁽")}
    assert rows["w⁽¹⁾₂,₁"].endswith("δ = 0: the unit is off")
    assert rows["w⁽²⁾₁,₂"].endswith("z = 0: the input is 0")
    assert rows["w⁽¹⁾₁,₁"].endswith("-0.16")
    assert "why 0" not in str(chain(2, 3).backprop([1], 0))


def test_the_sigmoid_in_a_slope_is_not_written_as_the_activation():
    said = words(chain(1, 1, activation="silu").backprop([1], 0).unit(2, 1).explain())
    assert "SiLU′(a) = sigmoid(a) + a × sigmoid′(a)" in said


def chain(*weights, activation="linear"):
    return MLP.from_weights([[[w]] for w in weights], activation=activation)


@pytest.mark.parametrize(
    ("connection", "reason"),
    [
        (RUN.connection(1, 2, 1), "the ReLU is off at a⁽²⁾₂ = -1"),
        (RUN.connection(2, 1, 2), "the input is 0"),
        (BATCH.example(2).connection(1, 3, 1), "kink"),
        (BATCH.connection(2, 2, 2), "either δ is 0 or the input is 0"),
        (chain(1).backprop([1], 1).connection(1, 1, 1), "prediction equals the target"),
        (chain(1).backprop([1, 1], [0, 2]).connection(1, 1, 1), "cancel"),
        (chain(1, 0).backprop([1], 1).connection(1, 1, 1), "weight of 0"),
        (
            chain(1, -1, 1, activation="relu").backprop([1], 1).connection(1, 1, 1),
            "nothing comes back from layer 3",
        ),
        (chain(800, 1, activation="tanh").backprop([1], 0).connection(1, 1, 1), "saturated"),
    ],
    ids=range(9),
)
def test_a_zero_gradient_says_why(connection, reason):
    assert connection.grad == 0
    assert reason in connection.explain()


@given(data=st.data(), form=st.sampled_from(["delta", "product"]))
def test_the_arithmetic_shown_is_right(data, form):
    net = data.draw(strategies.networks())
    X, T = data.draw(strategies.batches(net))
    loss = data.draw(
        st.sampled_from([None, lambda y, t: tl.mean(y if isinstance(y, list) else [y]) ** 2])
    )
    run = data.draw(st.sampled_from([net.backprop(X, T, loss), net.signals(net.loss(X, T, loss))]))
    run = data.draw(st.sampled_from([run, run.example(1)]))
    c = data.draw(st.sampled_from(run.connections()))
    explanation = c.explain(form, digits=12).document
    assert float(explanation.blocks[1].answer) == pytest.approx(c.grad)
    for document in (explanation, run.unit(c.l + 1, c.j).explain(digits=12).document):
        sums_checked(document, abs=1e-6)
    assert not re.search(r"-0(\.0)?(?![.\d])|\d{12}", f"{run}{c}")


def test_the_product_form_counts_a_penalty_on_a_hidden_unit():
    hidden = NET.layers[0]([1, -1])
    y = NET.layers[2](NET.layers[1](hidden))
    run = NET.signals(tl.squared_error(y, 1) + hidden[0] ** 2)
    text = run.connection(1, 1, 1).explain("product")
    assert "+ 1 × 1 × 1" in " ".join(text.split()) and text.endswith("= 0.84")
    assert sums_checked(text.document) and "∂a⁽⁴⁾₁" not in text
    assert "∂a⁽⁴⁾₁" in run.connection(2, 1, 1).explain("product")


def test_a_softmax_under_another_loss_is_worked_out():
    net = MLP.from_weights([[[0], [math.log(3)]]], output="softmax")
    run = net.backprop([1], [1, 0], loss=tl.squared_error)
    assert "0.25 × (-0.75 − (0.25 × (-0.75) + 0.75 × 0.75))" in run.unit(2, 1).explain()
    assert sums_checked(run.connection(1, 1, 1).explain().document, rel=1e-3)
    assert "0.25 × (-0.75 − 0.375) = -0.281" in words(run.steps()[1])


def test_a_batch_tells_an_examples_loss_from_the_mean_in_both_notations():
    text = BATCH.connection(3, 1, 1).explain(notation="primer")
    assert "∂L/∂w³₁,₁ = (1/2) Σₙ δ³ₙ,₁ × x²ₙ,₁" in text
    assert "δ³₁ = ∂L₂/∂h³₁" in text and "∂L/∂h" not in text
    assert "∂ℓ₂/∂w⁽³⁾₁,₁ =" in BATCH.connection(3, 1, 1).explain("product")


def test_one_examples_share_is_never_called_the_whole_gradient():
    share = NET.signals(NET.loss([[1, -1], [2, 1]], [1, 2])).example(2)
    assert share.connection(3, 1, 1).grad == pytest.approx(0.5)  # the whole is 0.45
    views = [share, share.connection(3, 1, 1), share.unit(4, 1), share.steps()[-1]]
    assert all("example 2's share" in str(view) for view in views)
    assert "example 2's share" in tl.draw(share).description
    assert "share" in share.latex() and "share" not in str(BATCH.example(2))


@pytest.mark.parametrize("t", [0.9000001, 0.90001234])
def test_a_difference_that_cancels_shows_the_figures_that_are_left(t):
    equation = NET.backprop([1, -1], t).unit(4, 1).explain().document.blocks[1]
    assert value_of(equation.numbers[0]) == pytest.approx(float(equation.answer), rel=1e-3, abs=0)


def test_a_difference_of_rounding_alone_stays_tidy_and_says_so():
    text = NET.backprop([1, -1], 0.9).unit(4, 1).explain()
    assert "0.9 − 0.9" in text and "past the figures shown" in text


@pytest.mark.filterwarnings("error")
def test_a_run_that_overflowed_shows_itself_without_warnings():
    net = MLP.from_weights([[[1e200, 1], [1, 1]], [[1e200, 1]]])
    batch = net.signals(net.loss([[1, 0], [0, 1]], [0, 0]) + net.parameters()[0])
    for run in (batch, batch.example(1)):
        assert "nan" in str(run) and "nan" in run.connection(1, 1, 2).explain("product")


def test_a_saturated_output_with_an_error_signal_is_not_dead():
    run = MLP.from_weights([[[-800]]], output="sigmoid").backprop([1], 1)
    assert run.delta(2) == [-1] and "dead" not in tl.draw(run).svg


def test_a_tie_shows_a_rule_that_gives_a_half():
    step = tl.steps(tl.maximum(tl.Value(1, "x"), tl.Value(1, "y")))[0]
    assert "([x > y] + ½[x = y]) = 1 × 0.5" in str(step)


def test_large_runs_print_a_part_and_say_so():
    run = MLP(30, [30, 30, 1], seed=0).backprop([[1] * 30] * 300, [0] * 300)
    assert "1,770 more" in str(run)
    assert "1,630 more rows" in str(run.table())
    assert "101 more examples" in run.connection(1, 1, 1).explain()
    assert "over 30 paths" in run.connection(1, 1, 1).explain("product")


def test_labels_stay_text_in_tables():
    table = Table({"label": label} for label in LABELS)
    assert str(table).splitlines()[1:] == LABELS
    assert "&lt;/script&gt;" in table._repr_html_() and "a&amp;amp;b" in table._repr_html_()
    assert r"\nu" not in table.latex()


def test_a_line_break_in_a_label_does_not_break_a_table():
    assert str(Table([{"label": "a\nb", "n": 1}])).splitlines() == ["label  n", "a\\nb   1"]


def test_any_index_in_a_label_becomes_a_latex_index():
    assert escape("hₜ₋₁") == "h{}_{t-1}" and escape("x⁽ⁱ⁾") == "x{}^{(i)}"
    assert escape("the loss's rule") == r"\text{the loss's rule}"


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_latex_compiles(tmp_path):
    maths = [RUN.latex(), BATCH.latex("primer"), RUN.unit(2, 2).explain().latex()]
    maths.append(NET.signals(NET.loss([1, -1], 1) + NET.parameters()[0]).latex())
    untidy = MLP(2, [3, 5], activation="tanh", output="softmax", seed=0).backprop([1, 2], 1)
    maths += [untidy.latex(), untidy.connection(1, 1, 1).explain().latex()]
    maths += [
        BATCH.connection(1, 2, 1).explain(form, "primer").latex() for form in ("delta", "product")
    ]
    tables = [RUN.table().latex(), Table({"label": label} for label in LABELS).latex()]
    body = "\n\n".join([*(rf"\[{m}\]" for m in maths), *tables])
    page = (
        rf"\documentclass{{article}}\usepackage{{amsmath}}\begin{{document}}{body}\end{{document}}"
    )
    (tmp_path / "page.tex").write_text(page, encoding="utf-8")
    command = ["pdflatex", "-halt-on-error", "page.tex"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, stdin=subprocess.DEVNULL)
    assert result.returncode == 0, result.stdout[-600:]
    # Nothing passes the edge of the paper, which is 130 pt beyond the text.
    assert all(float(x) < 130 for x in re.findall(rb"Overfull .hbox \(([\d.]+)pt", result.stdout))
