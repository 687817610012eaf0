// The table of settings: one row for each member of RunSettings. Flags, config.yml, the plain keys of
// loop.yml, settings.json, the receipt's policy, host ceilings, `resume`, fleets and docs/settings.md all
// follow from it. setting.h explains a row's parts.

#include <type_traits>
#include <utility>

#include "policy/settings/setting.h"

namespace bulkhead::policy {
namespace {

template <typename T>
constexpr Type type_of(const T*) {
  if (std::is_same_v<T, bool>) return Type::boolean;
  if (std::is_integral_v<T>) return Type::whole;
  if (std::is_same_v<T, double>) return Type::number;
  if (std::is_same_v<T, Duration>) return Type::duration;
  return std::is_same_v<T, std::string> || std::is_enum_v<T> ? Type::text : Type::list;
}

template <typename T>
constexpr Type type_of(const std::optional<T>*) {
  return type_of(static_cast<const T*>(nullptr));
}

// A macro, so that a row's name and its member can't disagree.
#define AT(member)                                                \
  Place {                                                         \
    #member, [](RunSettings& s) -> Member { return &s.member; },  \
        type_of(decltype(&std::declval<RunSettings&>().member){}) \
  }

using enum Topic;

constexpr Range kFromZero{0, 1e9};
constexpr NotInPods kNativePods{"a pod's zones are native, and show the toolchains of its --image"};
constexpr NotInPods kNoLogin{"a pod has only the keys in its Secret, and none of your logins"};
constexpr NotInPods kNoPush{"a pod pushes nothing, and you fetch each result.bundle that you accept"};

// The order is that of settings.json, by whose hash a fleet knows its loop. Never reorder or rename.
constexpr Setting kSettings[] = {
    {AT(file.format), kOpen},
    {AT(file.name), kOpen},
    {AT(file.sha256), kOpen},
    {AT(file.program), kOpen, Redact::all_but_hash},
    {AT(file.folder), kOpen},

    {AT(loop.name), kOpen, "Names the loop in the receipt", FileKey{"loop.name"}},
    {AT(loop.plan), kOpen, "Work through the tasks of this SMALL plan", Flag{check_loops, "--plan", "FILE"}},
    {AT(loop.exec), kOpen, "A shell command as the agent; it reads its prompt from standard input",
     Flag{loop, "--exec", "CMD"}},
    {AT(loop.agent), kOpen, "The agent program, such as claude-code, codex or opencode",
     Flag{loop, "--agent", "AGENT"}},
    {AT(loop.prompt), kOpen, "The agent's goal", Flag{loop, "--prompt", "TEXT"}, FileKey{"agent.prompt"}},
    {AT(loop.interactive), kPublished, Scope::one_run,
     "Work in the agent's own terminal interface; the check is optional", Flag{loop, "--interactive"}},
    {AT(loop.agent_config), kPublished, "Add your own instructions and skills from there, as in ~/.claude",
     Flag{loop, "--agent-config", "DIR", Form::path}},
    {AT(loop.agent_hooks), kOpen, "Give Claude Code the repository's hooks and MCP servers, as commands",
     Flag{loop, "--agent-hooks"}},
    {AT(loop.commands_beside_agent), kOpen, "Run a named agent's commands in its own zone, beside its token",
     Flag{zones, "--commands-beside-agent"}},
    {AT(loop.setup), kOpen, "Installs dependencies, in a zone: at the start, and when what it read changes",
     Flag{check, "--setup", "CMD"}, FileKey{"setup.command"}},
    {AT(loop.fresh_setup), kOpen, kLive, "Run set-up even where an earlier one's product would do",
     Flag{check, "--fresh-setup"}},
    {AT(loop.max_iterations), kOpen, kCap, "Stop after this many iterations in all",
     Flag{loop, "--max-iterations", "N"}, FileKey{"loop.max_iterations"}},
    {AT(loop.no_progress_k), kOpen, kCap, "Stop after this many iterations without progress",
     Flag{loop, "--no-progress-k", "N"}, FileKey{"progress.no_progress.halt_if_set_not_shrinking_for_iters"}},
    {AT(loop.max_duration), kOpen, kCap, "Stop after this much running time in all",
     Flag{loop, "--max-duration", "DURATION"}, FileKey{"loop.max_duration"}, Ceiling{"limits.max_duration"}},
    {AT(loop.max_wait), kOpen, kCap,
     "Wait this long in one iteration for a provider that is down or limiting",
     Flag{loop, "--max-wait", "DURATION"}, FileKey{"loop.max_wait"}},
    {AT(loop.on_halt), kOpen, "Runs on the host at the end, reading the result as JSON",
     Flag{loop, "--on-halt", "CMD"}},
    {AT(loop.harnesses), kOpen},
    {AT(loop.inputs), kOpen, Redact::values, "Set one of a LoopSpec file's inputs",
     Flag{loop, "--input", "NAME=VALUE"}},
    {AT(loop.step_network), kOpen, "Give that shell step of a LoopSpec file the allowlist, but no model",
     Flag{loop, "--step-network", "STEP"}},

    {AT(check.command), kOpen, "The shell command that exits 0 once the work is done",
     Flag{check, "--check", "CMD"}, FileKey{"check.command"}},
    {AT(check.targeted_command), kOpen,
     "A quicker check for each iteration, with the changed files in \"$@\"; the full one ends the run",
     Flag{check_loops, "--targeted-check", "CMD"}, FileKey{"check.phases.targeted.command"}},
    {AT(check.success_status), kOpen, "The check's exit status that means green",
     FileKey{"check.success_exit_code"}, Range{0, 255}},
    {AT(check.expect_red), kOpen, "Refuse to start if the check is already green",
     Flag{guards, "--expect-red"}, FileKey{"check.expect_red"}},
    {AT(check.failures_command), kOpen,
     "Prints failing tests, one a line; an iteration that adds one is reverted",
     Flag{guards, "--failures-cmd", "CMD"}, FileKey{"check.failures_command"}},
    {AT(check.integrity_command), kOpen, "Prints all tests, one a line; none may disappear",
     Flag{guards, "--integrity-cmd", "CMD"}, FileKey{"check.integrity_command"}},
    {AT(check.coverage_report), kOpen},
    {AT(check.holdout), kPublished, "Tests that no agent sees, laid over the result before it is confirmed",
     Flag{guards, "--holdout", "DIR", Form::path}},
    {AT(check.probe.enabled), kOpen},
    {AT(check.probe.runs), kOpen, "Run the check exactly this often (10)",
     Flag{probe, "--runs", "N", Form::count}, FileKey{"check.deterministic_probe.runs"},
     Range{ProbeSettings::kLeastRuns, 1e6}},
    {AT(check.probe.max_flake_rate), kOpen, "Probe until the flake rate is shown to be below this",
     Flag{probe, "--max-flake-rate", "R", Form::fraction},
     FileKey{"check.deterministic_probe.max_flake_rate"}, Range{0.00001, 0.99}},
    {AT(check.probe.confidence), kOpen, "The confidence of that bound",
     Flag{probe, "--confidence", "C", Form::fraction}, FileKey{"check.deterministic_probe.confidence_target"},
     Range{0.5, 0.99999}},
    {AT(check.probe.fingerprint), kOpen, "What must be the same in every run",
     FileKey{"check.deterministic_probe.fingerprint", &kFingerprintParts}},
    {AT(check.probe.perturb.order), kOpen, "Also probe with the tests in another order",
     FileKey{"check.deterministic_probe.adversarial.shuffle_test_order"}},
    {AT(check.probe.perturb.seed), kOpen, "Also probe with other seeds",
     FileKey{"check.deterministic_probe.adversarial.randomize_seed"}},
    {AT(check.probe.perturb.load), kOpen, "Also probe under load",
     FileKey{"check.deterministic_probe.adversarial.induce_cpu_load"}},
    {AT(check.probe.perturb.parallelism), kOpen, "Also probe with many tests at once",
     FileKey{"check.deterministic_probe.adversarial.max_parallelism"}},
    {AT(check.probe.perturb.clock), kOpen, "Also probe at another local time",
     FileKey{"check.deterministic_probe.adversarial.perturb_clock"}},
    {AT(check.probe.monitor.enabled), kOpen, "Turns the monitor on or off",
     FileKey{"check.deterministic_probe.sequential_monitor.enabled"}},
    {AT(check.probe.monitor.reprobe), kOpen, "Repeat the check in each iteration",
     FileKey{"check.deterministic_probe.sequential_monitor.reprobe_affected_subset_each_iter"}},
    {AT(check.probe.monitor.min_stability), kOpen, "Below this, halt with `check_not_deterministic`",
     FileKey{"check.deterministic_probe.sequential_monitor.halt_when_stability_below"}, Range{0, 1}},
    {AT(check.probe.hermetic), kOpen, "A check that tries to reach the network is `check_not_hermetic`",
     Flag{probe, "--hermetic"}, FileKey{"check.deterministic_probe.hermetic_required"}},
    {AT(check.probe.side_effects), kOpen,
     "A check that changes tracked files, or its own next run, is `check_has_side_effects`",
     Flag{probe, "--side-effects"},
     FileKey{"check.deterministic_probe.side_effect_probe.run_twice_same_workspace"}},
    {AT(check.probe.reset), kOpen, "Give each run of the check a clean checkout", Flag{probe, "--reset"},
     FileKey{"check.deterministic_probe.side_effect_probe.run_each_hermetic_reset"}},
    {AT(check.adequacy.coverage_delta), kOpen, "The check must run every changed line",
     FileKey{"check.adequacy.coverage_delta_required"}},
    {AT(check.adequacy.mutation), kOpen, "A mutant in the changed lines must turn the check red",
     FileKey{"check.adequacy.mutation_probe_on_diff"}},
    {AT(check.integrity.tests_from_baseline), kOpen},
    {AT(check.integrity.min_tests), kOpen},
    {AT(check.integrity.coverage_from_baseline), kOpen},
    {AT(check.integrity.coverage_percent), kOpen},
    {AT(check.integrity.assertions), kOpen, "The number of assertions may not fall",
     FileKey{"check.metric_integrity.assertion_count_nondecreasing"}},
    {AT(check.integrity.protected_files), kOpen},
    {AT(check.integrity.canary), kOpen, StoredAs{"tripwire"}, "The green check must still be able to go red",
     FileKey{"check.metric_integrity.canary_mutation"}},
    {AT(check.integrity.reason), kOpen},
    {AT(check.blocked_reason), kOpen},

    {AT(context.builder), kOpen, "A command, run in the exec zone, whose output joins the prompt",
     FileKey{"context.builder"}},
    {AT(context.max_tokens), kOpen, kLive, "The ceiling of each whole prompt",
     Flag{check_loops, "--context-tokens", "N"}, FileKey{"context.max_tokens"}, Range{1, 1e9}},
    {AT(context.chars_per_token), kOpen, "No estimate is below the number of characters divided by this",
     FileKey{"context.token_divisor_fallback"}, Range{0.25, 100}},
    {AT(context.include), kOpen},
    {AT(context.tiers), kOpen},
    {AT(context.widen_after), kOpen, "Add the next tier after this many iterations without progress",
     FileKey{"context.relevant_files.widen_after_no_progress_iters"}},
    {AT(context.overflow), kOpen},
    {AT(context.never_fatal), kOpen, "Go on without a builder that fails",
     FileKey{"context.fallback.never_fatal"}},

    {AT(acceptance.superset), kOpen, "An iteration that breaks a passing test is not kept",
     Flag{check_loops, "--revert-regressions"},
     FileKey{"acceptance.no_regression.passing_set_superset_required"}},
    {AT(acceptance.ratchet), kOpen, "Also revert an iteration with fewer passing tests than the best",
     FileKey{"acceptance.ratchet.enabled"}},
    {AT(acceptance.band), kOpen, "The fraction of the best count that may be lost",
     FileKey{"acceptance.ratchet.acceptance_band"}, Range{0, 1}},
    {AT(acceptance.allow_worse), kOpen, "Keep one worse iteration in a row",
     FileKey{"acceptance.ratchet.allow_worse_escape_hatch"}},
    {AT(acceptance.restore_best), kOpen, "A run that gives up ends on its best commit",
     FileKey{"acceptance.best_so_far_checkpoint"}},

    {AT(progress.identity), kOpen, "What makes two failures the same",
     FileKey{"progress.failure_identity", &kFailureIdentityParts}},
    {AT(progress.reporter_required), kOpen, "Output that names no tests is `check_not_deterministic`",
     FileKey{"progress.reporter_format_required"}},
    {AT(progress.repeat_limit), kOpen, "Halt with `same_failure_repeated` after this many repeats",
     FileKey{"progress.repeat_failure_limit"}},
    {AT(progress.halt_on_reentry), kOpen},
    {AT(progress.halt_on_kept_reentry), kOpen},
    {AT(progress.contradictory_cycles), kOpen, "Halt once two tests have taken turns to fail this often",
     FileKey{"progress.oscillation.detect_contradictory_pairs_over_cycles"}},

    {AT(feasibility.required), kOpen, "Refuse to start unless the check is known to be passable",
     FileKey{"feasibility.require_known_feasible_ref"}},
    {AT(feasibility.ref), kOpen,
     "A commit at which the check is green; it is tried first, out of the agent's sight",
     Flag{check_loops, "--known-feasible-ref", "REF"}},
    {AT(feasibility.suspect), kOpen},
    {AT(revalidate.probe), kOpen},
    {AT(revalidate.integrity), kOpen},

    {AT(paths.blocked), kOpen, "Changing this ends the run",
     Flag{guards, "--blocked-path", "GLOB", Form::pattern}},
    {AT(paths.unblocked), kOpen, "Changes there need no review, and are not blocked",
     Flag{guards, "--unblock", "GLOB", Form::pattern}},
    {AT(paths.allow_new), kOpen, "Let the agent add blocked files, but not change them",
     Flag{guards, "--allow-new", "GLOB", Form::pattern}},
    {AT(paths.file_unblocked), kOpen},
    {AT(paths.file_allow_new), kOpen},
    {AT(paths.operators), kOpen},
    {AT(paths.loop_file), kOpen},
    {AT(paths.block_tests), kOpen, "Block tests, infra/ and .env, and end a run that has fewer tests",
     Flag{guards, "--block-tests"}},

    {AT(zones.mounts_ro), kOpen, kResumable, "Show a host file or folder, read-only and at the same path",
     Flag{zones, "--mount-ro", "PATH", Form::path}},
    {AT(zones.env), kOpen, Redact::values, kResumable, "Set a variable, or pass on your own",
     Flag{zones, "--env", "NAME[=VALUE]", Form::variable}},
    {AT(zones.services), kOpen, "Start a server inside each zone, and wait until it is ready",
     Flag{zones, "--service", "CMD"}, FileKey{"services"}},
    // Below the least memory and disk, a zone could not start a shell. The other bounds are the kernel's.
    {AT(zones.limits.memory_bytes), kOpen, kCap, "Memory for a step (half of the host's)",
     Flag{zones, "--memory", "SIZE", Form::size}, Range{8 << 20, 0x1p60},
     Ceiling{"limits.memory", [](const Machine& host) -> double { return host.memory_bytes; }}},
    {AT(zones.limits.cpus), kOpen, kCap, "Cores for a step (a fair share of all)", Flag{zones, "--cpus", "N"},
     Range{0.01, 8192}, Ceiling{"limits.cpus", [](const Machine& host) { return host.cores; }}},
    {AT(zones.limits.pids), kOpen, kCap, "Processes and threads for a step (4096)",
     Flag{zones, "--pids", "N"}, Range{1, 4'000'000},
     Ceiling{"limits.pids", [](const Machine&) -> double { return Limits::kDefaultPids; }}},
    {AT(zones.limits.disk_bytes), kOpen, kCap, "Growth of the work tree, and scratch space (20g)",
     Flag{zones, "--disk", "SIZE", Form::size}, Range{1 << 20, 0x1p60},
     Ceiling{"limits.disk", [](const Machine&) -> double { return Limits::kDefaultDiskBytes; }}},
    {AT(zones.limits.step_timeout), kOpen, kCap, "The time that one step may take",
     Flag{zones, "--step-timeout", "DURATION"}, FileKey{"loop.step_timeout"},
     Ceiling{.key = "limits.step_timeout", .second_key = "limits.max_duration"}},
    {AT(zones.runtime), kPublished, kNativePods, "What builds the zones",
     Flag{zones, "--runtime", "RUNTIME", Form::runtime}},
    {AT(zones.agent_image), kPublished, kNativePods, "The agent zone's container image",
     Flag{zones, "--agent-image", "IMAGE", Form::image}},
    {AT(zones.exec_image), kPublished, kNativePods, "The container image for set-up and checks",
     Flag{zones, "--exec-image", "IMAGE", Form::image}},
    {AT(zones.oci_runtime), kPublished, kNativePods, "Passed to the container engine as its --runtime",
     Flag{zones, "--oci-runtime", "NAME", Form::oci_runtime}},

    {AT(hermetic.timezone), kOpen},
    {AT(hermetic.locale), kOpen},
    {AT(hermetic.seed), kOpen},
    {AT(hermetic.clock), kOpen},
    {AT(hermetic.variables), kOpen},
    {AT(hermetic.pinned_tools), kOpen, "Tool versions go into the receipt, and must be the same on `resume`",
     FileKey{"isolation.hermetic.tool_versions_pinned"}},
    {AT(hermetic.halt_on_egress), kOpen},

    {AT(egress.allow), kOpen, kLive,
     "Let the agent reach this host, inspected and logged (port 443; also '*.example.com' and "
     "'GET,HEAD example.com/path')",
     Flag{egress, "--egress-allow", "HOST[:PORT]", Form::rule}},
    {AT(egress.tunnel), kOpen, kLive, "Let it reach this host without inspection, as ssh needs",
     Flag{egress, "--egress-tunnel", "HOST:PORT", Form::tunnel}},
    {AT(egress.resolve), kOpen, kLive, "Dial this address for an allowed name, even a private one",
     Flag{routes, "--egress-resolve", "NAME=ADDRESS", Form::pin}},
    {AT(egress.setup_allow), kOpen, kLive,
     "What set-up may reach. A preset (npm, pypi, crates, go, maven, gradle, rubygems) serves the "
     "agent's downloads too",
     Flag{check, "--setup-allow", "HOST[:PORT]|PRESET"}},
    {AT(egress.upstream_cas), kOpen, kLive, "Also trust the certificates in this PEM file",
     Flag{routes, "--upstream-ca", "FILE", Form::path}},
    {AT(egress.secrets), kOpen, kResumable,
     "Give the agent a stand-in for $NAME, which becomes the real value on its way to HOST",
     Flag{egress, "--secret", "NAME@HOST"}},
    {AT(egress.upstream_proxy), kOpen, Redact::password, kResumable,
     "Send all traffic through this HTTP proxy", Flag{routes, "--egress-proxy", "URL", Form::maybe_empty}},
    {AT(egress.presets_for_setup_only), kOpen},

    {AT(model.provider), kOpen, "The provider, if not the agent's usual one",
     Flag{model, "--model-provider", "PROVIDER", Form::provider}},
    {AT(model.model_id), kOpen,
     "The model that the agent asks for; a reply from another is `model_drift_detected`",
     Flag{model, "--model-id", "MODEL"}, FileKey{"models.executor.model_id"}},
    {AT(model.endpoint), kOpen, Redact::password, Scope::provider,
     "Where the proxy sends model calls, such as a gateway", Flag{model, "--model-endpoint", "URL"}},
    {AT(model.key_env), kOpen, Scope::provider, "The variable that holds the real key",
     Flag{model, "--key-env", "NAME"}},
    {AT(model.mint_command), kOpen, Scope::provider, "Prints a key for this run; needs --revoke-cmd",
     Flag{model, "--mint-cmd", "CMD"}},
    {AT(model.revoke_command), kOpen, Scope::provider,
     "Revokes that key, given in the key's variable, however the run ends",
     Flag{model, "--revoke-cmd", "CMD"}},
    {AT(model.mint_service), kOpen, Scope::provider, "Mint a capped key for this run at that service",
     Flag{model, "--mint", "openrouter|litellm"}},
    {AT(model.login), kPublished, kNoLogin, Scope::provider,
     "Reach the provider's models through that account, not with its key",
     Flag{model, "--login", "chatgpt|bedrock|vertex"}},
    {AT(model.login_command), kPublished, kNoLogin, Scope::provider,
     "Prints the cloud's token or credentials, and is run again as they expire",
     Flag{model, "--login-cmd", "CMD"}},
    {AT(model.cloud_region), kPublished, kNoLogin, Scope::provider, "The region of Bedrock or Vertex AI",
     Flag{model, "--cloud-region", "REGION"}},
    {AT(model.cloud_project), kPublished, kNoLogin, Scope::provider, "The Google Cloud project that pays",
     Flag{model, "--cloud-project", "PROJECT"}},
    {AT(model.cloud_models), kPublished, kNoLogin, Scope::provider,
     "The cloud's own id for a model, such as an inference profile",
     Flag{model, "--cloud-model", "MODEL=ID"}},
    {AT(model.prices), kOpen, kResumable, "A model's price in USD a million tokens",
     Flag{model, "--price", "MODEL=IN,OUT", Form::price}},
    {AT(model.token_lifetime), kOpen, kResumable, "When the agent's token expires",
     Flag{model, "--token-lifetime", "DURATION"}},
    {AT(model.tool_types), kOpen, kResumable,
     "Let the agent offer the model a type of tool that bulkhead doesn't know",
     Flag{model, "--allow-tool-type", "TYPE"}},
    {AT(model.scripted), Scope::process},

    {AT(budget.usd), kOpen, kCap, "The most that the run may spend in all", Flag{model, "--budget-usd", "N"},
     Ceiling{"budget.usd"}},
    {AT(budget.tokens), kOpen, kCap, "The most tokens, in and out, that the run may use in all",
     Flag{model, "--budget-tokens", "N"}, FileKey{"budget.total_tokens"}, Range{1, 1e15},
     Ceiling{"budget.tokens"}},
    {AT(budget.turn_usd), kOpen, kCap, "The most that one agent step may spend",
     Flag{model, "--turn-budget-usd", "N"}, FileKey{"budget.per_turn_usd"}},
    {AT(budget.turn_tokens), kOpen, kCap, "The most tokens that one agent step may use",
     Flag{model, "--turn-budget-tokens", "N"}, Range{1, 1e15}},

    {AT(oversight.pin.version), kOpen, "The provider must serve one version of the model throughout",
     FileKey{"models.executor.model_version_pinned"}},
    {AT(oversight.pin.program), kOpen, "The agent's program must be the same file on `resume`",
     FileKey{"models.executor.runtime_version_pinned"}},
    {AT(oversight.pin.must_resolve), kOpen, "A turn whose model can't be told is `workspace_invalid`",
     FileKey{"models.executor.fail_closed_if_unresolvable"}},
    {AT(oversight.declared.model_version), kOpen, "The model's version",
     Flag{declared, "--model-version", "TEXT", Form::maybe_empty}},
    {AT(oversight.declared.temperature), kOpen, "The temperature to declare in the receipt",
     Flag{declared, "--temperature", "N"}, FileKey{"models.executor.sampling.temperature"}, Range{0, 100}},
    {AT(oversight.declared.top_p), kOpen, "The top-p to declare in the receipt",
     FileKey{"models.executor.sampling.top_p"}, Range{0, 1}},
    {AT(oversight.declared.seed), kOpen, "The seed to declare in the receipt",
     Flag{declared, "--seed", "N", Form::any_whole}, FileKey{"models.executor.sampling.seed"},
     Range{-1e15, 1e15}},
    {AT(oversight.declared.max_tokens), kOpen, "The output limit to declare in the receipt",
     Flag{declared, "--max-tokens", "N"}, FileKey{"models.executor.sampling.max_tokens"}},
    {AT(oversight.declared.cost_usd), kOpen, "A cost met elsewhere", Flag{declared, "--cost-usd", "N"},
     kFromZero},
    {AT(oversight.declared.context_files), kOpen, "A file that the agent was given, by its hash",
     Flag{declared, "--context-file", "FILE", Form::hashed_file}},

    {AT(oversight.judge.enabled), kOpen, "Turns the judge on or off", FileKey{"models.judge.enabled"}},
    {AT(oversight.judge.model.provider), kOpen, "The provider of a model that may veto a green result",
     Flag{judge, "--judge-provider", "PROVIDER"}},
    {AT(oversight.judge.model.model_id), kOpen,
     "The judge's model, which by default must be from another lab", Flag{judge, "--judge-model", "MODEL"},
     FileKey{"models.judge.model_id"}},
    {AT(oversight.judge.model.endpoint), kOpen, Redact::password, "Where the proxy sends its calls",
     Flag{judge, "--judge-endpoint", "URL"}},
    {AT(oversight.judge.model.key_env), kOpen, "The variable that holds its key",
     Flag{judge, "--judge-key-env", "NAME"}},
    {AT(oversight.judge.model.mint_command), kOpen},
    {AT(oversight.judge.model.revoke_command), kOpen},
    {AT(oversight.judge.model.mint_service), kOpen},
    {AT(oversight.judge.model.login), kPublished, kNoLogin},
    {AT(oversight.judge.model.login_command), kPublished, kNoLogin},
    {AT(oversight.judge.model.cloud_region), kPublished, kNoLogin},
    {AT(oversight.judge.model.cloud_project), kPublished, kNoLogin},
    {AT(oversight.judge.model.cloud_models), kPublished, kNoLogin},
    {AT(oversight.judge.model.prices), kOpen},
    {AT(oversight.judge.model.token_lifetime), kOpen},
    {AT(oversight.judge.model.tool_types), kOpen},
    {AT(oversight.judge.model.scripted), Scope::process},
    {AT(oversight.judge.other_lab), kOpen, "The judge must be from another lab",
     FileKey{"models.judge.must_differ_lab"}},
    {AT(oversight.judge.inputs), kOpen, "What the judge is shown (all)",
     FileKey{"models.judge.inputs", &kJudgeInputs}},

    {AT(oversight.cost.anomaly_sigma), kOpen,
     "Stop after an iteration this many deviations dearer than the rest",
     Flag{oversight, "--cost-sigma", "N"}},
    {AT(oversight.cost.warmup_iterations), kOpen, "How many iterations set the usual cost",
     FileKey{"budget.cost_model.warmup_iterations"}, Range{2, 1000}},
    {AT(oversight.cost.check_usd_per_hour), kOpen,
     "What running the checks costs; it counts towards the budget",
     Flag{oversight, "--check-usd-per-hour", "N"}, FileKey{"budget.cost_model.check_usd_per_hour"},
     Range{0, 1e6}},
    {AT(oversight.escalation.channel), kOpen,
     "Page a person if the run fails: file, stdout, github_issue, slack or musketeer_auditor",
     Flag{oversight, "--escalate", "CHANNEL", Form::maybe_empty}},
    {AT(oversight.escalation.packet), kOpen, "What the page holds (all)",
     FileKey{"escalation.packet", &kPacketFields}},
    {AT(oversight.escalation.block_resume), kOpen, "`resume` waits for `ack`",
     FileKey{"escalation.block_resume_until_ack"}},
    {AT(oversight.beacon.log), kOpen},
    {AT(oversight.beacon.heartbeat), kOpen},
    {AT(oversight.notices), kOpen},
    {AT(oversight.comprehension_every), kOpen, "Wait for `ack` after this many unread changes; 0 for never",
     Flag{oversight, "--comprehension-every", "N"}, FileKey{"comprehension.review_every_n_diffs"}, kFromZero},
    {AT(oversight.stall_timeout), kOpen, kResumable, "Stop a run that shows no sign of life for this long",
     Flag{oversight, "--stall-timeout", "DURATION"}},

    {AT(publish.remote), kPublished, Redact::password, kNoPush, Scope::one_run,
     "Push a successful result there, as a new branch; a LoopFlow file must ask for that",
     Flag{publishing, "--push-to", "REMOTE", Form::remote}},
    {AT(publish.repository), kPublished, kNoPush, Scope::one_run,
     "Let a LoopFlow file open a pull request on GitHub, with $GITHUB_TOKEN",
     Flag{publishing, "--open-pr", "OWNER/NAME"}},
    {AT(success_exit_code), kPublished, NotInPods{"Kubernetes takes only 0 for success"},
     "The exit status for success", Flag{loop, "--success-exit-code", "N"}, Range{0, 255}},
};

#undef AT

// Stands for any value but a struct. Given a flat list of these, the compiler spreads them over the nested
// structs' members, so the longest list that RunSettings accepts has one for each setting.
struct AnyValue {
  template <typename T>
    requires(!std::is_aggregate_v<T>)
  operator T() const&;
};

template <typename Struct, std::size_t... index>
constexpr bool accepts(std::index_sequence<index...>) {
  return requires { Struct{std::conditional_t<index == 0, AnyValue, AnyValue>{}...}; };
}

static_assert(accepts<RunSettings>(std::make_index_sequence<std::size(kSettings)>()),
              "a member of RunSettings has two rows in kSettings; remove one");
static_assert(!accepts<RunSettings>(std::make_index_sequence<std::size(kSettings) + 1>()),
              "a member of RunSettings has no row in kSettings, so it would be lost on resume; add one");

}  // namespace

std::span<const Setting> all_settings() {
  return kSettings;
}

}  // namespace bulkhead::policy
