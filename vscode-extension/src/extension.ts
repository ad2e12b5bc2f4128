import { commands, window, workspace, type ExtensionContext } from "vscode";
import { contents, SCHEME, showDiff } from "./diffs";
import { sayHowToInstall, setUpAgent } from "./program";
import { here, restore, undoInEditor, undoTo, undoWithPreview } from "./restores";
import type { Options } from "./results";
import { Server } from "./server";
import { sessionCommands } from "./sessions";
import { Turns, type Item } from "./turns";

let server: Server | undefined;

export async function activate(context: ExtensionContext): Promise<void> {
  const running = (server = new Server());
  const turns = new Turns(running);
  const report = () => running.reportBuffers();
  const restart = async () => {
    if (!(await running.restart())) void sayHowToInstall();
  };
  // A code action gives options. The view's own buttons give whatever item is selected.
  const travel = (verb: "undo" | "redo") => (given?: Options) =>
    restore(running, verb, given && !("log" in given) ? given : { directory: here() });
  const onItem =
    (verb: "undo" | "redo") =>
    ({ log, session, turn, file }: Item) =>
      restore(running, verb, {
        directory: log.workspace,
        session,
        turn: turn?.id,
        paths: file && [file.path],
      });

  const handlers: Record<string, (...args: any[]) => unknown> = {
    undo: travel("undo"),
    redo: travel("redo"),
    undoItem: onItem("undo"),
    redoItem: onItem("redo"),
    undoTo: (item?: Item) =>
      item?.turn
        ? undoWithPreview(running, {
            directory: item.log.workspace,
            session: item.session,
            to: item.turn.id,
          })
        : undoTo(running, { directory: item?.log.workspace ?? here(), session: item?.session }),
    undoFile: () => undoInEditor(running, false),
    undoHunk: () => undoInEditor(running, true),
    ...sessionCommands(running, turns),
    setup: setUpAgent,
    refresh: () => turns.refresh(true),
    restart,
    showDiff,
  };
  context.subscriptions.push(
    turns,
    ...Object.entries(handlers).map(([name, run]) =>
      commands.registerCommand(`unturn.${name}`, run),
    ),
    running.onChange(() => turns.refreshSoon()),
    workspace.registerTextDocumentContentProvider(SCHEME, contents(running)),
    workspace.onDidChangeWorkspaceFolders(() => turns.refreshSoon()),
    workspace.onDidChangeConfiguration(
      (event) => event.affectsConfiguration("unturn.path") && restart(),
    ),
    ...[
      workspace.onDidOpenTextDocument,
      workspace.onDidChangeTextDocument,
      workspace.onDidSaveTextDocument,
      workspace.onDidCloseTextDocument,
      window.tabGroups.onDidChangeTabs,
    ].map((on) => on(report)),
  );
  await restart();
}

export async function deactivate(): Promise<void> {
  await server?.dispose();
}
