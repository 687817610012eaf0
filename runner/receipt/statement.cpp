#include "runner/receipt/statement.h"

#include <stdexcept>

namespace bulkhead::runner {
namespace {

constexpr std::string_view kStatementType = "https://in-toto.io/Statement/v1";
constexpr std::string_view kPredicateType = "urn:bulkhead:receipt:v1";
constexpr int kReceiptVersion = 1;
constexpr std::string_view kCommitSubject = "result";

// Empty when there is no such subject.
std::string digest_of(const base::Json& subjects, std::string_view name, const char* algorithm) {
  for (const auto& entry : subjects) {
    if (entry.at("name").get<std::string>() == name) return entry.at("digest").at(algorithm);
  }
  return "";
}

Statement from_document(const base::Json& document) {
  if (document.at("_type").get<std::string>() != kStatementType ||
      document.at("predicateType").get<std::string>() != kPredicateType ||
      document.at("predicate").at("version") != kReceiptVersion) {
    throw std::invalid_argument("is of another kind or a later version than this bulkhead reads; upgrade it");
  }
  const base::Json& subjects = document.at("subject");
  Statement statement{.commit = digest_of(subjects, kCommitSubject, "gitCommit")};
  statement.predicate = document.at("predicate");
  for (const std::string_view log : kPinnedLogs) {
    const std::string name(log);
    statement.logs.push_back(
        {name, digest_of(subjects, name, "sha256"), statement.predicate.at("records").at(name)});
  }
  return statement;
}

}  // namespace

base::Json subject(std::string_view name, const std::string& algorithm, const std::string& digest) {
  return {{"name", name}, {"digest", {{algorithm, digest}}}};
}

std::string statement_text(const base::Json& subjects, std::string_view type, const base::Json& predicate) {
  return base::to_text(
      {{"_type", kStatementType}, {"subject", subjects}, {"predicateType", type}, {"predicate", predicate}});
}

std::string Statement::text() const {
  base::Json subjects = base::Json::array();
  if (!commit.empty()) subjects.push_back(subject(kCommitSubject, "gitCommit", commit));
  base::Json records = base::Json::object();
  for (const auto& log : logs) {
    subjects.push_back(subject(log.name, "sha256", log.sha256));
    records[log.name] = log.records;
  }
  base::Json content{{"version", kReceiptVersion}};
  content.update(predicate);
  content["records"] = records;
  return statement_text(subjects, kPredicateType, content);
}

Statement Statement::parse(std::string_view text) {
  try {
    return from_document(base::parse_json(text).value_or(base::Json()));
  } catch (const base::Json::exception&) {
    throw std::invalid_argument("is signed, but is not the receipt of a bulkhead run");
  }
}

}  // namespace bulkhead::runner
