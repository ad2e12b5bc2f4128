// Find the `unturn` program, and run its `setup`.
import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, isAbsolute, join } from "node:path";
import { commands, window, workspace } from "vscode";

const AGENTS = {
  claude: "Claude Code",
  codex: "Codex",
  gemini: "Gemini CLI",
  opencode: "OpenCode",
  cursor: "Cursor",
  copilot: "Copilot in VS Code",
};

/** Only absolute paths count, so that a project cannot supply the program. */
export function findProgram(): string | undefined {
  const chosen = workspace.getConfiguration("unturn").get<string>("path", "");
  const name = process.platform === "win32" ? "unturn.exe" : "unturn";
  const folders = [...(process.env.PATH ?? "").split(delimiter), join(homedir(), ".local", "bin")];
  const candidates = chosen
    ? [chosen.replace(/^~(?=[/\\])/, homedir())]
    : folders.map((folder) => join(folder, name));
  return candidates.find((path) => isAbsolute(path) && existsSync(path));
}

export async function sayHowToInstall(): Promise<void> {
  const message =
    "The unturn program was not found. Install it with `pipx install .` in a clone of unturn, " +
    "or give its full path in the setting unturn.path.";
  const choice = await window.showErrorMessage(message, "Try Again", "Open Setting");
  if (choice === "Try Again") await commands.executeCommand("unturn.restart");
  else if (choice) await commands.executeCommand("workbench.action.openSettings", "unturn.path");
}

export async function setUpAgent(): Promise<void> {
  const program = findProgram();
  if (!program) return sayHowToInstall();
  const items = Object.entries(AGENTS).map(([name, label]) => ({ name, label }));
  const agent = await window.showQuickPick(items, { placeHolder: "The agent to connect" });
  if (!agent) return;
  execFile(program, ["setup", agent.name], { cwd: homedir() }, (error, output, errors) => {
    const [first = "", ...rest] = (error ? errors || error.message : output).trim().split("\n");
    const show = error ? window.showErrorMessage : window.showInformationMessage;
    void show(first, { modal: true, detail: rest.join("\n") });
  });
}
