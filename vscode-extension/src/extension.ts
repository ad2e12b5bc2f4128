import { commands, window, workspace, type ExtensionContext } from "vscode";
import { contents, SCHEME, showDiff } from "./diffs";
import { sayHowToInstall, setUpAgent } from "./program";
import { here, restore, tell, undoInEditor, undoWithPreview } from "./restores";
import { title, type Log, type Options } from "./results";
import { Server } from "./server";
import { summary, Turns, turnsOf, type Item } from "./turns";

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
    ({ log, turn, file }: Item) =>
      restore(running, verb, {
        directory: log.workspace,
        turn: turn?.id,
        paths: file && [file.path],
      });

  const handlers: Record<string, (...args: any[]) => unknown> = {
    undo: travel("undo"),
    redo: travel("redo"),
    undoItem: onItem("undo"),
    redoItem: onItem("redo"),
    undoTo: (item?: Item) => undoTo(running, item),
    undoFile: () => undoInEditor(running, false),
    undoHunk: () => undoInEditor(running, true),
    sessions: () => pickSession(running, turns),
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

async function undoTo(running: Server, item?: Item): Promise<void> {
  if (item?.turn) {
    return undoWithPreview(running, { directory: item.log.workspace, to: item.turn.id });
  }
  const options = item
    ? { directory: item.log.workspace, session: item.session }
    : { directory: here() };
  const log = await running.execute<Log>("log", options);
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
  if (choice)
    await undoWithPreview(running, {
      directory: log.workspace,
      session: log.session,
      to: choice.to,
    });
}

async function pickSession(running: Server, turns: Turns): Promise<void> {
  await turns.refresh(true);
  const sessions = turns.getChildren().map((item) => ({
    item,
    label: turns.sessionLabel(item),
    detail: turnsOf(item).slice(0, 1).map(title).join(),
  }));
  const placeHolder = sessions.length ? "A session" : "No turns yet";
  const { item } = (await window.showQuickPick(sessions, { placeHolder })) ?? {};
  if (!item) return;
  const options = { directory: item.log.workspace, session: item.session };
  const actions = [
    { label: "Show its turns", run: () => turns.view.reveal(item, { expand: true, focus: true }) },
    { label: "Undo its newest turn", run: () => restore(running, "undo", options) },
    { label: "Redo its latest undo", run: () => restore(running, "redo", options) },
    { label: "Undo to a turn…", run: () => undoTo(running, item) },
  ];
  await (await window.showQuickPick(actions, { placeHolder: turns.sessionLabel(item) }))?.run();
}
