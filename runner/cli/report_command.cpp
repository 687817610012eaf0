#include <algorithm>
#include <system_error>

#include <fmt/format.h>

#include "policy/halt.h"
#include "policy/units.h"
#include "runner/cli/commands.h"
#include "runner/cli/flag_values.h"
#include "runner/cli/review_flags.h"
#include "runner/cli/terminal.h"
#include "runner/record/controller.h"
#include "runner/review/comparison.h"
#include "runner/review/markdown.h"
#include "runner/review/narration.h"
#include "runner/review/opening.h"
#include "runner/review/page.h"
#include "runner/review/serve.h"

namespace bulkhead::runner {
namespace {

std::string toned(const Palette& palette, review::Tone tone, std::string_view text) {
  if (tone == review::Tone::neutral) return palette.notable(text);
  return tone == review::Tone::good ? palette.good(text) : palette.bad(text);
}

std::string digest_of_lines(std::string_view heading, const base::Strings& lines, const Palette& palette) {
  constexpr std::size_t kShown = 30;
  std::string text = lines.empty() ? "" : "\n" + palette.bold(heading) + "\n";
  for (std::size_t at = 0; at < std::min(lines.size(), kShown); ++at)
    text += "  " + review::one_line(lines[at], 1000) + "\n";
  if (lines.size() > kShown) text += "  and " + review::counted(lines.size() - kShown, "more line") + "\n";
  return text;
}

// Indented, so that no line of it can pass for one of the report's own headings.
std::string digest_of_prose(std::string_view heading, std::string_view prose, const Palette& palette) {
  const auto lines = base::lines(base::trim(prose));
  return digest_of_lines(heading, {lines.begin(), lines.end()}, palette);
}

std::string digest_of_facts(std::string_view heading, const std::vector<review::Fact>& facts,
                            const Palette& palette) {
  std::string text = facts.empty() ? "" : "\n" + palette.bold(heading) + "\n";
  for (const auto& [label, value] : facts)
    text += fmt::format("  {:<13}{}\n", label, review::one_line(value, 300));
  return text;
}

std::string digest_of_hosts(const review::Record& record, const Palette& palette) {
  constexpr std::size_t kShown = 20;
  const auto hosts = review::hosts_of(record.facts());
  std::string text = "\n" + palette.bold("Egress") + "\n";
  if (const std::string caveat = review::egress_caveat(record); !caveat.empty())
    text += "  " + review::one_line(caveat) + "\n";
  for (std::size_t at = 0; at < std::min(hosts.size(), kShown); ++at) {
    const Field host = hosts[at];
    const std::string_view decision = review::decision_at(host);
    text += fmt::format("  {}  {}: {}, {} sent\n",
                        review::refusals_at(host) > 0 ? palette.bad(decision) : palette.plain(decision),
                        review::one_line(review::endpoint_of(host)),
                        review::counted(host["requests"].count(), "request"),
                        policy::format_size(host["bytes_up"].count()));
  }
  return hosts.size() > kShown ? text + fmt::format("  and {} more\n", hosts.size() - kShown) : text;
}

std::string digest_of_findings(const std::vector<review::Finding>& findings, const Palette& palette) {
  std::string text = "\n" + palette.bold(findings.empty() ? "No findings" : "Findings") + "\n";
  for (const auto& [concern, detail] : findings) {
    const std::string severity = fmt::format("{:<8}", name(concern->severity));
    text += fmt::format(
        "  {} {}: {}\n",
        concern->severity == review::Severity::error ? palette.bad(severity) : palette.notable(severity),
        concern->title, review::one_line(detail));
  }
  return text;
}

std::string digest_of_attempts(const review::Record& record, const Palette& palette) {
  const std::string table = review::comparison_text(review::attempts_beside(record));
  return table.empty() ? "" : "\n" + palette.bold("Attempts") + "\n" + table;
}

std::string terminal_digest(const review::Record& record, const std::vector<review::Finding>& findings) {
  const Palette palette(STDOUT_FILENO);
  const review::Headline top = review::headline(record);
  const review::Activity activity = review::read_activity(record);
  return fmt::format("Run {}: {}. {}.\n", review::one_line(record.id()), toned(palette, top.tone, top.text),
                     record.verified() ? palette.good(top.signature) : palette.bad(top.signature)) +
         digest_of_prose("Goal", review::goal_of(record), palette) +
         digest_of_facts("Verdict", review::evidence_of(record), palette) +
         digest_of_findings(findings, palette) + digest_of_attempts(record, palette) +
         digest_of_prose("The agent's own account, unchecked", activity.account, palette) +
         digest_of_lines("Iterations", review::outline_of(record, activity), palette) +
         digest_of_facts(record.verified() ? "The run" : "What its logs claim", review::overview(record),
                         palette) +
         digest_of_hosts(record, palette);
}

int serve_report(const Invocation& call, const RecordFlags& chosen, const review::Record& first,
                 bool while_running) {
  const base::Fd controller = while_running ? open_controller({first.folder.path}) : base::Fd();
  if (while_running && !controller)
    throw policy::UsageError("run " + first.id() + " is not running; leave out --while-running");
  const review::PageServer server;
  tell("Serving run " + first.id() + (while_running ? " while it runs" : " until Ctrl-C") +
       ". Anyone on this host who has the address can read it.");
  call.print(server.url() + "\n");
  server.serve(
      [&] {
        const review::Record record = chosen.reopen(first);
        if (!is_directory(record.folder.path)) record.require_verified();
        return review::html_report(record, review::findings_of(record), review::Delivery::served);
      },
      controller.get());
  return 0;
}

}  // namespace

int report_command(Invocation& call) {
  std::string page;
  bool markdown = false;
  bool serve = false;
  bool while_running = false;
  const RecordFlags chosen(call);
  call.option("--html", "FILE", set_text(page), "Write one self-contained page");
  call.flag("--markdown", markdown, "Print Markdown, for a pull request");
  call.flag("--serve", serve, "Serve the page, live and read-only, on 127.0.0.1 behind a random token");
  call.flag("--while-running", while_running, "With --serve: stop once the run has");
  call.examples(
      "  bulkhead report --serve\n"
      "  bulkhead report --html report.html\n  bulkhead report ./exported-run --key signer.pem --markdown\n");
  call.parse();
  if (serve && (markdown || !page.empty() || call.json()))
    throw policy::UsageError("--serve runs until it is interrupted; leave out --html, --markdown and --json");
  if (while_running && !serve) throw policy::UsageError("--while-running is for --serve; add that");

  const review::Record record = chosen.open();
  if (!is_directory(record.folder.path)) record.require_verified();
  if (serve) return serve_report(call, chosen, record, while_running);
  const auto findings = review::findings_of(record);
  call.result() = review::to_json(record, findings);
  if (!page.empty()) {
    const std::string html = review::html_report(record, findings, review::Delivery::file);
    try {
      base::write_file(page, html, 0666);
    } catch (const std::system_error& error) {
      throw policy::UsageError("--html: can't write " + page + ": " + error.code().message());
    }
    call.result()["html"] = page;
    tell("Wrote " + page);
  }
  if (markdown) {
    const std::string text = review::markdown_report(record, findings);
    call.result()["markdown"] = text;
    call.print(text);
  } else if (page.empty()) {
    call.print(terminal_digest(record, findings));
  }
  if (record.standing == review::Standing::failed) record.require_verified();
  return 0;
}

}  // namespace bulkhead::runner
