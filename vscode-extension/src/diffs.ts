// A turn's changes in VS Code's own diff editors.
import { basename } from "node:path";
import { commands, Uri, type TextDocumentContentProvider } from "vscode";
import type { Server } from "./server";

export const SCHEME = "unturn";

function sides(directory: string, turn: number, path: string): [Uri, Uri] {
  // An open turn changes, and VS Code keeps what it has once been given for an address.
  const at = Date.now();
  const side = (which: string) =>
    Uri.from({
      scheme: SCHEME,
      path: `/${path}`,
      query: JSON.stringify({ directory, turn, which, at }),
    });
  return [side("before"), side("after")];
}

export function contents(server: Server): TextDocumentContentProvider {
  return {
    async provideTextDocumentContent(uri) {
      const { directory, turn, which } = JSON.parse(uri.query);
      const params = { directory, turn, path: uri.path.slice(1) };
      const result = await server.request<Record<string, any>>("unturn/sides", params);
      if (!result?.ok) throw new Error(result?.error.message ?? "unturn is not running.");
      return result[which];
    },
  };
}

export async function showDiff(directory: string, turn: number, paths: string[]): Promise<void> {
  const [only] = paths;
  if (only && paths.length === 1) {
    const label = `${basename(only)} (turn ${turn})`;
    await commands.executeCommand("vscode.diff", ...sides(directory, turn, only), label);
  } else {
    const all = paths.map((path) => {
      const [before, after] = sides(directory, turn, path);
      return [after, before, after];
    });
    await commands.executeCommand("vscode.changes", `Turn ${turn}`, all);
  }
}
