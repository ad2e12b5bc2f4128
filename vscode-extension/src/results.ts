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

export interface Turn {
  id: number;
  session: string;
  agent: string;
  prompt: string;
  reply: string;
  state: "open" | "applied" | "partial" | "undone";
  started: string;
  files: { path: string; status: string; folder?: boolean }[];
  uncertain: string[];
  unprotected: { path: string }[];
}

/** One line of a prompt, in which `$(name)` does not turn into an icon. */
export function title(turn: Turn): string {
  const line = turn.prompt.slice(0, 200).replace(/\s+/g, " ").trim();
  return line.replaceAll("$(", "$\u200b(") || "(no prompt)";
}
