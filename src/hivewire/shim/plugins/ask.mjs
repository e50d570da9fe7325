// Hands an event to the shim, which does all the rest. A failure here is "no opinion".
import { spawn, spawnSync } from "node:child_process";
import { watchFile } from "node:fs";
import { connect } from "node:net";

const commands = JSON.parse(process.env.HIVE_HOOKS ?? "{}");
const [residentUrl, secret] = JSON.parse(process.env.HIVE_RESIDENT ?? "null") ?? [];
const costs = new Map(); // that are on their way to the resident: the promise of each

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
  settleCosts();
  return commands[event] ? runAndWait(event, JSON.stringify(payload)) : {};
}

const runAndWait = (event, input) => parsed(spawnSync(commands[event], { input, shell: true }).stdout?.toString());

// A cost comes with each request, so it does not block. It has an id, and counts once if repeated.
export function tellCost(payload) {
  if (!residentUrl) return void tell("CostSample", payload);
  const input = JSON.stringify(payload);
  const finish = (answer) => costs.delete(input) && answer === undefined && runAndWait("CostSample", input);
  costs.set(input, post("CostSample", input).then(finish));
}

function settleCosts() {
  for (const input of costs.keys()) costs.delete(input) && runAndWait("CostSample", input);
}
process.on("exit", settleCosts);

// Resolves to the resident's answer, or to undefined without one. A plain socket takes no proxy.
function post(event, input, signal) {
  return new Promise((resolve) => {
    const [body, chunks] = [Buffer.from(input), []];
    const socket = connect({ host: "127.0.0.1", port: Number(residentUrl.split(":")[2]), noDelay: true });
    const abort = () => socket.destroy();
    signal?.addEventListener("abort", abort);
    socket.on("data", (chunk) => chunks.push(chunk));
    socket.on("error", () => {});
    socket.on("close", () => {
      signal?.removeEventListener("abort", abort);
      resolve(Buffer.concat(chunks).toString().match(/^HTTP\/1.1 200 .*?\r\n\r\n(.*)$/s)?.[1]);
    });
    const headers = `X-Hivewire-Secret: ${secret}\r\nX-Hivewire-Pid: ${process.pid}\r\nConnection: close\r\nContent-Length: ${body.length}`;
    socket.write(Buffer.concat([Buffer.from(`POST /${event} HTTP/1.1\r\n${headers}\r\n\r\n`), body]));
  });
}

// Resolves to {deny, stop, context}. An abort ends the shim, and with it a held call.
export async function ask(event, payload, signal) {
  if (!commands[event]) return {};
  await Promise.all(costs.values()); // a cap may depend on them
  const input = JSON.stringify(payload);
  const answer = residentUrl && !signal?.aborted ? await post(event, input, signal) : undefined;
  if (signal?.aborted) return { deny: "Interrupted." };
  return answer === undefined ? run(event, input, signal) : parsed(answer);
}

function run(event, input, signal) {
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
    shim.stdin.end(input);
  });
}
