import base64
import html
import io
import re
import shutil
import subprocess
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from matplotlib import _pylab_helpers
from sklearn.metrics import confusion_matrix

import aezoo
from aezoo.training import report
from aezoo.training.data import Data
from aezoo.training.evaluation import score
from aezoo.training.evaluation.outcomes import neighbor_outcomes, summarize
from aezoo.training.evaluation.points import Points
from aezoo.training.report import findings

NAMES = np.array(["_$x^{$ <b>", "九 & \\$5"])
HISTORY = {
    "loss": [3, 2, 1],
    "val_loss": [3, 2, 2],
    "prototype_loss": [1, 1, 0],
    "val_prototype_loss": [1, 1, 1],
    "problematic": [0.3, 0.1, 0.1],
}


def untrained(data, kind=aezoo.DiscriminantAutoencoder, code_dim=8, **options):
    """Random weights keep distances well enough for all that is shown here."""
    model = kind(code_dim, seed=0, **options)
    model.adapt(data.x, data.y)
    return model


def write(folder, model, data, held, **options):
    reference, held_out = data.take(slice(held, None)), data.take(slice(held))
    report.write_report(
        folder / "report.html",
        model,
        reference=reference,
        held_out=held_out,
        scores=score(model, reference, held_out, quick=True),
        **{"history": {}, **options},
    )
    return (folder / "report.html").read_text("utf-8")


def pictures(page):
    """The pieces of text in each picture, by its description."""
    return {
        name: list(ElementTree.fromstring(base64.b64decode(svg)).itertext())
        for svg, name in re.findall(r'<img src="data:image/svg\+xml;base64,(\S+)" alt="(.+)"', page)
    }


def verdict_of(page):
    return html.unescape(re.search('id="verdict">(.*)</p>', page)[1])


@pytest.fixture(scope="module")
def table():
    generator = np.random.default_rng(0)
    y = np.arange(160) % 2
    frame = pd.DataFrame(generator.normal(size=(160, 2)) + 9 * y[:, None], columns=["$a^$", "<i>"])
    frame["tint"] = generator.choice(["red", "<u>"], 160)
    frame.index += 2
    y[7] = 1 - y[7]
    return Data(frame, NAMES[y], source="<s>.csv")


@pytest.fixture(scope="module")
def model(table):
    return untrained(table, hidden_units=(16,))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("report")


@pytest.fixture(scope="module")
def page(folder, model, table):
    words = {"figures_of": "Of <em>this</em> model.", "notes": ["<script>alert(1)</script>"]}
    return write(folder, model, table, 40, history=HISTORY, refreshed_at=[2], **words)


def test_the_page_has_every_part_and_needs_no_other_file(page):
    assert len(pictures(page)) == page.count("src=") == 6
    assert not re.search("https?:|href=|url\\(", page)
    assert "97.50% of the held-out rows (40 rows" in verdict_of(page)
    assert "How to call the exports" in page
    assert not _pylab_helpers.Gcf.get_num_fig_managers()


def test_the_hardest_sample_is_the_mislabeled_one_by_its_row_in_the_file(page):
    assert re.search("The hardest samples.*?<tr><td>(.*?)</td>", page, re.DOTALL)[1] == "9"


def test_names_stay_text(page):
    assert not re.search("<(b|i|u|s|em|script)>", page)
    assert "Of <em>this</em> model." in html.unescape(page)
    texts = pictures(page)
    assert set(NAMES) <= set(texts["A scatter plot of the held-out codes"])
    assert set(NAMES) <= set(texts["True classes against predicted classes"])
    assert {"$a^$", "<i>", "tint = <u>"} <= set(texts["The weights of the first layer"])


def test_a_browser_shows_every_picture(page, tmp_path):
    chromium = shutil.which("chromium") or pytest.skip("Chromium is not installed")
    probe = "<script>onload = () => document.title = [...document.images].map(i => i.naturalWidth)"
    (tmp_path / "probe.html").write_text(f"{page}{probe}</script>", "utf-8")
    flags = (
        "--headless --no-sandbox --disable-gpu --disable-quic --no-first-run --disable-sync "
        "--disable-background-networking --disable-component-update --dump-dom"
    )
    command = [chromium, *flags.split(), f"--user-data-dir={tmp_path / 'profile'}"]
    dom = subprocess.check_output(
        [*command, (tmp_path / "probe.html").as_uri()], encoding="utf-8", timeout=120
    )
    widths = re.search("<title>(.*)</title>", dom)[1].split(",")
    assert len(widths) == 6
    assert min(map(int, widths)) > 0


