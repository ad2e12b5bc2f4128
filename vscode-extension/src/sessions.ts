// Starting, picking, forking and dropping sessions, and taking them elsewhere.
import { join } from "node:path";
import { commands, Uri, window } from "vscode";
import { here, restore, tell, undoTo } from "./restores";
import { oneLine, type Options, type Result, type Session, type Sessions } from "./results";
import type { Server } from "./server";
import { sessionLabel, type Item, type Turns } from "./turns";

interface Target {
  directory: string;
  session: string;
}

const FORMATS = {
  md: { command: "export", name: "Markdown", detail: "The conversation and the diffs" },
  json: { command: "export", name: "JSON", detail: "To import in another copy of the project" },
  html: { command: "share", name: "HTML page", detail: "One file. Nothing is uploaded" },
};

/** Each takes the view's item that it was asked of, or else asks which session is meant. */
export function sessionCommands(server: Server, turns: Turns) {
  async function run(name: string, options: Options): Promise<Result | undefined> {
    const result = await server.execute(name, options);
    if (result) tell(result);
    turns.refreshSoon();
    return result;
  }

  async function pick(placeHolder: string, ask = true): Promise<Target | undefined> {
    const listed = await server.execute<Sessions>("sessions", { directory: here() });
    if (!listed?.ok || !listed.sessions.length) return void (listed && tell(listed));
    const choices = listed.sessions.map(choice);
    const { session } =
      (ask ? await window.showQuickPick(choices, { placeHolder }) : choices[0]) ?? {};
    return session === undefined ? undefined : { directory: listed.workspace, session };
  }

  const on =
    (placeHolder: string, act: (target: Target, item?: Item) => Promise<unknown>, ask = true) =>
    async (item?: Item) => {
      const target = item
        ? { directory: item.log.workspace, session: item.session }
        : await pick(placeHolder, ask);
      if (target) await act(target, item);
    };

  async function drop(target: Target): Promise<void> {
    const plan = await server.execute("drop", { ...target, dryRun: true });
    if (!plan?.ok) return plan && tell(plan);
    const detail = `${plan.shown.lines.join("\n")}\nNo file changes. This cannot be undone.`;
    if (await window.showWarningMessage("Drop this session?", { modal: true, detail }, "Drop")) {
      await run("drop", { ...target });
    }
  }

  async function save(target: Target, format: keyof typeof FORMATS): Promise<void> {
    const { command, name } = FORMATS[format];
    const file = `session-${target.session.replace(/\W/g, "-")}.${format}`;
    const defaultUri = Uri.file(join(target.directory, file));
    const uri = await window.showSaveDialog({ defaultUri, filters: { [name]: [format] } });
    if (!uri) return;
    const options = {
      ...target,
      output: uri.fsPath,
      format: format === "html" ? undefined : format,
    };
    if ((await run(command, options))?.ok && format === "md") {
      await commands.executeCommand("vscode.open", uri);
    }
  }

  async function exportAs(target: Target): Promise<void> {
    const formats = (["md", "json", "html"] as const).map((format) => ({
      format,
      label: FORMATS[format].name,
      detail: FORMATS[format].detail,
    }));
    const chosen = await window.showQuickPick(formats, { placeHolder: "Export as" });
    if (chosen) await save(target, chosen.format);
  }

  async function offer(target: Target): Promise<void> {
    await turns.refresh(true);
    const item = turns
      .getChildren()
      .find(({ log, session }) => log.workspace === target.directory && session === target.session);
    const reveal = (shown: Item) => turns.view.reveal(shown, { expand: true, focus: true });
    const actions = [
      ...(item ? [{ label: "Show its turns", run: () => reveal(item) }] : []),
      { label: "Switch to it", run: () => run("switch", { ...target }) },
      { label: "Undo its newest turn", run: () => restore(server, "undo", { ...target }) },
      { label: "Redo its latest undo", run: () => restore(server, "redo", { ...target }) },
      { label: "Undo to a turn…", run: () => undoTo(server, { ...target }) },
      { label: "Fork it", run: () => run("fork", { ...target }) },
      { label: "Export it…", run: () => exportAs(target) },
      { label: "Drop it…", run: () => drop(target) },
    ];
    await (
      await window.showQuickPick(actions, { placeHolder: `Session ${target.session}` })
    )?.run();
  }

  return {
    sessions: on("A session", offer),
    switch: on("The session to switch to", (target) => run("switch", { ...target })),
    fork: on("", (target, item) => run("fork", { ...target, turn: item?.turn?.id }), false),
    drop: on("The session to drop", drop),
    export: on("The session to export", exportAs),
    share: on("The session to share", (target) => save(target, "html")),
    gc: () => run("gc", { directory: here() }),
    async new() {
      const title = await window.showInputBox({ prompt: "The session's title, if you like" });
      if (title !== undefined) await run("new", { directory: here(), title });
    },
    async import() {
      const [uri] = (await window.showOpenDialog({ filters: { JSON: ["json"] } })) ?? [];
      if (uri) await run("import", { directory: here(), file: uri.fsPath });
    },
  };
}

function choice({ id, agent, title, turns, active }: Session) {
  return {
    session: id,
    label: sessionLabel(id, agent),
    description: `${turns} turn${turns === 1 ? "" : "s"}, ${new Date(active).toLocaleString()}`,
    detail: oneLine(title),
  };
}
