// The unturn plugin for OpenCode 1.x (`server`) and 2.x (`setup`).
// It only reports what OpenCode does. OpenCode rewinds the conversation, and unturn the files.
import { spawn } from "node:child_process";
import { createInterface } from "node:readline";

const UNTURN = ["unturn"];
const PATIENCE_MS = 70_000;
const RPC = { id: "unturn", methods: {}, events: { answer: { schema: { type: "object" } } } };

/** @typedef {{notice?: string, message?: string, blocks?: boolean, rewound?: string | null}} Answer */
/** @typedef {Record<string, any>} Json */

/** One `unturn hook opencode`, which answers each line with a line. */
class Hook {
  /** @type {((answer: Answer | null) => void)[]} */
  waiting = [];
  gone = false;

  constructor() {
    this.child = spawn(UNTURN[0], [...UNTURN.slice(1), "hook", "opencode"], {
      stdio: ["pipe", "pipe", "ignore"],
      windowsHide: true,
    });
    const giveUp = () => {
      this.gone = true;
      for (const resolve of this.waiting.splice(0)) resolve(null);
    };
    this.child.on("error", giveUp).on("close", giveUp).stdin.on("error", giveUp);
    createInterface(this.child.stdout).on("line", (line) => {
      this.waiting.shift()?.(line.startsWith("{") ? JSON.parse(line) : null);
    });
  }

  /** @param {Json} payload @returns {Promise<Answer | null>} */
  ask(payload) {
    return new Promise((resolve) => {
      const timer = setTimeout(() => this.child.kill(), PATIENCE_MS);
      this.waiting.push((answer) => {
        clearTimeout(timer);
        resolve(answer);
      });
      this.child.stdin.write(`${JSON.stringify(payload)}\n`);
    });
  }
}

/** What both versions have in common. */
class Reporter {
  /** @type {Hook | undefined} */
  hook;
  /** @type {Promise<unknown>} */
  order = Promise.resolve();
  /** The session at the top, for each one seen. @type {Map<string, string>} */
  roots = new Map();
  /** @type {Map<string, string>} */
  replies = new Map();
  /** Each session's latest prompt. @type {Map<string, string>} */
  prompts = new Map();
  /** Each session's first hidden message, or "". @type {Map<string, string>} */
  hidden = new Map();
  /** @type {Map<string, {session: string, fields: Json, began: number, permission?: string}>} */
  calls = new Map();

  /**
   * @param {string} directory
   * @param {(session: string) => Promise<string | undefined>} parentOf
   * @param {(session: string, answer: Answer) => unknown} show
   */
  constructor(directory, parentOf, show) {
    this.directory = directory;
    this.parentOf = parentOf;
    this.show = show;
  }

  /** @param {string} session @returns {Promise<string>} */
  async rootOf(session) {
    let root = this.roots.get(session);
    if (!root) {
      const parent = await this.parentOf(session).catch(() => undefined);
      root = parent ? await this.rootOf(parent) : session;
      this.roots.set(session, root);
    }
    return root;
  }

  /**
   * Events are sent in order, but none waits for the answer to another: `opencode run` exits as
   * soon as it is idle.
   * @param {string} event @param {string} session @param {Json} fields @returns {Promise<Answer>}
   */
  async report(event, session, fields = {}) {
    const sent = this.order.then(async () => {
      const root = await this.rootOf(session);
      if (!this.hook || this.hook.gone) this.hook = new Hook();
      const who = { session_id: root, agent_id: root === session ? "" : session };
      const where = {
        cwd: this.directory,
        agent_pid: process.pid,
        prompt_id: this.prompts.get(root),
      };
      return [this.hook.ask({ hook_event_name: event, ...who, ...where, ...fields })];
    });
    this.order = sent.catch(() => {});
    const answer = await sent.then(([pending]) => pending).catch(() => null);
    if (answer) return answer;
    const message = `unturn: cannot run ${UNTURN[0]}, so files are not protected or put back.`;
    return { message, blocks: event === "Rewind" };
  }

