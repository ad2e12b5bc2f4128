// The parts of the language server's results that are used here.

export type Options = Record<string, unknown>;

export interface Result {
  ok: boolean;
  error?: { code: string };
  workspace: string;
  shown: { line: string; level: "info" | "warning" | "error"; lines: string[] };
}

export interface Restored extends Result {
  turns: number[];
  conflicts: { path: string; reason: string; lines: unknown[] }[];
}

export interface Log extends Result {
  session: string | null;
  turns: Turn[];
}

export interface Sessions extends Result {
  sessions: Session[];
}

export interface Session {
  id: string;
  title: string;
  agent: string;
  active: string;
  turns: number;
}

export interface Turn {
  id: number;
  session: string;
  sharedWith: string[];
  agent: string;
  prompt: string;
  reply: string;
  state: "open" | "applied" | "partial" | "undone";
  started: string;
  files: { path: string; status: string; folder?: boolean }[];
  uncertain: string[];
  unprotected: { path: string }[];
}

/** One line of a text, in which `$(name)` does not turn into an icon. */
export function oneLine(text: string): string {
  return text.slice(0, 200).replace(/\s+/g, " ").trim().replaceAll("$(", "$\u200b(");
}

export function title(turn: Turn): string {
  return oneLine(turn.prompt) || "(no prompt)";
}
