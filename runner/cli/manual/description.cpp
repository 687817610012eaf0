#include "runner/cli/manual/description.h"

#include <algorithm>
#include <stdexcept>

#include "credentials/provider.h"
#include "policy/oversight.h"
#include "runner/agents/harness_table.h"
#include "runner/checks/perturbations.h"
#include "runner/cli/command_table.h"
#include "runner/egress/registries.h"

namespace bulkhead::runner::manual {
namespace {

base::Strings perturbation_choices() {
  base::Strings names;
  for (const auto& perturbation : perturbations()) names.emplace_back(perturbation.name);
  names.emplace_back("all");
  return names;
}

// By what the help calls the value.
Offer offer_for(const std::string& value) {
  if (value == "FILE" || value == "PATH" || value == "PEM") return {.files = true};
  if (value == "DIR") return {.folders = true};
  if (value == "RUN") return {.runs = true};
  if (value == "AGENT") return {harness_names()};
  if (value == "PROVIDER") return {credentials::provider_names()};
  if (value == "CHANNEL") return {policy::kEscalationChannels};
  if (value == "PERTURBATION") return {perturbation_choices()};
  if (value.ends_with("|PRESET")) return {preset_names()};
  const auto choices = base::split(value, '|');
  if (choices.size() > 1 && value == base::to_lower(value)) return {{choices.begin(), choices.end()}};
  return {};
}

Offer offer_for(const Invocation::Flag& flag, const Invocation& call) {
  if (flag.name == "CMD") return {.programs = true};
  if (flag.name == "--run-id") {
    // Where it is not another spelling of RUN, it names a run that is yet to be.
    return {.runs = std::ranges::count(call.flags(), "RUN", &Invocation::Flag::name) != 0};
  }
  Offer offer = offer_for(flag.positional() ? flag.name : flag.value);
  if (offer.runs) offer.folders = flag.help.find("folder") != std::string::npos;
  return offer;
}

void declare_flags(const Command& command, Invocation& call) {
  call.stop_at_parse();
  try {
    command.run(call);
  } catch (const Invocation::HelpShown&) {
    return;
  }
  throw std::logic_error(std::string(command.name) + " does not parse its command line");
}

Description describe_command(const Command& command, std::string_view heading) {
  Invocation call(command.name, command.summary, {});
  declare_flags(command, call);
  Description description{command.name, command.summary, heading};
  for (const auto& flag : call.flags()) {
    (flag.positional() ? description.arguments : description.flags)
        .push_back({flag.name, flag.letter, flag.value, flag.heading, flag.help, flag.repeatable,
                    offer_for(flag, call)});
  }
  for (auto line : base::lines(call.examples())) {
    if (line.starts_with("  ")) line.remove_prefix(2);
    description.examples.emplace_back(line);
  }
  return description;
}

}  // namespace

std::vector<Description> describe_commands() {
  std::vector<Description> descriptions;
  for (const auto& [heading, commands] : command_groups()) {
    for (const auto& command : commands) descriptions.push_back(describe_command(command, heading));
  }
  return descriptions;
}

std::vector<Parameter> common_flags() {
  return {{.name = "--help", .letter = "-h", .help = "Print the command's usual flags, and examples"},
          {.name = "--help-all", .help = "The same with every flag"},
          {.name = "--json", .help = "Print one JSON object on standard output"}};
}

}  // namespace bulkhead::runner::manual