def test_an_existing_page_is_kept(page, folder, model, table):
    with pytest.raises(FileExistsError):
        write(folder, model, table, 40)
    assert (folder / "report.html").read_text("utf-8") == page


def test_with_no_held_out_rows_nothing_is_claimed(tmp_path, model, table):
    page = write(tmp_path, model, table, 0)
    assert verdict_of(page).startswith("Nothing was measured")
    assert "The map of the codes" not in page
    assert "<p>Training rows" in page


def test_the_verdict_is_honest(model, table):
    def verdict(data, blur=0):
        labels = (data.y == NAMES[1]).astype(int)
        reference, test = (
            Points.of(model, data, labels, rows) for rows in np.split(np.arange(160), 2)
        )
        noise = np.random.default_rng(0).normal(0, blur, test.codes.shape).astype("float32")
        test = replace(test, codes=test.codes + noise)
        scores = summarize(neighbor_outcomes(reference, test), labels, None)
        return findings.verdict(model, reference, test, None, scores)

    assert verdict(table).startswith("The codes are level with the raw features")
    assert verdict(table, model.encode(table.x).std()).startswith("The codes are worse than")
    shuffled = replace(table, y=np.random.default_rng(0).permutation(table.y))
    assert verdict(shuffled).startswith("The codes are no better than chance")


def test_color_images_without_labels(tmp_path):
    x = np.random.default_rng(0).integers(100, 120, (30, 12, 10, 3), "uint8")
    x[4] = 255
    data = Data(x, ids=np.array([f"{row}.png" for row in range(30)]))
    page = write(tmp_path, untrained(data, aezoo.Autoencoder, 2, filters=(4,)), data, 8)
    assert "only reconstruction was measured, and it is no better" in verdict_of(page)
    assert re.search("The hardest samples.*?<tr><td>(.*?)</td>", page, re.DOTALL)[1] == "4.png"
    assert len(pictures(page)) == 4


def test_sequences_of_a_hundred_classes_with_some_unlabeled(tmp_path):
    y = np.arange(400) % 101 - 1
    data = Data(np.random.default_rng(0).normal(size=(400, 20, 2)), y)
    page = write(tmp_path, untrained(data, code_dim=1, filters=(4,)), data, 130)
    texts = pictures(page)
    assert len(texts) == 6
    assert "Predicted class (one in 4 is named)" in texts["True classes against predicted classes"]


def test_the_confusion_matrix_has_true_classes_in_rows():
    truth, predicted = np.random.default_rng(0).choice(list("abc"), (2, 50))
    (axes,) = report.plot_confusion(truth, predicted).axes
    counts = np.zeros((3, 3))
    for text in axes.texts:
        counts[text.get_position()[::-1]] = int(text.get_text())
    np.testing.assert_array_equal(counts, confusion_matrix(truth, predicted))


def test_refreshes_are_marked_between_their_epochs():
    panels = report.plot_history(HISTORY, [1, 2]).axes
    assert len(panels) == 3
    for axes in panels:
        dashed = [line.get_xdata()[0] for line in axes.lines if line.get_linestyle() == "--"]
        assert dashed == [1.5, 2.5]


def test_the_shift_draws_each_class_toward_its_center(table):
    model = untrained(table, hidden_units=(), shift=aezoo.shifts.ToCenter(1.0))
    before, after = (
        axes.collections[0].get_offsets()
        for axes in report.plot_shift(model, table.x, table.y).axes
    )
    assert len(np.unique(before.round(3), axis=0)) > 150
    assert len(np.unique(after.round(3), axis=0)) == 2
    with pytest.raises(ValueError, match="must hold the two classes"):
        report.plot_shift(model, table.x, table.y, ("a", "b"))


@pytest.mark.parametrize("codes", [np.ones((1, 4)), np.ones((9, 4)), np.arange(9.0)[:, None]])
def test_degenerate_codes_have_a_map(codes):
    figure = report.plot_codes(codes)
    figure.savefig(io.BytesIO())
    assert np.isfinite(figure.axes[0].collections[0].get_offsets()).sum() == 2 * len(codes)
