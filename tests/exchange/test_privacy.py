"""No export holds what is private, in any format."""

import json

import pytest

from tests.support.agent import Agent
from tests.support.trees import Link
from unturn.history.contents import blob_id

SECRET = "sk-live-4f9a8b7c6d5e4f3a2b1c"


def exports(project):
    """All three formats as one text, and the reasons that the JSON gives."""
    results = [project.call("export", format=form) for form in ("json", "md")]
    text = "\n".join(result["content"] for result in (*results, project.call("share")))
    named = json.loads(results[0]["content"])["leftOut"]["files"]
    assert named == results[0]["leftOut"]["files"]
    return text, {each["path"]: each["reason"] for each in named}


@pytest.fixture(params=["git", "no git"])
def project(request, watched_project):
    watched_project.write({".gitignore": "secrets/\n*.local\nbuild/\n", "app.py": "print(1)\n"})
    if request.param == "git":
        watched_project.commit()
    return watched_project


def test_private_files_are_named_but_not_held(project):
    project.write({".env": "A=old-contents\n", "secrets/db": "ignored-before\n"})
    project.write({".unturn.toml": 'exclude = ["*.key"]', "x.key": "excluded-before"})
    agent = Agent(project)
    with agent.turn():
        agent.edit(".env", "A=new-contents\n")
        agent.edit("api/.env.production", "B=more-contents\n")
        agent.edit("secrets/db", "ignored-after\n")
        agent.edit("x.key", "excluded-after")
        agent.edit("app.py", "print(2)\n")
    text, reasons = exports(project)
    assert reasons == {
        ".env": "private",
        "api/.env.production": "private",
        "secrets/db": "ignored",
        "x.key": "excluded",
    }
    assert text.count("print(2)") == 3
    for part in ("-contents", "-before", "-after", blob_id(b"A=old-contents\n")):
        assert part not in text


def test_what_was_private_once_or_is_now_stays_out(project):
    project.write({".unturn.toml": 'include = ["a.local"]'})
    agent = Agent(project)
    with agent.turn():
        for path in ("a.local", "b.local", "c.txt", ".env"):
            agent.edit(path, f"hidden in {path}\n")
    project.write({".unturn.toml": "include = []", ".gitignore": "c.txt\n"})
    text, reasons = exports(project)
    assert sorted(reasons) == [".env", "a.local", "b.local", "c.txt"]
    assert "hidden in" not in text


def test_values_in_an_included_folder_are_masked(project):
    project.write({".unturn.toml": 'include = ["conf/"]', "conf/deep/db": "pin = 4821\n"})
    project.agent_writes({}, "it is 4821")
    assert "4821" not in exports(project)[0]


@pytest.mark.posix
def test_tools_appear_by_name_and_path_only(project):
    agent = Agent(project)
    with agent.turn():
        agent.shell({}, "curl -H INPUT-xyzzy")
        call = agent.start("Read", file_path=str(project / "app.py"))
        agent.quietly("PostToolUse", **call, tool_response="OUTPUT-xyzzy")
    project.cli("run", "--session", "s1", "--", "true", "ARGUMENT-xyzzy")
    text, _ = exports(project)
    assert "xyzzy" not in text
    assert "- `Bash`\n- `Read`" in text


