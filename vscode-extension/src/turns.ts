// The view of sessions, turns and files, and the status bar item.
import { basename, dirname, join } from "node:path";
import {
  EventEmitter,
  StatusBarAlignment,
  ThemeIcon,
  TreeItem,
  TreeItemCollapsibleState,
  Uri,
  window,
  workspace,
  type Disposable,
  type TreeDataProvider,
} from "vscode";
import { oneLine, title, type Log, type Sessions, type Turn } from "./results";
import type { Server } from "./server";

const ICONS = {
  open: "sync~spin",
  applied: "check",
  partial: "circle-large-outline",
  undone: "discard",
};
const SHOWN_TURNS = 100;
const SHOWN_FILES = 500;

export interface Item {
  log: Log;
  session: string;
  turn?: Turn;
  file?: Turn["files"][number];
}

export class Turns implements TreeDataProvider<Item>, Disposable {
  private readonly changes = new EventEmitter<void>();
  readonly onDidChangeTreeData = this.changes.event;
  readonly view = window.createTreeView("unturn.turns", { treeDataProvider: this });
  private readonly bar = window.createStatusBarItem("unturn", StatusBarAlignment.Left);
  private logs: Log[] = [];
  private readonly listings = new Map<string, Sessions>();
  private timer: NodeJS.Timeout | undefined;

  constructor(private readonly server: Server) {
    this.bar.name = "unturn";
    this.bar.command = "unturn.turns.focus";
    this.view.onDidChangeVisibility(() => this.refreshSoon());
  }

  dispose(): void {
    clearTimeout(this.timer);
    this.view.dispose();
    this.bar.dispose();
  }

  /** An agent at work changes its turn with every tool. */
  refreshSoon(): void {
    this.timer ??= setTimeout(() => {
      this.timer = undefined;
      void this.refresh(this.view.visible).catch(() => {});
    }, 250);
  }

  /** Unless `whole`, only what the status bar needs is fetched. */
  async refresh(whole: boolean): Promise<void> {
    const logs = new Map<string, Log>();
    for (const { uri } of workspace.workspaceFolders ?? []) {
      const options = {
        directory: uri.fsPath,
        all: true,
        brief: true,
        limit: whole ? SHOWN_TURNS : 10,
      };
      const log = await this.server.execute<Log>("log", options, true);
      if (!log?.ok || !log.session) continue;
      logs.set(log.workspace, log);
      const where = { directory: uri.fsPath };
      const listing = whole && (await this.server.execute<Sessions>("sessions", where, true));
      if (listing && listing.ok) this.listings.set(log.workspace, listing);
    }
    this.logs = [...logs.values()];
    this.changes.fire();
    this.updateBar();
  }

  getChildren(item?: Item): Item[] {
    if (!item) {
      return this.logs.flatMap((log) =>
        (this.listings.get(log.workspace)?.sessions ?? [])
          .map(({ id }) => ({ log, session: id }))
          .filter((each) => each.session === log.session || turnsOf(each).length),
      );
    }
    if (item.turn) return item.turn.files.slice(0, SHOWN_FILES).map((file) => ({ ...item, file }));
    return turnsOf(item).map((turn) => ({ ...item, turn }));
  }

  getParent({ log, session, turn, file }: Item): Item | undefined {
    return file ? { log, session, turn } : turn && { log, session };
  }

  getTreeItem(item: Item): TreeItem {
    const { log, session, turn, file } = item;
    const shown = !turn
      ? this.sessionItem(item)
      : file
        ? fileItem(log, turn, file)
        : turnItem(turn);
    shown.id = JSON.stringify([log.workspace, session, turn?.id, file?.path]);
    if (turn) {
      const undoable = turn.state !== "undone" && "undoable";
      const redoable = ["undone", "partial"].includes(turn.state) && "redoable";
      shown.contextValue = [file ? "file" : "turn", undoable, redoable].filter(Boolean).join(" ");
    }
    return shown;
  }

  private sessionItem({ log, session }: Item): TreeItem {
    const { Expanded, Collapsed } = TreeItemCollapsibleState;
    const about = this.listings.get(log.workspace)?.sessions.find(({ id }) => id === session);
    const folder = this.logs.length > 1 ? `${basename(log.workspace)}: ` : "";
    const active = session === log.session;
    const shown = new TreeItem(
      folder + sessionLabel(session, about?.agent),
      active ? Expanded : Collapsed,
    );
    shown.iconPath = new ThemeIcon("comment-discussion");
    shown.description = [active && "last active", oneLine(about?.title ?? "")]
      .filter(Boolean)
      .join(", ");
    shown.contextValue = "session";
    return shown;
  }

  private updateBar(): void {
    const active = this.logs.flatMap((log) => turnsOf({ log, session: log.session ?? "" }));
    const standing = active.filter((turn) => turn.state !== "undone");
    const [turn] = standing.sort((a, b) => b.started.localeCompare(a.started));
    const icon = turn?.state === "open" ? ICONS.open : "history";
    this.bar.text = `$(${icon}) ${turn ? `Turn ${turn.id}` : active.length ? "Turns undone" : "No turns"}`;
    this.bar.tooltip = turn ? `unturn would undo: ${title(turn)}` : "Show the agents' turns";
    if (this.logs.length) this.bar.show();
    else this.bar.hide();
  }
}

function turnsOf({ log, session }: Item): Turn[] {
  return log.turns.filter((turn) => turn.session === session || turn.sharedWith.includes(session));
}

export function sessionLabel(id: string, agent?: string): string {
  return oneLine(agent ? `${agent} in ${id}` : `Session ${id}`);
}

export function summary({ state, files, uncertain, unprotected }: Turn): string {
  const notes = [
    state !== "applied" && state,
    `${files.length || "no"} file${files.length === 1 ? "" : "s"}`,
    uncertain.length && `${uncertain.length} uncertain`,
    unprotected.length && `${unprotected.length} unprotected`,
  ];
  return notes.filter(Boolean).join(", ");
}

function turnItem(turn: Turn): TreeItem {
  const { Collapsed, None } = TreeItemCollapsibleState;
  const shown = new TreeItem(`${turn.id}  ${title(turn)}`, turn.files.length ? Collapsed : None);
  shown.iconPath = new ThemeIcon(ICONS[turn.state]);
  shown.description = summary(turn);
  const texts = [new Date(turn.started).toLocaleString(), turn.prompt, turn.reply];
  shown.tooltip = texts
    .map((text) => text.slice(0, 600))
    .filter(Boolean)
    .join("\n\n");
  return shown;
}

function fileItem(log: Log, turn: Turn, { path, status, folder }: Turn["files"][number]): TreeItem {
  const shown = new TreeItem(Uri.file(join(log.workspace, path)));
  shown.iconPath = folder ? ThemeIcon.Folder : ThemeIcon.File;
  const notes = [
    path.includes("/") && dirname(path),
    status,
    turn.uncertain.includes(path) && "uncertain",
  ];
  shown.description = notes.filter(Boolean).join(", ");
  if (!folder) {
    const diff = [log.workspace, turn.id, [path]];
    shown.command = { command: "unturn.showDiff", title: "Show diff", arguments: diff };
  }
  return shown;
}