  /** Throws, which keeps it from the model, if it was a command. Returns a notice for the model.
   * @param {string} session @param {string} id @param {string} prompt */
  async prompt(session, id, prompt) {
    const answer = await this.report("UserPromptSubmit", session, { prompt_id: id, prompt });
    if (answer.blocks) this.refuse(session, answer);
    if (answer.message) await this.show(session, answer);
    this.prompts.set(session, id);
    this.hidden.set(session, "");
    return answer.notice;
  }

  /** @param {string} session @param {Answer} answer */
  refuse(session, { message }) {
    // OpenCode words the error as "Failed to send prompt". A later message takes its place.
    setTimeout(() => this.show(session, { message }), 400);
    throw new Error(message);
  }

  /** @param {string} session @param {string} id @param {string} tool @param {unknown} input */
  async start(session, id, tool, input) {
    const fields = { tool_use_id: id, tool_name: tool, tool_input: input };
    const answer = await this.report("PreToolUse", session, fields);
    this.calls.set(id, { session, fields, began: Date.now() });
    if (answer.message) await this.show(session, answer);
  }

  /** @param {string} id @param {boolean} failed */
  async end(id, failed) {
    const call = this.calls.get(id);
    if (!call) return;
    this.calls.delete(id);
    const duration_ms = call.permission ? 0 : Date.now() - call.began;
    const event = failed ? "PostToolUseFailure" : "PostToolUse";
    await this.report(event, call.session, { ...call.fields, duration_ms });
  }

  /** A call really begins when its permission is given. @param {string} type @param {Json} data */
  permission(type, data) {
    for (const [id, call] of this.calls) {
      if (type === "permission.asked" && id === (data.tool?.callID ?? data.source?.id)) {
        call.permission = data.id;
        void this.report("PermissionRequest", call.session, call.fields);
      } else if (type === "permission.replied" && call.permission === data.requestID) {
        Object.assign(call, { permission: undefined, began: Date.now() });
      }
    }
  }

  /** @param {string} session @param {boolean} interrupted */
  stop(session, interrupted) {
    const last_assistant_message = this.replies.get(session);
    this.replies.delete(session);
    const asking = [...this.calls.values()].some((c) => c.session === session && c.permission);
    const reason = asking ? "permission_denied" : "stop";
    if (interrupted) void this.report("Interrupt", session, { reason });
    void this.report("Stop", session, { last_assistant_message });
  }

  /** If the answer `blocks`, the conversation must go back to `rewound`.
   * @param {string} session @param {string} message */
  async rewind(session, message) {
    const before = this.hidden.get(session);
    if (before === message) return {};
    this.hidden.set(session, message);
    const answer = await this.report("Rewind", session, { prompt_id: message });
    if (!message && before === undefined && answer.rewound == null) return {};
    answer.rewound ??= before ?? "";
    if (answer.message) await this.show(session, answer);
    return answer;
  }

  /** The hidden messages are dropped for good. @param {string} session */
  commit(session) {
    if (this.hidden.get(session) !== "") void this.report("RewindCommitted", session);
    this.hidden.set(session, "");
  }

  close() {
    this.hook?.child.stdin.end();
  }
}

