// Hands an event to the shim, which does all the rest. A failure here is "no opinion".
import { spawn, spawnSync } from "node:child_process";
import { watchFile } from "node:fs";

const commands = JSON.parse(process.env.HIVE_HOOKS ?? "{}");

function parsed(printed) {
  try {
    return JSON.parse(printed);
  } catch {
    return {};
  }
}

export function onInterrupt(endTurn) {
  const path = process.env.HIVE_INTERRUPT;
  if (path) watchFile(path, { interval: 200, persistent: false }, (now) => now.mtimeMs && endTurn());
}

// For events that the CLI does not wait for: blocking keeps them in order and ahead of its exit.
export function tell(event, payload) {
  if (!commands[event]) return {};
  const input = JSON.stringify(payload);
  return parsed(spawnSync(commands[event], { input, shell: true }).stdout?.toString());
}

// Resolves to {deny, stop, context}. An abort ends the shim, and with it a held call.
export function ask(event, payload, signal) {
  if (!commands[event]) return Promise.resolve({});
  return new Promise((resolve) => {
    const stdio = ["pipe", "pipe", "ignore"];
    const shim = spawn(commands[event], { stdio, shell: true, detached: process.platform !== "win32" });
    const chunks = [];
    const abort = () => {
      resolve({ deny: "Interrupted." });
      try {
        process.kill(-shim.pid);
      } catch {} // it has ended by itself
    };
    signal?.addEventListener("abort", abort);
    shim.on("error", () => resolve({}));
    shim.stdin.on("error", () => {});
    shim.stdout.on("data", (chunk) => chunks.push(chunk));
    shim.on("close", () => {
      signal?.removeEventListener("abort", abort);
      resolve(parsed(Buffer.concat(chunks).toString()));
    });
    shim.stdin.end(JSON.stringify(payload));
  });
}
