// The `unturn lsp` of this window.
import { homedir } from "node:os";
import { commands, EventEmitter, window, workspace, type Disposable, type Uri } from "vscode";
import { LanguageClient, State } from "vscode-languageclient/node";
import { findProgram, sayHowToInstall } from "./program";
import type { Options, Result } from "./results";

class Client extends LanguageClient {
  /** The server's commands have the names of ours, which wrap them. */
  override registerFeature(feature: Parameters<LanguageClient["registerFeature"]>[0]): void {
    const method = "registrationType" in feature && feature.registrationType.method;
    if (method !== "workspace/executeCommand") super.registerFeature(feature);
  }
}

export class Server implements Disposable {
  private readonly changes = new EventEmitter<void>();
  /** Fires when turns have changed, whoever changed them. */
  readonly onChange = this.changes.event;
  private readonly log = window.createOutputChannel("unturn", { log: true });
  private client: Promise<Client | undefined> = Promise.resolve(undefined);
  private reported = "";

  /** One restart at a time. */
  async restart(): Promise<boolean> {
    this.client = this.client.then(async (old) => {
      await old?.dispose().catch(() => {});
      return this.start();
    });
    const running = Boolean(await this.client);
    await commands.executeCommand("setContext", "unturn.missing", !running);
    this.changes.fire();
    return running;
  }

  async dispose(): Promise<void> {
    await (await this.client)?.dispose();
  }

  /** Sends nothing unless a buffer was opened, closed, saved or first changed. */
  async reportBuffers(): Promise<void> {
    const client = await this.client;
    // Tabs cover notebooks and custom editors, and those that are not loaded yet.
    const tabs = window.tabGroups.all
      .flatMap((group) => group.tabs)
      .map(({ input, isDirty }) => ({ uri: (input as { uri?: Uri } | undefined)?.uri, isDirty }));
    const files = [...workspace.textDocuments, ...tabs].filter(({ uri }) => uri?.scheme === "file");
    const uris = (dirty: boolean) => [
      ...new Set(files.filter(({ isDirty }) => isDirty === dirty).map(({ uri }) => `${uri}`)),
    ];
    const states = { clean: uris(false), unsaved: uris(true) };
    if (!client?.isRunning() || JSON.stringify(states) === this.reported) return;
    this.reported = JSON.stringify(states);
    await client.sendNotification("unturn/buffers", states);
  }

  /** Undefined if there is no server. The user hears of that unless the request is `quiet`. */
  async execute<T extends Result>(name: string, options: Options, quiet = false) {
    await this.reportBuffers();
    const params = { command: `unturn.${name}`, arguments: [options] };
    return this.request<T>("workspace/executeCommand", params, quiet);
  }

  async request<T>(method: string, params: object, quiet = false): Promise<T | undefined> {
    const client = await this.client;
    if (!client && !quiet) void sayHowToInstall();
    return client?.sendRequest<T>(method, params);
  }

  private async start(): Promise<Client | undefined> {
    const command = findProgram();
    this.log.info(command ? `Using ${command}` : "The unturn program was not found");
    if (!command) return undefined;
    const client = new Client(
      "unturn",
      { command, args: ["lsp"], options: { cwd: homedir() } },
      {
        documentSelector: [{ scheme: "file" }],
        outputChannel: this.log,
        synchronize: { configurationSection: "unturn" },
        initializationOptions: { ownClient: true },
      },
    );
    client.onNotification("unturn/changed", ({ message }: { message: string | null }) => {
      if (message) window.setStatusBarMessage(message.replaceAll("$(", "\\$("), 8000);
      this.changes.fire();
    });
    client.onDidChangeState(({ newState }) => {
      this.reported = "";
      if (newState === State.Running) void this.reportBuffers();
    });
    return client.start().then(
      () => client,
      () => undefined,
    );
  }
}
