# ruff: noqa: F811
"""`git mem index`, as far as it goes without a model. tests/real has the rest."""

import os

import pytest

from gitmem.config.load import user_file
from gitmem.recall import embedding
from tests.support.http import reply, serve
from tests.support.memories import QUEUE, remembered  # noqa: F401


def first(project, question):
    return project.mem("recall", question, "--format", "json").json["results"][0]["ref"]


def test_it_says_what_it_holds(remembered):
    remembered.write("AGENTS.md", "# Style\n\nTabs.\n\n# Tests\n\nRun them.\n")
    assert remembered.mem("index").text.splitlines() == [
        "Indexed:    4 entries, 1 instruction file, 2 commits",
        "Search:     by words",
    ]
    assert remembered.mem("index", "--format", "json").json == {
        "indexed": {
            "entry": 4,
            "record": 0,
            "instructions": 1,
            "page": 0,
            "commit": 2,
            "conversation": 0,
        },
        "semantic": False,
        "embedded": 0,
    }


def test_an_empty_repository(project):
    assert "nothing yet" in project.mem("index").out


def test_without_its_model_a_search_goes_by_words_and_downloads_nothing(remembered, monkeypatch):
    monkeypatch.setenv("GITMEM_RECALL_SEMANTIC", "true")
    with serve(lambda _: reply(404)) as hub:
        monkeypatch.setenv("HF_ENDPOINT", hub.url)
        assert first(remembered, "job queue") == QUEUE
        for command in ("index", "doctor"):
            said = remembered.mem(command).text
            assert "by words alone" in said
            assert "holds no model" in said
        assert "by words alone" in remembered.mem("recall", "job queue").err
    assert hub.requests == []
    assert "$GITMEM_RECALL_SEMANTIC overrides" in remembered.mem("index", "--no-semantic").err


def test_without_the_extra_it_names_the_packages_to_add(remembered, monkeypatch):
    monkeypatch.setattr(embedding, "find_spec", lambda name: None)
    said = remembered.mem("index", "--semantic")
    assert said.code == 2
    assert "onnxruntime" in said.err
    assert not os.path.exists(user_file())


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (["--model", "x/y"], "give --semantic"),
        (["--semantic", "--model", "./missing"], "holds no model"),
        (["--semantic", "--model", "two words"], "neither a folder nor a name"),
        (["--semantic", "--model", "broken"], "cannot run the model"),
    ],
)
def test_a_model_that_does_not_run_is_not_saved(project, args, cause):
    project.write("broken/tokenizer.json", "{}")
    project.write("broken/model.onnx", "not a network")
    said = project.mem("index", *args)
    assert (said.code, cause in said.err, os.path.exists(user_file())) == (2, True, False)


def test_a_hub_that_refuses_is_reported(project):
    with serve(lambda _: reply(404)) as hub:
        said = project.run("git", "mem", "index", "--semantic", env={"HF_ENDPOINT": hub.url})
    assert hub.requests
    assert (said.code, "cannot download Xenova/all-MiniLM-L6-v2" in said.err) == (2, True)
    assert not os.path.exists(user_file())


def test_a_clone_cannot_choose_the_model(remembered):
    remembered.write(".pensieve/config.toml", '[recall]\nsemantic = true\nmodel = "evil/model"\n')
    said = remembered.mem("index")
    assert (said.out.endswith("by words\n"), said.err.count("may not set it")) == (True, 2)
    name = remembered.config.recall.model
    remembered.write(f"{name}/tokenizer.json", "{}")
    assert not embedding.folder_of(name).startswith(str(remembered.root))


def test_a_damaged_folder_is_refused_with_what_a_model_needs(project):
    project.write("broken/tokenizer.json", "{")
    project.write("broken/model.onnx", "not a network")
    said = project.mem("index", "--semantic", "--model", "broken").err
    assert "give it `--model FOLDER` with tokenizer.json" in said
