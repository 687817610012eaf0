#include <gmock/gmock.h>

#include "base/json.h"
#include "base/subprocess.h"
#include "policy/formats/loopspec/command.h"
#include "policy/formats/loopspec/request_template.h"

namespace bulkhead::policy::loopspec {
namespace {

const std::string kAwkward = "a  b; echo no' \" $(echo no) `echo no` \\ * $HOME\nEOF\nBH_END\n#) é";

// The value is both `state.v` and `inputs.v`.
Scope holding(const std::string& value) {
  return {.state = {{"v", Value(value)}, {"n", Value(-3.0)}},
          .roots = {{"inputs", Value(Value::Kind::object, {{"v", Value(value)}})}}};
}

std::string printed_by(const Command& command, const std::string& value) {
  CommandLine line = command.render(holding(value));
  line.env["PATH"] = "/usr/bin:/bin";
  const auto done = base::run({.argv = line.argv, .env = line.env}, {.input = line.input});
  return done.out + done.err;
}

std::string printed_by(const std::string& script, const std::string& value = kAwkward) {
  return printed_by(Command(Template::parse(script), std::nullopt), value);
}

TEST(LoopSpecShell, AValueStaysTextWhereverItIs) {
  const std::string bare = "<" + kAwkward + ">";
  const std::vector<std::pair<std::string, std::string>> cases{
      {"printf '<%s>' ${state.v}", bare},
      {"printf %s \"<${state.v}>\"", bare},
      {"printf %s '<${state.v}>'", bare},
      {"x=${state.v}; printf '<%s>' \"$x\"", bare},
      {"printf %s \"$(printf '<%s>' ${state.v})\"", bare},
      {"printf %s \"it's $(printf %s '<${state.v}>')\"", "it's " + bare},
      {"printf %s \"`printf %s '<${state.v}>'`\"", bare},
      {"printf %s \"$(case a in a) printf %s '<${state.v}>';; esac)\"", bare},
      {"printf %s \"$(echo case) '${state.v}'\"", "case '" + kAwkward + "'"},
      {"# it's ${state.v}\nprintf %s '<${state.v}>'", bare},
      {"printf %s a#'<${state.v}>'", "a#" + bare},
      {"printf %s \\${state.v} \"\\${state.v}\" $${state.n}", kAwkward + "\\" + kAwkward + "$-3"},
      {"cat <<EOF\n'<${state.v}>' $(printf %s '${state.n}')\nEOF", "'" + bare + "' -3\n"},
      {"cat <<'EOF'\n$x `y` \\ <${state.v}>\nEOF\necho '${state.n}'", "$x `y` \\ " + bare + "\n-3\n"},
      {"cat <<-\\A; cat <<\"B C\"\n\t<${state.v}>\n\tA\nBH_END\n${state.n}\nB C", bare + "\nBH_END\n-3\n"},
      {"cat <<'EOF'\nit's\nEOF\nprintf %s '<${state.v}>'", "it's\n" + bare},
      {"echo $(( (${state.n}*${state.n}) << 1 )) '${state.n}'", "18 -3\n"},
      {"x=y; echo ${'${'}x}", "y\n"},
  };
  for (const auto& [script, expected] : cases) {
    EXPECT_EQ(printed_by(script), expected) << script;
    const std::vector arguments{Template::parse("-ec"), Template::parse(script)};
    EXPECT_EQ(printed_by(Command(Template::parse("/bin/bash"), arguments), kAwkward), expected) << script;
  }
}

Command command_of(const std::string& program, const base::Strings& arguments) {
  std::vector<Template> words;
  for (const auto& argument : arguments) words.push_back(Template::parse(argument));
  return {Template::parse(program), std::move(words)};
}

TEST(LoopSpecShell, TheScriptIsFoundHoweverTheShellIsStarted) {
  const std::string script = "printf '<%s>' ${state.v} $1";
  const std::vector<std::pair<std::string, base::Strings>> cases{
      {"bash", {"-c", "-e"}},
      {"bash", {"-c", "--"}},
      {"bash", {"-ceo", "pipefail"}},
      {"bash", {"--norc", "-o", "pipefail", "+O", "extglob", "-c"}},
      {"${'s' + 'h'}", {"-c"}},
      {"timeout", {"20", "sh", "-c"}},
      {"env", {"-i", "/bin/bash", "-ec"}},
  };
  for (auto [program, arguments] : cases) {
    arguments.insert(arguments.end(), {script, "name", "${state.n}"});
    EXPECT_EQ(printed_by(command_of(program, arguments), kAwkward), "<" + kAwkward + "><-3>")
        << program << " " << base::join(arguments, " ");
  }
  EXPECT_EQ(printed_by(command_of("echo", {"bash", "${state.v}", "-c", "${state.n}"}), "x"),
            "bash x -c -3\n");
}

TEST(LoopSpecShell, BashsOwnArithmeticRunsNoValue) {
  for (const std::string script :
       {"[[ ${state.v} -eq 1 ]] && echo 1", "(( ${state.v} )) && echo 1", "n=${state.v}; echo $((n))",
        "let n=${state.v}; echo $n", "echo $[${state.v}]"}) {
    const Command command = command_of("bash", {"-c", script});
    EXPECT_EQ(printed_by(command, "1"), "1\n") << script;
    for (const char* value :
         {"a[$(echo no)]", "1+a[b[0]`echo no`]", "a[\"]\"$(echo no)]", "a[\\]$(echo no)]"})
      EXPECT_THROW(printed_by(command, value), Error) << script << value;
  }
  EXPECT_EQ(printed_by("echo ${state.v} $((1))", "a[$i]"), "a[$i] 1\n");
  EXPECT_EQ(printed_by("n=${state.v}; echo $n $((1))", "a[\"k\"]+`x`"), "a[\"k\"]+`x` 1\n");
}

TEST(LoopSpecShell, EmptyAndHugeValuesAreOneWord) {
  EXPECT_EQ(printed_by("printf '<%s>' ${state.v} x", ""), "<><x>");
  const std::string huge = std::string(300'000, 'x') + kAwkward;
  EXPECT_TRUE(printed_by("printf %s ${state.v}", huge) == huge);
}

TEST(LoopSpecShell, ArithmeticTakesOnlyNumbers) {
  EXPECT_EQ(printed_by("echo $(( ${state.v} + 1 ))", "41"), "42\n");
  EXPECT_THROW(printed_by("echo $(( ${state.v} + 1 ))", "a[$(echo no)]"), Error);
}

TEST(LoopSpecShell, OnlyAWholeInputIsACommandLine) {
  EXPECT_EQ(printed_by("${inputs.v}\n", "echo a; echo b"), "a\nb\n");
  EXPECT_THAT(printed_by("${state.v}", "echo a; echo b"), testing::HasSubstr("not found"));
  EXPECT_EQ(printed_by("echo ${inputs.v}", "a; echo b"), "a; echo b\n");
}

TEST(LoopSpecShell, RefusesWhatNoShellCouldBeGiven) {
  EXPECT_THROW(printed_by("echo ${state.v}", std::string("a\0b", 3)), Error);
  EXPECT_THROW(printed_by("cat <<${state.v}\n"), Error);
  std::string nested;
  for (int level = 0; level < 5000; ++level) nested += "$(";
  EXPECT_THROW(printed_by(nested), Error);
}

TEST(LoopSpecRequest, AValueIsOnePartOfAUrl) {
  const auto url = [](const char* text, const std::string& value) {
    return RequestTemplate{.method = "GET", .url = Template::parse(text)}.render(holding(value)).url;
  };
  EXPECT_EQ(url("http://h/${state.v}?q=${state.v}", "../a&b#"), "http://h/..%2Fa%26b%23?q=..%2Fa%26b%23");
  EXPECT_EQ(url("http://h/${inputs.v}?q=${inputs.v}", "a/b c"), "http://h/a/b%20c?q=a%2Fb%20c");
  EXPECT_EQ(url("${state.v}", "https://h/a?b=%20\r\nX: y"), "https://h/a?b=%20%0D%0AX:%20y");
  EXPECT_THROW(url("http://h/a/${state.v}/b", ".."), Error);
  EXPECT_THROW(url("${state.v}", "file:///etc/passwd"), Error);
}

TEST(LoopSpecRequest, AValueStaysTextInHeadersAndBodies) {
  RequestTemplate request{
      .method = "POST",
      .url = Template::parse("http://h/"),
      .body = Data{.text = Template::parse(R"({"a": "\"${state.v}", "b": ${state.v}, "n": ${state.n}})")}};
  EXPECT_EQ(base::Json::parse(request.render(holding(kAwkward)).body),
            (base::Json{{"a", "\"" + kAwkward}, {"b", kAwkward}, {"n", -3}}));
  request.headers["content-type"] = Template::parse("application/x-www-form-urlencoded");
  request.body = Data{.text = Template::parse("a=${state.v}")};
  EXPECT_EQ(request.render(holding("1&b=2")).body, "a=1%26b%3D2");
  request.body = Data{.text = Template::parse("${state.v}=1")};
  EXPECT_EQ(request.render(holding("admin=1&a")).body, "admin%3D1%26a=1");
  request.body = Data{.text = Template::parse("${state.v}")};
  EXPECT_EQ(request.render(holding("a=1&b=2")).body, "a=1&b=2");
  request.headers["x-note"] = Template::parse("${state.v}");
  EXPECT_EQ(request.render(holding("fine")).headers["x-note"], "fine");
  EXPECT_THROW(request.render(holding("a\r\nx-admin: 1")), Error);
}

}  // namespace
}  // namespace bulkhead::policy::loopspec
