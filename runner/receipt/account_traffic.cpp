#include <algorithm>
#include <map>
#include <tuple>

#include "base/json.h"
#include "proxy/audit/reasons.h"
#include "runner/receipt/account.h"
#include "runner/record/journal.h"
#include "runner/record/skim.h"

namespace bulkhead::runner {
namespace {

constexpr std::size_t kListedHosts = 500;
constexpr std::size_t kListedModelUses = 100;

// What any download sends, of which an install makes thousands.
std::uint64_t routine_bytes(const Skim& record) {
  constexpr std::uint64_t kUsualHead = 1024;
  const std::string method = record.text("method");
  if (record.has("usage") || record.text("kind") != "request" || (method != "GET" && method != "HEAD"))
    return 0;
  const std::uint64_t sent = record.count("bytes_up");
  const std::uint64_t status = record.count("status");
  if (status >= 200 && status < 400) return std::min(sent, kUsualHead);
  // The name of a package that does not exist may be data. The rest of such a head is the proxy's.
  const std::string reason = record.text("reason");
  if (reason != proxy::kDownloadReason && reason != proxy::kRedirectReason) return 0;
  return sent - std::min<std::uint64_t>(sent, record.text("path").size());
}

struct HostTally {
  std::uint64_t requests = 0;
  std::uint64_t tunnels = 0;
  std::uint64_t bytes_up = 0;
  std::uint64_t bytes_down = 0;
  std::uint64_t model_bytes_up = 0;
  std::uint64_t routine_bytes_up = 0;
  std::uint64_t settings_queries = 0;

  void add(const Skim& record) {
    const std::uint64_t sent = record.count("bytes_up");
    ++requests;
    if (record.text("kind") == "tunnel") ++tunnels;
    bytes_up += sent;
    bytes_down += record.count("bytes_down");
    if (record.has("usage")) model_bytes_up += sent;
    routine_bytes_up += routine_bytes(record);
    // The proxy refuses nothing else with this status.
    if (record.count("status") == 404 && record.text("decision") == "deny") ++settings_queries;
  }

  base::Json after(base::Json subject) const {
    subject.update({{"requests", requests},
                    {"tunnels", tunnels},
                    {"bytes_up", bytes_up},
                    {"bytes_down", bytes_down},
                    {"model_bytes_up", model_bytes_up}});
    if (routine_bytes_up > 0) subject["routine_bytes_up"] = routine_bytes_up;
    if (settings_queries > 0) subject["settings_queries"] = settings_queries;
    return subject;
  }
};

// Those of one decision. Each has a table of its own, so that a flood of refused names can't crowd out a host
// that was reached.
struct HostTable {
  std::map<std::pair<std::string, std::uint64_t>, HostTally> listed;
  HostTally others;

  void add(const Skim& record) {
    const std::pair key(record.text("host").substr(0, 300), record.count("port"));
    (listed.size() < kListedHosts || listed.contains(key) ? listed[key] : others).add(record);
  }
};

// One entry for each model and sampling that was seen together. The last stands for all beyond the bound.
class ModelTable {
 public:
  void add(Field call) {
    base::Json use = clipped({{"asked", call["model"]["asked"].text()},
                              {"answered", call["model"]["answered"].text()},
                              {"sampling", call["sampling"].json()}});
    if (uses_.size() >= kListedModelUses && !uses_.contains(base::to_text(use)))
      use = {{"asked", "(others)"}, {"answered", ""}, {"sampling", nullptr}};
    Tally& tally = uses_[base::to_text(use)];
    tally.use = std::move(use);
    ++tally.calls;
    if (call["estimated"].flag() || call["default_price"].flag()) ++tally.estimated_calls;
    tally.input_tokens += call["usage"]["input_tokens"].count();
    tally.output_tokens += call["usage"]["output_tokens"].count();
    tally.usd += call["usd"].number();
  }

  base::Json to_json() const {
    base::Json all = base::Json::array();
    for (const auto& [key, tally] : uses_) {
      all.emplace_back(tally.use).update({{"calls", tally.calls},
                                          {"estimated_calls", tally.estimated_calls},
                                          {"input_tokens", tally.input_tokens},
                                          {"output_tokens", tally.output_tokens},
                                          {"usd", tally.usd}});
    }
    return all;
  }

 private:
  struct Tally {
    base::Json use = base::Json::object();
    std::uint64_t calls = 0;
    std::uint64_t estimated_calls = 0;
    std::uint64_t input_tokens = 0;
    std::uint64_t output_tokens = 0;
    double usd = 0;
  };

  std::map<std::string, Tally> uses_;
};

}  // namespace

base::Json account_of_traffic(const base::Path& proxy_log) {
  HostTable allowed;
  HostTable denied;
  ModelTable models;
  read_foreign_log(proxy_log, [&](std::string_view line) {
    const Skim record(line);
    (record.text("decision") == "allow" ? allowed : denied).add(record);
    if (!record.has("usage")) return;
    const base::Json call = record.whole();
    models.add(Field(call));
  });

  base::Json hosts = base::Json::array();
  base::Json others = base::Json::array();
  for (const auto& [decision, table] : {std::pair{"allow", &allowed}, {"deny", &denied}}) {
    for (const auto& [where, tally] : table->listed)
      hosts.push_back(tally.after({{"host", where.first}, {"port", where.second}, {"decision", decision}}));
    if (table->others.requests > 0) others.push_back(table->others.after({{"decision", decision}}));
  }
  return {{"hosts", hosts}, {"other_hosts", others}, {"models", models.to_json()}};
}

}  // namespace bulkhead::runner
