import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor, wait

import keras
import pytest

from aezoo.export import ExportError, export_saved_model
from aezoo.export.serving.versions import DESCRIPTION, next_version, publish
from aezoo.export.serving.warmup import WARMUP


def names(folder):
    return sorted(entry.name for entry in folder.iterdir())


def version_at(folder, code_space):
    (folder / DESCRIPTION).parent.mkdir(parents=True)
    (folder / DESCRIPTION).write_text(json.dumps({"code_space": code_space}))
    return folder


def code_space_of(version):
    return json.loads((version / DESCRIPTION).read_text())["code_space"]


def test_another_code_space_needs_the_flag(array_model, other_model, tmp_path):
    base = tmp_path / "base"
    version_at(base / "1", array_model.code_space())
    spaces = f"{other_model.code_space()}.*{array_model.code_space()}"
    with pytest.raises(ExportError, match=f"{spaces}.*new_code_space=True"):
        export_saved_model(other_model, base)
    assert names(base) == ["1"]
    assert export_saved_model(other_model, base, new_code_space=True).path == base / "2"
    assert next_version(base, other_model.code_space()) == base / "3"


def test_a_model_that_keeps_the_space_needs_no_flag(array_model, other_model, tmp_path):
    version_at(tmp_path / "base" / "1", array_model.code_space())
    other_model.save(tmp_path / "model.keras")
    successor = keras.saving.load_model(tmp_path / "model.keras")
    successor.claim_code_space(array_model.code_space())
    export = export_saved_model(successor, tmp_path / "base")
    assert (export.path.name, code_space_of(export.path)) == ("2", array_model.code_space())


def test_versions_are_counted_as_serving_counts_them(tmp_path):
    for name, space in [("9", "old"), ("0010", "new"), ("11.bak", "old"), ("tmp12", "old")]:
        version_at(tmp_path / name, space)
    assert next_version(tmp_path, "new") == tmp_path / "11"


def test_a_foreign_version_is_of_an_unknown_space(tmp_path):
    (tmp_path / "3").mkdir()
    with pytest.raises(ExportError, match="unknown"):
        next_version(tmp_path, "ours")
    assert next_version(tmp_path, None) == tmp_path / "4"


def test_bad_folders(array_model, tmp_path):
    file = tmp_path / "saved_model.pb"
    file.write_text("mine")
    for base in (file, file / "below"):
        with pytest.raises(NotADirectoryError, match="Choose another path"):
            export_saved_model(array_model, base)
    with pytest.raises(ValueError, match="holds the numbered versions"):
        export_saved_model(array_model, tmp_path)
    with pytest.raises(ValueError, match="not a local folder"):
        export_saved_model(array_model, "scheme://bucket/model")
    assert (names(tmp_path), file.read_text()) == (["saved_model.pb"], "mine")


@pytest.mark.parametrize("spaces", ["a", "ab"])
def test_many_publishers_at_once(tmp_path, spaces):
    drafts = [version_at(tmp_path / f"draft{n}", spaces[n % len(spaces)]) for n in range(64)]
    base = tmp_path / "base"
    with ThreadPoolExecutor(16) as pool:
        jobs = [pool.submit(publish, draft, base, code_space_of(draft)) for draft in drafts]
    refused = sum(isinstance(job.exception(), ExportError) for job in jobs)
    assert refused == 64 - 64 // len(spaces)
    assert set(names(base)) == {str(number + 1) for number in range(64 - refused)}
    assert len({code_space_of(version) for version in base.iterdir()}) == 1


RIVAL = """
import os, keras
from aezoo.export import ExportError, export_saved_model

for base in ("same", "mixed"):
    model = keras.saving.load_model(f"{base}.keras")
    os.write(2, b"loaded")
    print("ready", flush=True)
    input()
    try:
        print(export_saved_model(model, base).path.name, flush=True)
    except ExportError:
        print("refused", flush=True)
"""


def test_two_silent_exporters_at_once(array_model, other_model, tmp_path):
    def export(base):
        try:
            return export_saved_model(array_model, base).path.name
        except ExportError:
            return "refused"

    array_model.save(tmp_path / "same.keras")
    other_model.save(tmp_path / "mixed.keras")
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with (
        subprocess.Popen([sys.executable, "-c", RIVAL], cwd=tmp_path, text=True, **pipes) as rival,
        ThreadPoolExecutor(2) as pool,
    ):
        for name, expected in [("same", ["1", "2"]), ("mixed", ["1", "refused"])]:
            base = tmp_path / name
            base.mkdir()
            assert rival.stdout.readline() == "ready\n"
            print(file=rival.stdin, flush=True)
            answers = [pool.submit(export, base), pool.submit(rival.stdout.readline)]
            while wait(answers, timeout=0.01).not_done:
                assert all((version / WARMUP).exists() for version in base.glob("[!.]*"))
            assert sorted(answer.result().strip() for answer in answers) == expected
        assert rival.stdout.read() == ""
        assert rival.stderr.read().endswith("loadedloaded")
    assert (names(tmp_path / "same"), names(tmp_path / "mixed")) == (["1", "2"], ["1"])
