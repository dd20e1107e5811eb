// Starts `gfxasm lsp` with the flags that the settings stand for, and again whenever they change.

import { commands, type ExtensionContext, window, workspace } from "vscode";
import { LanguageClient } from "vscode-languageclient/node";

let client: LanguageClient | undefined;
/** Restarts run one after another, so that no server is left behind. */
let restarts: Promise<void> = Promise.resolve();

function serverFlags(): string[] {
  const settings = workspace.getConfiguration("gfxasm");
  const target = settings.get<string>("target", "").trim();
  return [
    ...(target ? [`--mcpu=${target}`] : []),
    ...settings.get<string[]>("includeDirectories", []).map((directory) => `--include-dir=${directory}`),
    ...settings.get<string[]>("arguments", []),
  ];
}

export function activate(context: ExtensionContext): void {
  const outputChannel = window.createOutputChannel("gfxasm", { log: true });
  const fileEvents = workspace.createFileSystemWatcher("**/*.{s,S,sx,amdgcn,asm,inc,h}");

  async function start(): Promise<void> {
    await deactivate();
    if (!workspace.isTrusted) return;
    const command = workspace.getConfiguration("gfxasm").get<string>("path") || "gfxasm";
    const documentSelector = ["file", "untitled"].map((scheme) => ({ scheme, language: "amdgcn" }));
    const server = { command, args: ["lsp", ...serverFlags()] };
    client = new LanguageClient("gfxasm", server, { documentSelector, outputChannel, synchronize: { fileEvents } });
    try {
      await client.start();
    } catch {
      void window.showErrorMessage("gfxasm did not start. Check the setting gfxasm.path, and the output of gfxasm.");
    }
  }
  const restart = (): Promise<void> => (restarts = restarts.then(start, start));

  context.subscriptions.push(
    outputChannel,
    fileEvents,
    commands.registerCommand("gfxasm.restart", restart),
    workspace.onDidGrantWorkspaceTrust(restart),
    workspace.onDidChangeConfiguration((change) => change.affectsConfiguration("gfxasm") && restart()),
  );
  void restart();
}

export async function deactivate(): Promise<void> {
  const old = client;
  client = undefined;
  if (old?.isRunning()) await old.dispose();
}
