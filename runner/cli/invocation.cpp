#include "runner/cli/invocation.h"

#include <algorithm>
#include <cstdio>

#include <CLI/CLI.hpp>

#include "base/fd.h"
#include "base/helper_program.h"
#include "base/json.h"
#include "policy/halt.h"
#include "policy/settings/setting.h"
#include "runner/cli/output_queue.h"
#include "runner/cli/terminal.h"

namespace bulkhead::runner {
namespace {

using Flag = Invocation::Flag;

constexpr const char* kFirstHeading = "Options";

// Whether these words could concern the flag. Declaring one to CLI11 takes longer than parsing it does, and
// most command lines use few of them.
bool could_concern(const base::Strings& words, const Flag& flag) {
  return flag.positional() || std::ranges::any_of(words, [&](const std::string& word) {
           const bool letters = word.starts_with('-') && !word.starts_with("--");
           return letters || word.starts_with("--help") || word.starts_with(flag.name);
         });
}

void declare_to_parser(CLI::App& app, Flag& flag) {
  const std::string names = flag.letter.empty() ? flag.name : flag.letter + "," + flag.name;
  if (!flag.set) {
    // Taken from the leftovers, since CLI11's own list option reads "[a,b]" as two words.
    app.allow_extras()->description(app.get_description() + "\n\n" + flag.name + "...: " + flag.help);
  } else if (flag.value.empty() && !flag.positional()) {
    app.add_flag_callback(names, [&flag] { flag.given = {""}; }, flag.help)->group(flag.heading);
  } else {
    const CLI::callback_t take = [&flag](const CLI::results_t& values) {
      flag.given = values;
      return true;
    };
    app.add_option(names, take, flag.help)
        ->type_name(flag.value)
        ->multi_option_policy(flag.repeatable ? CLI::MultiOptionPolicy::TakeAll
                                              : CLI::MultiOptionPolicy::Throw)
        ->group(flag.heading);
  }
}

// Declares the flags that those words could concern or, for a short help, only the `usual` ones.
void declare_flags_to(CLI::App& app, std::deque<Flag>& flags, const base::Strings& words,
                      const base::Strings& usual) {
  for (auto& flag : flags) {
    if (usual.empty() ? could_concern(words, flag) : flag.positional()) declare_to_parser(app, flag);
  }
  for (const std::string& name : usual) {
    const auto flag = std::ranges::find(flags, name, &Flag::name);
    if (flag == flags.end()) throw std::logic_error(name + " is no flag of this command");
    flag->heading = kFirstHeading;
    declare_to_parser(app, *flag);
  }
}

void take_effect(const Flag& flag) {
  for (const auto& text : flag.given) {
    try {
      policy::require_utf8(text);
      flag.set(text);
    } catch (const policy::UsageError& error) {
      throw policy::UsageError(flag.name + " " + base::shell_quote(text) + ": " + error.what());
    }
  }
}

}  // namespace

struct Invocation::State {
  std::string command;
  std::string summary;
  std::string examples;
  std::string heading = kFirstHeading;
  base::Strings usual;
  base::Strings arguments;
  base::Strings* rest = nullptr;
  bool json = false;
  bool stop_at_parse = false;
  base::Json result = base::Json::object();
  base::Strings errors;
  std::deque<Flag> flags;
  std::vector<std::function<void()>> effects;

