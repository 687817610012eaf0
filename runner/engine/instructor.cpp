#include "runner/engine/instructor.h"

#include "base/crypto.h"
#include "runner/agents/briefing.h"
#include "runner/record/outputs.h"

namespace bulkhead::runner {
namespace {

constexpr std::size_t kListedFiles = 200;
constexpr std::size_t kListedOmissions = 50;
constexpr std::size_t kOmissionBytes = 400;

// A zone may have a uid of its own. The run's folder keeps other users out.
void write_for_zone(const base::Path& top, const std::map<std::string, instructions::File>& files) {
  using std::filesystem::perms;
  create_directory(top);
  for (const auto& [path, file] : files) {
    create_directories((top / path).parent_path());
    base::write_file(top / path, file.bytes);
    permissions(top / path, file.executable ? perms{0755} : perms{0644});
  }
  permissions(top, perms{0755});
  for (const auto& entry : std::filesystem::recursive_directory_iterator(top)) {
    if (entry.is_directory()) permissions(entry.path(), perms{0755});
  }
}

records::Instructions record_of(instructions::Bundle bundle) {
  base::Hasher digest;
  for (const auto& file : bundle.loaded)
    digest.update(file.sha256 + "  " + file.from + ":" + file.path + "\n");
  records::Instructions record{.sha256 = digest.hex(),
                               .count = bundle.loaded.size(),
                               .loaded = std::move(bundle.loaded),
                               .left_out = std::move(bundle.left_out)};
  if (record.loaded.size() > kListedFiles) record.loaded.resize(kListedFiles);
  if (const std::size_t all = record.left_out.size(); all > kListedOmissions) {
    record.left_out.resize(kListedOmissions);
    record.left_out.push_back(std::to_string(all - kListedOmissions) + " more");
  }
  for (std::string& omission : record.left_out) omission = ends_of(omission, kOmissionBytes);
  return record;
}

}  // namespace

Instructor::Instructor(clone::Repository& repository, Journal& journal, std::string operators_folder)
    : repository_(repository), journal_(journal), operators_folder_(std::move(operators_folder)) {}

void Instructor::instruct(const AgentCall& call, const std::string& commit, int iteration,
                          zones::Step& step) {
  if (!takes_instructions(call.harness)) return;
  Briefing briefing = brief(call, {repository_, commit, step.work, step.cwd}, operators_folder_);
  const base::Path top = staged_.emplace(journal_.run().scratch()).path() / "instructions";
  write_for_zone(top, briefing.bundle.files);
  step.mounts.push_back({top, kInstructionsFolder});
  step.env.merge(briefing.env);

  records::Instructions record = record_of(std::move(briefing.bundle));
  const std::string digest = record.sha256 + base::join(record.left_out, "\n");
  if (std::exchange(journalled_[call.harness], digest) == digest) return;
  record.iteration = iteration;
  record.agent = call.harness;
  record.commit = commit;
  journal_.log(record);
}

}  // namespace bulkhead::runner
