#include "runner/cli/invocation.h"

#include <algorithm>
#include <cstdio>

#include <CLI/CLI.hpp>

#include "base/fd.h"
#include "base/helper_program.h"
#include "base/json.h"
#include "policy/halt.h"

namespace bulkhead::runner {

struct Invocation::State {
  CLI::App app;
  std::string heading = "Options";
  base::Strings arguments;
  base::Strings* rest = nullptr;
  bool json = false;
  base::Json result = base::Json::object();
  base::Strings errors;
  std::deque<Flag> flags;
  std::vector<std::function<void()>> effects;

  Flag& declare(const std::string& name, const std::string& value, const Setter& set) {
    Flag& flag = flags.emplace_back(Flag{name.substr(name.rfind(',') + 1), value, heading, set});
    effects.emplace_back([&flag, name] {
      for (const auto& text : flag.given) {
        try {
          flag.set(text);
        } catch (const policy::UsageError& error) {
          throw policy::UsageError(name + " " + base::shell_quote(text) + ": " + error.what());
        }
      }
    });
    return flag;
  }
};

bool Invocation::Flag::among(const base::Strings& names_or_headings) const {
  return std::ranges::any_of(names_or_headings,
                             [this](const auto& word) { return word == name || word == heading; });
}

Invocation::Invocation(std::string_view command, std::string_view summary, base::Strings arguments)
    : state_(std::make_unique<State>()) {
  state_->app.name("bulkhead " + std::string(command))->description(std::string(summary));
  state_->app.get_formatter()->column_width(34);
  // Known before parsing, since a usage error is reported as JSON too.
  const auto own_end = std::ranges::find(arguments, "--");
  state_->json = std::find(arguments.begin(), own_end, "--json") != own_end;
  state_->arguments = std::move(arguments);
  state_->app.add_flag("--json")->description("Print one JSON object on standard output");
}

Invocation::~Invocation() = default;

void Invocation::group(const std::string& heading) {
  state_->heading = heading;
}

void Invocation::flag(const std::string& name, bool& target, const std::string& help) {
  Flag& flag = state_->declare(name, "", [&target](const std::string&) { target = true; });
  state_->app.add_flag_callback(name, [&flag] { flag.given = {""}; }, help)->group(state_->heading);
}

void Invocation::option(const std::string& name, const std::string& value, std::string& target,
                        const std::string& help) {
  option(name, value, [&target](const std::string& text) { target = text; }, help);
}

void Invocation::option(const std::string& name, const std::string& value, const Setter& set,
                        const std::string& help) {
  list(name, value, set, help);
  state_->flags.back().repeatable = false;
  state_->app.get_option(name.substr(0, name.find(',')))->multi_option_policy(CLI::MultiOptionPolicy::Throw);
}

void Invocation::list(const std::string& name, const std::string& value, base::Strings& target,
                      const std::string& help) {
  list(name, value, [&target](const std::string& text) { target.push_back(text); }, help);
}

void Invocation::list(const std::string& name, const std::string& value, const Setter& add,
                      const std::string& help) {
  Flag& flag = state_->declare(name, value, add);
  flag.repeatable = true;
  const CLI::callback_t apply = [&flag](const CLI::results_t& values) {
    flag.given = values;
    return true;
  };
  state_->app.add_option(name, apply, help)
      ->type_name(value)
      ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll)
      ->group(state_->heading);
}

void Invocation::positional(const std::string& name, std::string& target, const std::string& help) {
  option(name, "", target, help);
}

void Invocation::positionals(const std::string& name, base::Strings& target, const std::string& help) {
  // Taken from the leftovers, since CLI11's own list option reads "[a,b]" as two words.
  state_->rest = &target;
  state_->app.allow_extras()->description(state_->app.get_description() + "\n\n" + name + "...: " + help);
}

void Invocation::examples(const std::string& text) {
  state_->app.footer("Examples:\n" + text);
}

void Invocation::between_flags(const std::function<void()>& action) {
  state_->effects.push_back(action);
}

void Invocation::parse() {
  const auto& words = state_->arguments;
  const auto own_end = state_->rest == nullptr ? words.end() : std::ranges::find(words, "--");
  try {
    state_->app.parse(base::Strings(std::make_reverse_iterator(own_end), words.rend()));
    for (const auto& word : state_->app.remaining()) {
      if (word.starts_with('-')) throw CLI::ExtrasError({word});
      state_->rest->push_back(word);
    }
    if (own_end != words.end()) state_->rest->insert(state_->rest->end(), own_end + 1, words.end());
  } catch (const CLI::CallForHelp&) {
    base::write_all(STDOUT_FILENO, state_->app.help());
    throw HelpShown{};
  } catch (const CLI::ParseError& error) {
    throw policy::UsageError(std::string(error.what()) + "; see `" + state_->app.get_name() + " --help`");
  }
  for (const auto& effect : state_->effects) effect();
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

void Invocation::print(std::string_view text) const {
  if (!json()) base::write_all(STDOUT_FILENO, text);
}

void Invocation::error(const std::string& message) {
  note_error(message);
  tell("bulkhead: " + message);
}

void Invocation::note_error(const std::string& message) {
  state_->errors.push_back(message);
}

void Invocation::finish(int exit_status) {
  if (!json()) return;
  base::Json object{{"tool", "bulkhead"},
                    {"version", base::version()},
                    {"status", exit_status == 0 ? "ok" : "error"},
                    {"errors", state_->errors}};
  object.update(state_->result);
  base::write_all(STDOUT_FILENO, base::to_text(object) + "\n");
}

void tell(std::string_view message) {
  // A closed terminal must not end a run that is otherwise well.
  std::fputs((base::printable(message) + "\n").c_str(), stderr);
}

}  // namespace bulkhead::runner
