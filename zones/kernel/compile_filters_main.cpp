// Run by the build: writes the source file that defines kernel/filters.h.

#include <linux/filter.h>
#include <seccomp.h>
#include <sys/mman.h>
#include <unistd.h>

#include <fstream>
#include <iostream>
#include <map>
#include <memory>
#include <sstream>
#include <string>
#include <system_error>

#include "zones/syscalls.h"

namespace bulkhead::zones {
namespace {

void require(int result, const std::string& what) {
  if (result < 0) throw std::system_error(-result, std::generic_category(), what);
}

// Negative for a call that this architecture lacks.
int syscall_number(const std::string& name) {
  // Newer than some releases of libseccomp, and numbered alike on every architecture.
  static const std::map<std::string, int> recent{{"fchmodat2", 452},     {"map_shadow_stack", 453},
                                                 {"futex_wake", 454},    {"futex_wait", 455},
                                                 {"futex_requeue", 456}, {"mseal", 462}};
  if (const auto found = recent.find(name); found != recent.end()) return found->second;
  const int number = ::seccomp_syscall_resolve_name(name.c_str());
  if (number == __NR_SCMP_ERROR) require(-EINVAL, "no system call is named " + name);
  return number;
}

void add_rule(scmp_filter_ctx context, std::uint32_t action, const SyscallRule& rule) {
  std::vector<scmp_arg_cmp> tests;
  tests.reserve(rule.tests.size());
  for (const auto& test : rule.tests)
    tests.push_back({test.index, SCMP_CMP_MASKED_EQ, test.mask, test.value});
  std::istringstream names{std::string(rule.names)};
  for (std::string name; names >> name;) {
    if (const int number = syscall_number(name); number >= 0) {
      require(::seccomp_rule_add_array(context, action, number, tests.size(), tests.data()), name);
    }
  }
}

void compile(std::ostream& out, const std::string& name, const SyscallTable& table) {
  const bool allowlist = table.kind == SyscallTable::Kind::allowlist;
  const std::uint32_t refusal = SCMP_ACT_ERRNO(table.error);
  const std::unique_ptr<void, void (*)(void*)> context(::seccomp_init(allowlist ? refusal : SCMP_ACT_ALLOW),
                                                       ::seccomp_release);
  require(::seccomp_attr_set(context.get(), SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_ERRNO(ENOSYS)), name);
  require(::seccomp_attr_set(context.get(), SCMP_FLTATR_CTL_OPTIMIZE, 2), name);
  for (const auto& rule : table.rules) add_rule(context.get(), allowlist ? SCMP_ACT_ALLOW : refusal, rule);

  const int program = ::memfd_create("filter", MFD_CLOEXEC);
  require(::seccomp_export_bpf(context.get(), program), name);
  ::lseek(program, 0, SEEK_SET);
  out << "constexpr sock_filter " << name << "_code[] = {\n";
  for (sock_filter line{}; ::read(program, &line, sizeof line) == sizeof line;) {
    out << "    {" << line.code << ", " << +line.jt << ", " << +line.jf << ", " << line.k << "U},\n";
  }
  out << "};\nconstinit const Filter " << name << "{" << name << "_code};\n";
  ::close(program);
}

}  // namespace
}  // namespace bulkhead::zones

int main(int argc, char** argv) {
  using namespace bulkhead::zones;
  try {
    std::ofstream out;
    out.exceptions(std::ios::failbit | std::ios::badbit);
    out.open(argc == 2 ? argv[1] : "");
    out << "#include \"zones/kernel/filters.h\"\nnamespace bulkhead::zones::filters {\n";
    compile(out, "zone_syscalls", zone_syscalls());
    compile(out, "service_syscalls", service_syscalls());
    compile(out, "writing_opens", writing_opens());
    compile(out, "setuid_modes", setuid_modes());
    compile(out, "hidden_modes", hidden_modes());
    compile(out, "affinity_changes", affinity_changes());
    out << "}\n" << std::flush;
    return 0;
  } catch (const std::exception& error) {
    std::cerr << "compile_filters: " << error.what() << "\n";
    return 1;
  }
}