  // `names` is "--follow" or "-f,--follow".
  Flag& declare(const std::string& names, const std::string& value, const Setter& set,
                const std::string& help) {
    const auto comma = names.find(',');
    Flag& flag = flags.emplace_back(Flag{names.substr(comma + 1), value, heading, help, set});
    if (comma != std::string::npos) flag.letter = names.substr(0, comma);
    effects.emplace_back([&flag] { take_effect(flag); });
    return flag;
  }
};

bool Invocation::Flag::among(const base::Strings& names_or_headings) const {
  return std::ranges::any_of(names_or_headings,
                             [this](const auto& word) { return word == name || word == heading; });
}

Invocation::Invocation(std::string_view command, std::string_view summary, base::Strings arguments)
    : state_(std::make_unique<State>()) {
  state_->command = "bulkhead " + std::string(command);
  state_->summary = summary;
  // Known before parsing, since a usage error is reported as JSON too.
  const auto own_end = std::ranges::find(arguments, "--");
  state_->json = std::find(arguments.begin(), own_end, "--json") != own_end;
  state_->arguments = std::move(arguments);
}

Invocation::~Invocation() = default;

void Invocation::group(const std::string& heading) {
  state_->heading = heading;
}

void Invocation::flag(const std::string& name, bool& target, const std::string& help) {
  state_->declare(name, "", [&target](const std::string&) { target = true; }, help);
}

void Invocation::option(const std::string& name, const std::string& value, std::string& target,
                        const std::string& help) {
  option(name, value, [&target](const std::string& text) { target = text; }, help);
}

void Invocation::option(const std::string& name, const std::string& value, const Setter& set,
                        const std::string& help) {
  state_->declare(name, value, set, help);
}

void Invocation::list(const std::string& name, const std::string& value, base::Strings& target,
                      const std::string& help) {
  list(name, value, [&target](const std::string& text) { target.push_back(text); }, help);
}

void Invocation::list(const std::string& name, const std::string& value, const Setter& add,
                      const std::string& help) {
  state_->declare(name, value, add, help).repeatable = true;
}

void Invocation::positional(const std::string& name, std::string& target, const std::string& help) {
  option(name, "", target, help);
}

void Invocation::positionals(const std::string& name, base::Strings& target, const std::string& help) {
  state_->rest = &target;
  state_->declare(name, "", nullptr, help).repeatable = true;
}

void Invocation::examples(const std::string& text) {
  state_->examples = text;
}

void Invocation::usual_flags(base::Strings names) {
  state_->usual = std::move(names);
}

void Invocation::between_flags(const std::function<void()>& action) {
  state_->effects.push_back(action);
}

void Invocation::parse() {
  const auto& words = state_->arguments;
  const auto own_end = state_->rest == nullptr ? words.end() : std::ranges::find(words, "--");
  // CLI11 takes them from the back.
  base::Strings own_words(std::make_reverse_iterator(own_end), words.rend());

  CLI::App app(state_->summary, state_->command);
  app.get_help_ptr()->group(kFirstHeading);
  app.add_flag("--json")->description("Print one JSON object on standard output")->group(kFirstHeading);
  const auto has_word = [&](const char* word) { return std::ranges::count(own_words, word) > 0; };
  // Among other words, "--help" may be a flag's value, and each flag must be known to tell.
  const bool short_help = own_words.size() == 1 && (has_word("--help") || has_word("-h"));
  if (!state_->usual.empty() || has_word("--help-all"))
    app.add_flag_callback(
           "--help-all", [] { throw CLI::CallForHelp(); }, "Print every flag")
        ->group(kFirstHeading)
        ->trigger_on_parse();
  declare_flags_to(app, state_->flags, own_words, short_help ? state_->usual : base::Strings());
  try {
    app.parse(std::move(own_words));
    for (const auto& word : app.remaining()) {
      if (word.starts_with('-')) throw CLI::ExtrasError({word});
      state_->rest->push_back(word);
    }
    if (own_end != words.end()) state_->rest->insert(state_->rest->end(), own_end + 1, words.end());
  } catch (const CLI::CallForHelp&) {
    app.get_formatter()->column_width(34);
    // Not as CLI11's footer, whose lines its later versions fill like prose.
    write_to_caller(STDOUT_FILENO, std::string(base::trim(app.help())) + "\n\nExamples:\n  " +
                                       std::string(base::trim(state_->examples)) + "\n");
    throw HelpShown{};
  } catch (const CLI::ParseError& error) {
    throw policy::UsageError(std::string(error.what()) + "; see `" + state_->command + " --help`");
  }
  if (state_->stop_at_parse) throw HelpShown{};
  for (const auto& effect : state_->effects) effect();
}

void Invocation::stop_at_parse() {
  state_->stop_at_parse = true;
}

const std::string& Invocation::examples() const {
  return state_->examples;
}

const std::deque<Invocation::Flag>& Invocation::flags() const {
  return state_->flags;
}

bool Invocation::given(std::string_view name) const {
  return std::ranges::any_of(flags(),
                             [&](const Flag& flag) { return flag.name == name && !flag.given.empty(); });
}

const base::Strings& Invocation::arguments() const {
  return state_->arguments;
}

bool Invocation::json() const {
  return state_->json;
}

base::Json& Invocation::result() {
  return state_->result;
}

bool Invocation::print(std::string_view text) const {
  return json() || write_result(text);
}

void Invocation::error(const std::string& message) {
  note_error(message);
  tell("bulkhead: " + message);
}

void Invocation::note_error(const std::string& message) {
  state_->errors.push_back(message);
}

void Invocation::finish(int exit_status) {
  if (!json()) return flush_queued_output();
  base::Json object{{"tool", "bulkhead"},
                    {"version", base::version()},
                    {"status", exit_status == 0 ? "ok" : "error"},
                    {"errors", state_->errors}};
  object.update(state_->result);
  write_result(base::to_text(object) + "\n");
}

void tell(std::string_view message) {
  // A closed terminal must not end a run that is otherwise well.
  std::fputs((base::printable(message) + "\n").c_str(), stderr);
}

}  // namespace bulkhead::runner
