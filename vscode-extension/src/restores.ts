// Undo and redo, with their previews and conflicts.
import { realpath } from "node:fs/promises";
import { dirname, join } from "node:path";
import { window, workspace } from "vscode";
import { showDiff } from "./diffs";
import { title, type Log, type Options, type Restored, type Result } from "./results";
import type { Server } from "./server";
import { summary } from "./turns";

type Verb = "undo" | "redo";

/** The active file's folder. Without one, the server picks the folder that was last active. */
export function here(): string | undefined {
  const uri = window.activeTextEditor?.document.uri;
  return (uri?.scheme === "file" && workspace.getWorkspaceFolder(uri)?.uri.fsPath) || undefined;
}

export function tell({ shown }: Result): void {
  const show = {
    info: window.showInformationMessage,
    warning: window.showWarningMessage,
    error: window.showErrorMessage,
  };
  void show[shown.level](shown.line);
}

export async function restore(server: Server, verb: Verb, options: Options): Promise<void> {
  const result = await server.execute<Restored>(verb, options);
  if (result?.error?.code === "conflict") await settle(server, verb, options, result);
  else if (result) tell(result);
}

/** Shows what would happen first, if that is more than one turn. */
export async function undoWithPreview(server: Server, options: Options): Promise<void> {
  const plan = await server.execute<Restored>("undo", { ...options, dryRun: true });
  if (!plan) return;
  if (plan.turns?.length > 1) {
    const [first = "", ...rest] = plan.shown.lines;
    const question = plan.ok ? first : `Undo ${plan.turns.length} turns?`;
    const detail = (plan.ok ? rest.slice(0, -1) : plan.shown.lines.slice(0, -1)).join("\n");
    if (!(await window.showWarningMessage(question, { modal: true, detail }, "Undo"))) return;
  }
  await restore(server, "undo", options);
}

export async function undoTo(server: Server, options: Options): Promise<void> {
  const log = await server.execute<Log>("log", options);
  if (!log?.ok || !log.turns.length) return log && tell(log);
  const standing = log.turns.filter((turn) => turn.state !== "undone").slice(1);
  const choices = [
    ...standing.map((turn) => ({
      to: turn.id,
      label: `${turn.id}  ${title(turn)}`,
      description: summary(turn),
    })),
    { to: 0, label: "Before the first turn" },
  ];
  const placeHolder = "The last turn to keep. Every later one is undone.";
  const choice = await window.showQuickPick(choices, { placeHolder });
  const where = { directory: log.workspace, session: log.session };
  if (choice) await undoWithPreview(server, { ...where, to: choice.to });
}

export async function undoInEditor(server: Server, hunk: boolean): Promise<void> {
  const editor = window.activeTextEditor;
  if (editor?.document.uri.scheme !== "file") {
    return void window.showWarningMessage("unturn: the active editor shows no file.");
  }
  const { document } = editor;
  // A hunk is found by its line on disk.
  if (hunk && document.isDirty) {
    const question = "This file has unsaved edits.";
    const choice = await window.showWarningMessage(question, { modal: true }, "Save and undo");
    if (!choice || !(await document.save())) return;
  }
  const file = document.uri.fsPath;
  const line = hunk ? editor.selection.active.line + 1 : undefined;
  await restore(server, "undo", { directory: dirname(file), paths: [file], line, newest: true });
}

async function settle(server: Server, verb: Verb, options: Options, result: Restored) {
  const { conflicts, turns, workspace: root } = result;
  const unsaved = await dirtyDocuments(conflicts.map(({ path }) => join(root, path)));
  const retry = (extra: Options) => restore(server, verb, { ...options, ...extra });
  const choices: Record<string, () => Promise<void>> = {};
  if (unsaved.length) {
    choices[`Save and ${verb}`] = async () => {
      const saved = await Promise.all(unsaved.map((document) => document.save()));
      if (saved.every(Boolean)) await retry({});
    };
  }
  choices["Show diff"] = async () => {
    const paths = conflicts.map(({ path }) => path);
    const log = await server.execute<Log>("log", { directory: root, all: true, paths });
    const turn = log?.turns.find(({ id }) => turns.includes(id));
    const own = turn?.files.map(({ path }) => path).filter((path) => paths.includes(path));
    if (turn && own) await showDiff(root, turn.id, own);
  };
  if (conflicts.every(({ lines }) => lines.length)) {
    choices.Markers = () => retry({ markers: true });
  }
  choices.Force = () => retry({ force: true, markers: false });

  const [first = "", ...rest] = result.shown.lines.slice(0, -1);
  const force =
    "Force takes the turn's side. What is on disk is stored first, and unsaved edits stay in their editor.";
  const detail = [...rest, force].join("\n");
  const choice = await window.showWarningMessage(
    first,
    { modal: true, detail },
    ...Object.keys(choices),
  );
  if (choice) await choices[choice]?.();
}

async function dirtyDocuments(paths: string[]) {
  const real = (path: string) => realpath(path).catch(() => path);
  const wanted = await Promise.all(paths.map(real));
  const dirty = [...workspace.textDocuments, ...workspace.notebookDocuments].filter(
    (document) => document.isDirty && document.uri.scheme === "file",
  );
  const places = await Promise.all(dirty.map((document) => real(document.uri.fsPath)));
  return dirty.filter((_, index) => wanted.includes(places[index] ?? ""));
}
