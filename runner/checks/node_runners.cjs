// Node loads this before every program of a check. Its test runners take no option from a variable, and the
// check may start one through npm or a script, so the option is added here.
const { realpathSync } = require("fs");
const { dirname, join } = require("path");

const seed = Number(process.env.BULKHEAD_SHUFFLE || 0);
const workers = process.env.BULKHEAD_WORKERS;
const coverage = process.env.BULKHEAD_COVERAGE;

/** @param {string[]} names */
function given(...names) {
  return process.argv.some((word) => names.includes(word.split("=")[0]));
}

/**
 * The project's own choice of an option is kept, since a second one is an error.
 * @param {string[]} options
 */
function add(...options) {
  const end = process.argv.includes("--") ? process.argv.indexOf("--") : process.argv.length;
  process.argv.splice(end, 0, ...options.filter((option) => !given(option.split("=")[0])));
}

/** @param {string} program */
function jest(program) {
  const [major, minor] = require(require.resolve("jest/package.json", { paths: [dirname(program)] }))
    .version.split(".").map(Number);
  if (seed && (major > 29 || (major === 29 && minor >= 5))) add("--randomize", `--seed=${seed}`);
  if (workers && !given("--runInBand", "-i", "-w")) add(`--maxWorkers=${workers}`);
  if (coverage) add("--coverage", "--coverageReporters=lcovonly", `--coverageDirectory=${coverage}`);
}

function vitest() {
  if (seed) add("--sequence.shuffle", `--sequence.seed=${seed}`);
  if (coverage) add("--coverage.enabled", "--coverage.reporter=lcovonly", "--coverage.reportOnFailure", `--coverage.reportsDirectory=${coverage}`);
}

/**
 * Mocha has no such option. The first round reverses, and the later ones rotate.
 * @param {string} program
 */
function mocha(program) {
  if (!seed) return;
  const runner = require(join(dirname(program), "../lib/runner")).prototype;
  const runInOrder = runner.runSuite;
  /** @type {(suite: {root: boolean, tests: object[], suites: object[]}, ...rest: unknown[]) => unknown} */
  runner.runSuite = function (suite, ...rest) {
    if (suite.root) console.error("bulkhead: tests reordered");
    for (const list of [suite.tests, suite.suites]) {
      if (seed === 1) list.reverse();
      else list.push(...list.splice(0, (seed - 1) % list.length));
    }
    return runInOrder.call(this, suite, ...rest);
  };
}

try {
  const program = realpathSync(process.argv[1]);
  if (/\/(jest(-cli)?\/bin\/jest|react-scripts\/scripts\/test)\.js$/.test(program)) jest(program);
  else if (/\/vitest\/vitest\.mjs$/.test(program)) vitest();
  else if (/\/mocha\/bin\/_?mocha(\.js)?$/.test(program)) mocha(program);
} catch {
  // Node was given no file, or the runner is laid out otherwise. Its output then shows no reordering.
}
