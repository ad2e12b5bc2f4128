"""The agents, and the words that they use."""

import re
from typing import Literal, NamedTuple

from unturn.protocol.events import Kind


class Agent(NamedTuple):
    name: str
    title: str
    folder: str
    """Its user settings, below the home folder."""
    variable: tuple[str, str] | None
    """An environment variable that moves `folder`, and the way down from its value."""
    file: str
    """Where the hooks go, below `folder`."""
    project_folder: str
    events: str
    """The events to hook, with spaces between."""
    left_to_do: str
    layout: Literal["grouped", "flat", "plugin"] = "grouped"
    second: int = 1
    """In the unit of its timeouts."""
    preamble: tuple[tuple[str, int], ...] = ()
    """What a hooks file needs besides its hooks."""


_TURN = "SessionStart UserPromptSubmit PreToolUse PostToolUse Stop"

AGENTS = {
    agent.name: agent
    for agent in (
        Agent(
            "claude",
            "Claude Code",
            ".claude",
            ("CLAUDE_CONFIG_DIR", ""),
            "settings.json",
            ".claude",
            f"{_TURN} PermissionRequest PermissionDenied PostToolUseFailure StopFailure Interrupt"
            " SessionEnd",
            "Restart Claude Code if it is running.",
        ),
        Agent(
            "codex",
            "Codex",
            ".codex",
            ("CODEX_HOME", ""),
            "hooks.json",
            ".codex",
            f"{_TURN} PermissionRequest Interrupt SessionEnd",
            "Start Codex, open /hooks and trust these hooks. Until then it skips them.",
        ),
        Agent(
            "gemini",
            "Gemini CLI",
            ".gemini",
            ("GEMINI_CLI_HOME", ".gemini"),
            "settings.json",
            ".gemini",
            "SessionStart BeforeAgent BeforeTool Notification AfterTool AfterAgent SessionEnd",
            "Restart Gemini CLI if it is running. It runs hooks only in folders that you trust.",
            second=1000,
        ),
        Agent(
            "opencode",
            "OpenCode",
            ".config/opencode",
            ("XDG_CONFIG_HOME", "opencode"),
            "plugins/unturn.js",
            ".opencode",
            "",
            "Restart OpenCode if it is running; for 2.x, run `opencode service restart`.",
            layout="plugin",
        ),
        Agent(
            "cursor",
            "Cursor",
            ".cursor",
            None,
            "hooks.json",
            ".cursor",
            "sessionStart beforeSubmitPrompt preToolUse postToolUse postToolUseFailure"
            " afterAgentResponse stop sessionEnd",
            "Restart Cursor if it is running.",
            layout="flat",
            preamble=(("version", 1),),
        ),
        Agent(
            "copilot",
            "Copilot in VS Code",
            ".copilot",
            None,
            "hooks/unturn.json",
            ".github",
            _TURN,
            "Reload the VS Code window, and check that hooks are allowed in its chat settings.",
            layout="flat",
        ),
    )
}

_EVENTS: dict[Kind, str] = {
    "session-start": "SessionStart",
    "prompt": "UserPromptSubmit BeforeAgent beforeSubmitPrompt",
    "tool-start": "PreToolUse BeforeTool",
    "asking": "PermissionRequest Notification",
    "tool-end": "PostToolUse PostToolUseFailure PermissionDenied AfterTool",
    "reply": "afterAgentResponse",
    "stop": "Stop StopFailure AfterAgent",
    "interrupt": "Interrupt",
    "session-end": "SessionEnd",
    "rewind": "Rewind",
    "commit": "RewindCommitted",
}
_KINDS = {name.lower(): kind for kind, names in _EVENTS.items() for name in names.split()}

_EDITS = """write edit multiedit notebookedit delete strreplace patch apply_patch write_file replace
    create_file editfiles replace_string_in_file multi_replace_string_in_file insert_edit_into_file
    edit_notebook_file"""
# Starting a subagent writes nothing: the subagent's own calls are reported.
_READS = """read glob grep ls list lsp codesearch read_file read_many_files list_directory list_dir
    grep_search search_file_content file_search semantic_search semanticsearch list_code_usages
    get_errors get_changed_files readlints view_image webfetch websearch web_fetch web_search
    google_web_search fetch_webpage todowrite todoread write_todos manage_todo_list update_plan
    update_topic taskcreate taskget tasklist taskupdate taskoutput question askuserquestion
    ask_user request_user_input enterplanmode exitplanmode enter_plan_mode exit_plan_mode skill
    activate_skill toolsearch listagents schedulewakeup list_background_processes
    read_background_output agent task subagent invoke_agent spawn_agent wait_agent close_agent"""
_ROLES: dict[str, Literal["read", "edit"]] = {
    **dict.fromkeys(_EDITS.split(), "edit"),
    **dict.fromkeys(_READS.split(), "read"),
}


def kind_of(event: str) -> Kind | None:
    return _KINDS.get(event.lower())


def role_of(tool: str) -> Literal["read", "edit", "shell"]:
    return _ROLES.get(re.sub("^copilot_", "", tool.lower()), "shell")
