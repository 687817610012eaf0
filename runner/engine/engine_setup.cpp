// The engine's set-up: when it runs, when its product is reused, and what it may add to the result.

#include <algorithm>

#include "base/crypto.h"
#include "base/interrupts.h"
#include "policy/net/presets.h"
#include "runner/engine/changes.h"
#include "runner/engine/engine.h"
#include "runner/engine/setup/guard.h"
#include "runner/engine/setup/surroundings.h"

namespace bulkhead::runner {
namespace {

// Set-up may meet a registry's hiccup this often. The pauses between double, from a second.
constexpr int kSetupAttempts = 4;
constexpr int kLockPollMs = 20;

base::Strings folders_of(const clone::Entries& files) {
  std::set<std::string> folders{""};
  for (const auto& [path, entry] : files) {
    for (auto end = path.find('/'); end != std::string::npos; end = path.find('/', end + 1))
      folders.insert(path.substr(0, end + 1));
  }
  return {folders.begin(), folders.end()};
}

// What set-up may have copied into its product, and must not lie in the store after the run.
base::Strings secrets_of(const policy::ZonePolicy& zones) {
  // A shorter value, such as "production", is in any large product by chance.
  constexpr std::size_t kShortest = 12;
  constexpr std::size_t kLargestFile = 64 << 10;
  base::Strings secrets;
  for (const Mask::Value& value : passed_variables(zones.env)) {
    const auto named = [name = base::to_lower(value.name)](const char* word) {
      return name.find(word) != std::string::npos;
    };
    if (value.text.size() >= kShortest ||
        std::ranges::any_of(std::array{"token", "key", "secret", "pass", "auth"}, named))
      secrets.insert(secrets.end(), {value.text, base::to_base64(value.text)});
  }
  for (const base::Path mount : zones.mounts_ro) {
    if (!is_regular_file(mount) || file_size(mount) < kShortest || file_size(mount) > kLargestFile) continue;
    secrets.push_back(base::read_file(mount));
  }
  return secrets;
}

// The part of the cache's key that `steer` can change.
base::Strings grants_of_setup(const policy::RunSettings& settings) {
  base::Strings grants = settings.egress.setup_allow;
  grants.insert(grants.end(), settings.egress.resolve.begin(), settings.egress.resolve.end());
  return grants;
}

// Gives the lock only if it was free. After a wait there is a product, or else none can be kept, and then the
// runs that waited must not go on one at a time.
base::Fd lock_or_wait(const SetupCache& cache, const std::string& tree, policy::Duration patience) {
  if (base::Fd lock = cache.try_lock(tree)) return lock;
  const auto end = std::chrono::steady_clock::now() + patience;
  while (std::chrono::steady_clock::now() < end && !cache.try_lock(tree)) {
    base::readable(base::interrupt_fd(), kLockPollMs);
    base::throw_if_interrupted();
  }
  return {};
}

// The manifests that differ between two commits, lockfiles aside.
base::Strings changed_manifests(clone::Repository& repository, const std::string& from,
                                const std::string& to) {
  base::Strings paths;
  for (clone::Change& change : repository.changes(from, to)) {
    if (policy::is_manifest(change.path) && !policy::is_lockfile(change.path))
      paths.push_back(std::move(change.path));
  }
  return paths;
}

Workspace::Product product_at(base::Path place, const std::string& made, const Checkout& checkout) {
  return {std::move(place),
          base::to_text({made, checkout.commit, checkout.git_settings, checkout.git_history})};
}

}  // namespace

FinishedStep Engine::launch_or_recall(Workspace& where, const StepRequest& request) {
  const Workspace::Product* product = where.untouched_product();
  if (!request.may_be_recalled || product == nullptr || where.commit() != repository().base_commit() ||
      settings().loop.fresh_setup)
    return launch(where, request);
  // The product's place stands for the variables, mounts, services and toolchains.
  const auto& part = parts_.journal.state().part;
  const BaselineMemo memo(
      product->place,
      base::sha256_hex(
          base::to_text({product->identity, request.argv, request.env, request.cwd.value_or(subdir()),
                         part ? part->attempt : 0, policy::settings_to_json({.zones = settings().zones})})));
  if (auto check = memo.recall(outputs_, parts_.journal.mask())) {
    check->iteration = iteration_;
    return steps_.stand_in_for(std::move(*check));
  }
  FinishedStep finished = launch(where, request);
  memo.keep(finished.record, run());
  return finished;
}

FinishedStep Engine::run_setup(Workspace& where, const base::Strings& folders) {
  StepRequest request = shell_step("setup", settings().loop.setup);
  request.zone = policy::Zone::setup;
  request.network = Grant::setup;
  ReadWatch watch(where.tree().dir(), folders);
  for (int attempt = 1;; ++attempt) {
    FinishedStep setup = launch(where, request);
    setup.record.at_commit = where.commit();
    const bool may_pass =
        setup.met_network_fault && setup.record.ending == zones::Ending::exited && !setup.record.strayed;
    if (setup.record.succeeded() || !may_pass || attempt == kSetupAttempts) {
      where.note_reads_of_setup(watch.finish());
      return setup;
    }
    log(setup.record);
    wait(std::chrono::system_clock::now() + std::chrono::seconds(1 << (attempt - 1)),
         "set-up met a fault of the network");
  }
}

const SetupCache* Engine::setup_cache() {
  if (parts_.caches_setup && setup_cache_grants_ != grants_of_setup(settings())) {
    setup_cache_grants_ = grants_of_setup(settings());
    setup_cache_.reset();
    try {
      const std::string registries = parts_.uplink == nullptr ? "" : parts_.uplink->gateway().registries();
      setup_cache_.emplace(describe_surroundings(settings(), subdir(), parts_.runtime, registries),
                           run().scratch() / "setups");
    } catch (const policy::Halt&) {
      throw;
    } catch (const std::runtime_error& error) {
      log(records::Warning{std::string("set-up's product is not reused: ") + error.what()});
    }
  }
  return setup_cache_ ? &*setup_cache_ : nullptr;
}

std::optional<FinishedStep> Engine::reuse_setup(Workspace& where, const Checkout& checkout) {
  if (settings().loop.fresh_setup) return std::nullopt;
  const auto started = Clock::now();
  auto reused = setup_cache_->restore(checkout, where.tree(), parts_.runtime.owner());
  setup_is_cached_ = reused.has_value();
  if (!reused) return std::nullopt;
  where.note_reads_of_setup(std::move(reused->reads));
  where.note_product(product_at(reused->place, reused->entry.made, checkout));
  where.mark_run("setup");
  return steps_.stand_in_for({.iteration = iteration_,
                              .role = "setup",
                              .zone = policy::Zone::setup,
                              .command = settings().loop.setup,
                              .duration_ms = static_cast<std::uint64_t>(
                                  std::chrono::round<policy::Duration>(Clock::now() - started).count()),
                              .at_commit = where.commit(),
                              .reused = std::move(reused->entry)});
}

FinishedStep Engine::provide_setup(Workspace& where) {
  // A tree that a step has seen is no longer the commit alone: it neither feeds the cache nor is fed by it.
  const SetupCache* cache = where.is_clean() ? setup_cache() : nullptr;
  if (cache == nullptr) return run_setup(where, folders_of(repository().entries(where.commit())));

  const Checkout checkout(repository(), where.commit(), where.tree().dir());
  if (auto reused = reuse_setup(where, checkout)) return std::move(*reused);
  const bool at_baseline = where.commit() == repository().base_commit();
  const bool for_other_runs = at_baseline && parts_.shares_setup;
  base::Fd lock;
  if (for_other_runs && !settings().loop.fresh_setup) {
    const policy::Duration patience = settings().zones.limits.step_timeout;
    lock = lock_or_wait(*cache, repository().tree_of(where.commit()),
                        std::min(patience, time_left().value_or(patience)));
    if (auto reused = reuse_setup(where, checkout)) return std::move(*reused);
  }

  const Inventory before(where.folder());
  const auto began = std::chrono::system_clock::now();
  FinishedStep setup = run_setup(where, before.folders_in(kWorkFolder));
  // An installer passes over an optional package that it could not get, and still succeeds.
  const bool whole = setup.record.succeeded() && !setup.met_network_fault && !setup.record.strayed;
  const bool steered = setup_cache_grants_ != grants_of_setup(settings());
  if (!whole || steered || (settings().loop.fresh_setup && !at_baseline)) return setup;
  try {
    base::Path place =
        cache->store({checkout,
                      before,
                      {settings().loop.setup, subdir(), where.reads_of_setup()},
                      began,
                      run().id(),
                      for_other_runs,
                      secrets_of(settings().zones),
                      settings().zones.limits.disk_bytes.value_or(policy::Limits::kDefaultDiskBytes)});
    where.note_product(product_at(std::move(place), base::timestamp(began), checkout));
    setup_is_cached_ = !settings().loop.fresh_setup;
  } catch (const std::runtime_error& error) {
    if (at_baseline) log(records::Warning{std::string("set-up's product is not kept: ") + error.what()});
  }
  return setup;
}

FinishedStep Engine::set_up(Workspace& where) {
  const SetupGuard guard(run(), where.tree().dir(), repository().files(where.commit()), settings().paths);
  const bool may_start_afresh = !where.is_clean() && where.set_up_again_for_a_source();
  FinishedStep finished = provide_setup(where);
  records::Step& setup = finished.record;
  const bool at_baseline = where.commit() == repository().base_commit();

  // Install scripts are the agent's to write, so they are under the same guard as the agent.
  const base::Strings altered = where.tree().keep_unrecorded();
  auto [blocked, for_review] = guard.look(altered, at_baseline && setup.succeeded());
  setup.blocked = first_paths(blocked);
  where.note_tests_of_setup(first_paths(for_review));
  if (setup.succeeded() && !broke_a_rule(setup)) {
    where.mark_set_up(where.watches_products() ? guard.products() : base::Strings(), altered);
    return finished;
  }

  const bool cut_short = setup.ending == zones::Ending::cancelled || ran_out_of_time(setup);
  if (!cut_short && !broke_a_rule(setup) && may_start_afresh && where.commit() != unfit_for_setup_) {
    // Many a script can't run twice in one tree: `mkdir build` is enough.
    log(setup);
    if (!sets_up_afresh(where.commit())) return finished;
    log(records::Warning{"set-up works only in a clean checkout, so the agent's ignored files are gone"});
    where.discard_tree();
    return set_up(where);
  }
  const bool agent_may_mend_it = !at_baseline && !cut_short && !broke_a_rule(setup);
  if (agent_may_mend_it) return finished;
  log(setup);
  halt_if_it_broke_a_rule(setup);
  base::throw_if_interrupted();
  if (ran_out_of_time(setup)) enforce_time();
  throw policy::Halt(
      policy::HaltReason::workspace_invalid,
      "set-up " + outcome_of(setup).failure() +
          (finished.met_network_fault
               ? "\nA host that it needs kept failing; `resume` tries again."
               : "\nMend --setup, or allow its hosts with --setup-allow, which also takes a registry: " +
                     base::join(policy::preset_names(), ", ") + "."));
}

std::optional<records::Step> Engine::run_setup_if_needed(Workspace& where) {
  if (settings().loop.setup.empty() || !where.needs_setup()) return std::nullopt;
  records::Step setup = set_up(where).record;
  if (!setup.succeeded()) return setup;
  log(setup);
  return std::nullopt;
}

bool Engine::prepare(Workspace& where) {
  const auto failed = run_setup_if_needed(where);
  if (!failed) return true;
  log(*failed);
  where.discard_tree();
  return false;
}

bool Engine::sets_up_afresh(const std::string& commit) {
  if (prepare(*fork(commit))) return true;
  unfit_for_setup_ = commit;
  return false;
}

void Engine::follow_manifests(Workspace& where, const std::string& before) {
  if (settings().loop.setup.empty() || where.commit() == before) return;
  const auto needed = choose<records::ManifestChanged>([&] {
    const bool changed = !changed_manifests(repository(), before, where.commit()).empty();
    return changed ? std::optional(records::ManifestChanged()) : std::nullopt;
  });
  if (!needed) return;
  const records::Step record = effect([&] {
    records::Step setup = set_up(where).record;
    if (!setup.succeeded()) return setup;
    if (const auto snapshot = where.record_lockfiles(changed_manifests(repository(), before, where.commit()),
                                                     snapshot_message(run(), iteration_)))
      describe_snapshot(*snapshot, repository(), settings().paths, setup);
    return setup;
  });
  if (!record.commit.empty()) where.move_to(record.commit);
  halt_if_it_broke_a_rule(record);
}

}  // namespace bulkhead::runner