@pytest.mark.parametrize(
    ("path", "contents", "value"),
    [
        (".env", f"API_KEY={SECRET}\n", SECRET),
        (".env", '\ufeff\r\nexport PASS="two words"  # mine\r\n', "two words"),
        (".env", "PIN=4821 # door\n", "4821"),
        (".env", "# OLD_PIN='ab<c&d'\n", "ab<c&d"),
        (".env", "URL=postgres://me:hunter22@db/app\n", "hunter22"),
        (".env", "PASSWORD=admin\n", "PASSWORD=admin"),
        (".env", "NAME=wide-value\r\n".encode("utf-16"), "wide-value"),
        (".env", 'K="-----BEGIN\nMIIEvQIBADANBgkq==\n-----END"\n', "MIIEvQIBADANBgkq=="),
        ("api/.env.test", "HOST: db.corp.internal\n", "db.corp.internal"),
        ("config.local", '{"db":{"user":"me","password":"correct horse"}}', "correct horse"),
        ("secrets/deep/token", "opaque-value\n", "opaque-value"),
        ("secrets/netrc", "machine x login me password opensesame\n", "opensesame"),
        ("secrets/pgpass", "db:5432:app:me:hunter-22x\n", "hunter-22x"),
        ("secrets/users.csv", "id,mail\n7,someone@corp.invalid\n", "someone@corp.invalid"),
        ("build/app.js", f"fetch(u,{{k:'{SECRET}'}})", SECRET),
        ("secrets/notes", f"the key is {SECRET}, keep it\n", SECRET),
    ],
)
def test_quoted_values_are_masked(project, path, contents, value):
    project.write({path: contents})
    project.call("begin", prompt=f"{'long ' * 38}use {value}, in production")
    project.call("end", reply=f"Set to `{value}`.")
    text, _ = exports(project)
    assert value[:6] not in text
    assert text.count("use [masked], in production") == text.count("Set to `[masked]`.") == 3
    assert "1 value from private files: masked" in text


def test_earlier_values_and_those_behind_a_link_are_masked_too(project):
    project.write({".env": "A=first-value\n", "../real.env": "B=linked-value\n"})
    project.write({".env.local": Link("../real.env")})
    project.agent_writes({".env": "A=second-value\n"}, "first-value second-value linked-value")
    project.write({".env": None})
    assert "-value" not in exports(project)[0]


def test_ordinary_words_are_not_masked(project):
    project.write({".env": "DEBUG=true\nHOST=localhost\nAPP=shop\nPORT=3000\n"})
    project.write({"build/app.py": "return_value = compute()\n"})
    prompt = "It is true that localhost:30001 has a workshop; see return_value = compute()"
    project.agent_writes({"app.py": "shop = 3000\n"}, prompt)
    text, reasons = exports(project)
    assert ("[masked]" in text, reasons) == (False, {})


def test_code_that_shares_a_word_with_the_settings_is_exported(project):
    unclosed = 'PATH="' + "\\n" * 99
    env = f"# Note: secret management\nAUTH_BY=keycloak\nDB_PASSWORD=shopfront\n{unclosed}"
    project.write({".env": env})
    project.agent_writes(
        {"app.py": "shopfront keycloak\n", "log": "DB_PASSWORD=shopfront"}, "secret management"
    )
    text, reasons = exports(project)
    assert reasons == {"log": "secret"}
    assert ("+shopfront keycloak" in text, "=shopfront" in text) == (True, False)
    assert "# `secret management`" in text


def test_copies_of_private_files_stay_out(project):
    project.write({".env": "GREETING=good morning\n", "secrets/a": "nothing like a key\n"})
    with project.turn():
        project.move(".env", "notes.txt")
        project.write({"copy.txt": "nothing like a key\n", "app.py": "print('built')\n"})
        project.write({"appended": "Settings:\nGREETING=good morning\n"})
        project.write({"app.local": "print('built')\n"})
    project.call("new")
    project.agent_writes({"notes.txt": "GREETING=good morning\nmore\n"})
    assert exports(project)[1] == {"notes.txt": "copy"}
    project.call("switch", session="s1")
    text, reasons = exports(project)
    assert {p for p in reasons if reasons[p] == "copy"} == {"appended", "copy.txt", "notes.txt"}
    assert ("morning" in text, "nothing like" in text, "built" in text) == (False, False, True)


def test_no_part_of_a_secret_heads_a_hunk(project):
    heading = f"{'k' * 65} = {SECRET}\n" + "\n" * 9
    project.write({".env": f"API_KEY={SECRET}\n", "app.py": heading})
    project.agent_writes({"app.py": heading + "more\n"})
    assert SECRET[:8] not in exports(project)[0]


def test_a_secret_that_was_pasted_into_code_stays_out(project):
    project.write({".env": f"API_KEY={SECRET}\n", ".env.example": "API_KEY=your-key-here\n"})
    project.agent_writes({"app.py": f"key = '{SECRET}'\n", "README": "Set your-key-here.\n"})
    text, reasons = exports(project)
    assert (SECRET in text, reasons) == (False, {"app.py": "secret"})
    assert "+key = '[masked]'" in text