/** @param {Json} context */
async function server({ client, directory }) {
  const reporter = new Reporter(
    directory,
    async (id) => (await client.session.get({ path: { id } })).data?.parentID,
    (_, { message, blocks, rewound }) => {
      const variant = blocks ? "error" : rewound == null ? "warning" : "success";
      const duration = variant === "success" ? 5000 : 15_000;
      const body = { title: "unturn", message, variant, duration };
      return client.tui.showToast({ body }).catch(() => {});
    },
  );

  /** @param {Json} session */
  async function follow({ id, revert }) {
    const { blocks, rewound } = await reporter.rewind(id, revert?.messageID ?? "");
    if (!blocks) return;
    const back = rewound ? client.session.revert : client.session.unrevert;
    await back.call(client.session, { path: { id }, body: rewound && { messageID: rewound } });
  }

  /** @type {Record<string, (input: Json, output: Json) => Promise<void>>} */
  const hooks = {
    async config(config) {
      config.snapshot = false;
    },
    async "chat.message"({ sessionID }, { message, parts }) {
      if (parts.every((/** @type {Json} */ part) => part.synthetic)) return; // nobody typed it
      const typed = parts.filter((/** @type {Json} */ p) => p.type === "text" && !p.synthetic);
      const prompt = typed.map((/** @type {Json} */ part) => part.text).join("\n");
      const text = await reporter.prompt(sessionID, message.id, prompt);
      const id = `${parts.at(-1)?.id ?? `prt_${message.id}`}n`;
      if (text)
        parts.push({ id, sessionID, messageID: message.id, type: "text", text, synthetic: true });
    },
    "tool.execute.before": ({ sessionID, callID, tool }, { args }) =>
      reporter.start(sessionID, callID, tool, args),
    "tool.execute.after": ({ callID }) => reporter.end(callID, false),
    async "experimental.text.complete"({ sessionID }, { text }) {
      reporter.replies.set(sessionID, text);
    },
    async event({ event: { type, properties: data } }) {
      if (type === "session.idle") reporter.stop(data.sessionID, false);
      else if (type === "session.error" && data.error?.name === "MessageAbortedError")
        reporter.stop(data.sessionID, true);
      else if (type === "message.part.updated" && data.part.state?.status === "error")
        await reporter.end(data.part.callID, true);
      else if (type === "message.removed") reporter.commit(data.sessionID);
      else if (type === "session.updated" && !data.info.parentID) await follow(data.info);
      else if (type.startsWith("permission.")) reporter.permission(type, data);
    },
    async dispose() {
      reporter.close();
    },
  };
  return hooks;
}

/** @param {Json} context */
async function setup({ location, session, tool, event, rpc }) {
  if (!session) return undefined; // 1.x calls this too, with less to offer
  // A server plugin can neither show a message nor move the conversation. tui.js does both.
  const screen = await rpc.register(RPC, {});
  const reporter = new Reporter(
    location.directory,
    async (sessionID) => (await session.get({ sessionID })).parentID,
    (sessionID, answer) => screen.events.emit("answer", { sessionID, ...answer }).catch(() => {}),
  );

  await session.hook("prompt", async (/** @type {Json} */ { sessionID, messageID, prompt }) => {
    // This prompt would drop the hidden messages for good, so their files must be undone by now.
    const hidden = (await session.get({ sessionID })).revert?.messageID;
    const rewind = hidden && (await reporter.report("Rewind", sessionID, { prompt_id: hidden }));
    if (rewind?.blocks) reporter.refuse(sessionID, rewind);
    const text = await reporter.prompt(sessionID, messageID, prompt.text);
    if (text) await session.synthetic({ sessionID, text, resume: false });
  });
  await tool.hook("execute.before", (/** @type {Json} */ call) =>
    reporter.start(call.sessionID, call.id, call.tool, call.input),
  );
  await tool.hook("execute.after", (/** @type {Json} */ call) =>
    reporter.end(call.id, call.status === "error"),
  );

  const stopping = new AbortController();
  async function listen() {
    for await (const { type, data, location: at } of event.subscribe({ signal: stopping.signal })) {
      const id = data?.sessionID;
      if (at ? at.directory !== location.directory : !reporter.roots.has(id)) continue;
      if (type === "session.text.ended") reporter.replies.set(id, data.text);
      else if (/^session\.execution\.(succeeded|failed|interrupted)$/.test(type))
        reporter.stop(id, type.endsWith("interrupted"));
      else if (type === "session.revert.staged") void reporter.rewind(id, data.revert.messageID);
      else if (type === "session.revert.cleared") void reporter.rewind(id, "");
      else if (type === "session.revert.committed") reporter.commit(id);
      else if (type.startsWith("permission.")) reporter.permission(type, data);
    }
  }
  listen().catch(() => {});
  return () => {
    stopping.abort();
    reporter.close();
  };
}

export default { id: "unturn", server, setup };
