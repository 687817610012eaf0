// A babysitter process that has bulkhead run the loop beside this file. Each gate becomes a breakpoint.
//
//   babysitter run:create --process-id NAME --entry process.mjs#process --inputs inputs.json
//
// Nothing here comes from the loop file. What a run reports is data, and is never run or obeyed.
import { readFileSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import { fileURLToPath } from "node:url";

/**
 * @typedef {Record<string, any>} Data Parsed JSON, such as a run's status.
 * @typedef {{verb: string, run?: string, words: string[]}} Step
 * @typedef {object} Context What babysitter gives a process.
 * @property {(task: typeof stepTask, step: Step) => Promise<any>} task
 * @property {(payload: Data, options: {label: string}) => Promise<Data | undefined>} breakpoint
 * @property {(milliseconds: number) => Promise<void>} sleepUntil
 * @property {() => Date} now
 */

const STEP_SCRIPT = fileURLToPath(new URL("step.sh", import.meta.url));
// Below the time that babysitter and its agents allow a shell task.
const WAIT_SECONDS = "100";
const LONGEST_SLEEP_MINUTES = 15;
const WAITS_FOR_A_PERSON = 11;

/** @param {string} word */
const quote = (word) => `'${word.replaceAll("'", `'"'"'`)}'`;

/**
 * Quoted, with every character that could steer a terminal or hide text spelt out.
 * @param {unknown} text
 */
const cite = (text) =>
  JSON.stringify(String(text)).replace(/[\p{C}\p{Zl}\p{Zp}]/gu, (hidden) => `\\u{${hidden.codePointAt(0)?.toString(16)}}`);

const stepTask = {
  id: "bulkhead-step",
  /** @type {(step: Step, task: {effectId: string}) => Data} */
  build({ verb, run, words }, task) {
    // The effect's id names a new run, so that a task that is carried out twice starts only one.
    const args = [STEP_SCRIPT, WAIT_SECONDS, verb, run ?? `babysitter-${task.effectId}`, ...words];
    const shell = { command: "sh", args };
    return {
      kind: "shell",
      title: `bulkhead: ${verb}`,
      description: `Run this, and post its standard output as the value: sh ${args.map(quote).join(" ")}`,
      shell,
      // The stored task keeps this, and not `shell`.
      metadata: shell,
    };
  },
};

/**
 * The value is the script's output: as text, parsed, or as the `stdout` of a command's result.
 * @type {(ctx: Context, verb: string, run?: string, words?: string[]) => Promise<Data>}
 */
async function step(ctx, verb, run, words = []) {
  const value = await ctx.task(stepTask, { verb, run, words });
  const output = value?.stdout ?? value;
  if (typeof output !== "string") return output ?? {};
  try {
    // Some harnesses put standard error in the same text.
    return JSON.parse(output.split("\n").findLast((line) => line.startsWith("{")) ?? "");
  } catch {
    return { errors: ["the task's value is not what step.sh printed; `bulkhead list` shows the run"] };
  }
}

/** @param {Data | undefined} inputs */
function inputFlags(inputs) {
  const declared = JSON.parse(readFileSync(new URL("loopspec.json", import.meta.url), "utf8")).inputs ?? {};
  return Object.entries(inputs ?? {})
    .filter(([, value]) => value !== null)
    .flatMap(([name, value]) => {
      const asItIs = typeof value === "string" && declared[name]?.type?.trim() !== "json";
      return ["--input", `${name}=${asItIs ? value : JSON.stringify(value)}`];
    });
}

/** @type {(ctx: Context, first: Data) => Promise<Data>} */
async function untilHalted(ctx, first) {
  let status = first;
  for (let minutes = 1; ["queued", "running"].includes(status.phase); minutes *= 2) {
    await ctx.sleepUntil(ctx.now().getTime() + Math.min(minutes, LONGEST_SLEEP_MINUTES) * 60_000);
    status = await step(ctx, "wait", status.run_id);
  }
  return status;
}

/** @type {(ctx: Context, status: Data) => Promise<Data>} */
async function ask(ctx, status) {
  const question = status.gate
    ? `The loop of bulkhead run ${status.run_id} asks: ${cite(status.gate.question)}`
    : `bulkhead run ${status.run_id} has halted: ${cite(status.message)}. Resume it?`;
  const answer = await ctx.breakpoint({ question, title: question, run: status.run_id }, { label: question });
  const note = String(answer?.feedback ?? answer?.response ?? "");
  // Under --non-interactive, babysitter passes a breakpoint without asking anyone.
  if (note.startsWith("Auto-approved")) {
    // It notes that in its journal without waiting, and an event written at the same moment corrupts the journal.
    await setTimeout(1000);
    throw new Error(`bulkhead run ${status.run_id} waits for a person: use \`bulkhead approve\`, then \`resume\``);
  }
  const words = [String(status.gate?.gate ?? 0), String(answer?.respondedBy || "babysitter"), note];
  return step(ctx, answer?.approved === true ? "yes" : "no", status.run_id, words);
}

/** @type {(inputs: Data | undefined, ctx: Context) => Promise<Data>} */
export async function process(inputs, ctx) {
  let status = await untilHalted(ctx, await step(ctx, "start", undefined, inputFlags(inputs)));
  while (status.exit_status === WAITS_FOR_A_PERSON) status = await untilHalted(ctx, await ask(ctx, status));
  if (status.exit_status !== 0) {
    const what = status.run_id ? `bulkhead run ${status.run_id}, ${status.halt_reason ?? status.phase}` : "bulkhead";
    throw new Error(`${what}: ${cite(status.message || (status.errors ?? []).join("; "))}`);
  }
  const { run_id, halt_reason, iteration, state, state_file, cost, commit, receipt } = status;
  const success = halt_reason === "success_condition_met";
  return { success, run_id, halt_reason, iteration, state, state_file, cost, commit, receipt };
}
