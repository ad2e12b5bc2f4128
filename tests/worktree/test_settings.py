import pytest

from tests.support.project import reasons, statuses
from unturn.protocol import client
from unturn.worktree.settings import load_settings


def load(tmp_path, data):
    (tmp_path / "settings").write_bytes(data)
    return load_settings([tmp_path / "settings"])


@pytest.mark.parametrize(
    ("text", "size"),
    [('"64MiB"', 64 << 20), ('"1.5 kib"', 1536), ('"2MB"', 2_000_000), ('"10"', 10), ("10", 10)],
)
def test_sizes(tmp_path, text, size):
    assert load(tmp_path, f"max_file_size = {text}".encode()).max_file_size == size


def test_a_file_as_windows_editors_save_it(tmp_path):
    assert load(tmp_path, b'\xef\xbb\xbf\r\nexclude = ["a"]\r\n\r\n').exclude == ("a",)


def test_a_pattern_may_start_with_a_dot_and_a_slash(project):
    project.write({".unturn.toml": 'exclude = ["./keys"]'})
    assert statuses(project.agent_writes({"keys/a": "1", "d/keys": "1"})) == {"d/keys": "added"}


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ('exclud = ["a"]', "exclud"),
        ('exclude = "a"', "exclude"),
        ('max_file_size = "huge"', "max_file_size"),
        ("max_file_size = -1", "max_file_size"),
        ("keep_days = true", "keep_days"),
        ("\nexclude = a", "line 2"),
        (r"exclude = ['secrets\*.key']", "separated by /"),
        (r'exclude = ["secrets\new"]', "separated by /"),
        ('exclude = ["a"]'.encode("utf-16"), "utf-8"),
        (f'max_file_size = "{"9" * 400}"', "max_file_size"),
    ],
)
def test_a_wrong_setting_is_named_with_its_file(project, text, named):
    project.write({".unturn.toml": text})
    for command in ("status", "begin"):
        message = project.call(command, fails="bad-settings")["error"]["message"]
        assert named in message
        assert str(project / ".unturn.toml") in message
    assert not project.store.exists()


def test_the_workspace_wins_over_the_user_key_by_key(lone_project, own_home):
    (own_home / "unturn").mkdir()
    (own_home / "unturn/config.toml").write_text('exclude = ["a"]\nmax_file_size = 30')
    lone_project.write({".unturn.toml": 'exclude = ["b"]'})
    ended = lone_project.agent_writes({"a": "1", "b": "1", "c": "x" * 31})
    assert statuses(ended).keys() == {"a", "c"}
    assert reasons(ended, "unprotected") == {"c": "too-large"}


def test_a_turn_that_breaks_the_settings_can_be_undone(lone_project):
    project = lone_project
    project.write({".unturn.toml": 'exclude = ["secret"]'})
    with project.turn():
        project.write({".unturn.toml": "oops", "secret": "never read"})
        client.stop_daemon()
    project.undo(".unturn.toml")
    assert not project.stores(b"never read")
