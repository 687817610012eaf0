#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/json.h"
#include "credentials/broker.h"
#include "credentials/logins/login_secret.h"
#include "policy/model.h"

// A platform serves a provider's models under paths and credentials of its own. The agent and the broker
// know only the provider's API: a call is translated after it has been admitted, and its reply before it is
// metered.
namespace bulkhead::credentials {

// An admitted call, which a platform edits.
struct PlatformCall {
  const policy::ModelSettings& settings;
  std::string path;  // beneath the provider's root, and then beneath the endpoint
  std::string query;
  Headers headers;
  base::Json body;

  // Removes the header, and returns its values as one list.
  std::string take_header(std::string_view name);
  // Removes the member, and returns it.
  base::Json take_member(const char* name);
};

// Turns the body of a platform's reply into what the provider would have sent.
class BodyTranslator {
 public:
  virtual ~BodyTranslator() = default;

  virtual std::string feed(std::string_view piece, bool last) = 0;
  // Nothing more can be read from this reply.
  virtual bool malformed() const = 0;
};

struct Platform {
  std::string_view name;  // as --login has it
  std::string_view title;
  base::Strings providers;
  // Where calls go without --model-endpoint.
  std::string (*url)(const policy::ModelSettings& settings);
  // Why it can't take a vetted call; empty if it can.
  std::string (*objection)(const policy::ModelSettings& settings, std::string_view path,
                           std::string_view model, const base::Json& body);
  void (*translate)(PlatformCall& call);
  // Adds the credentials to the finished request. `host` is its Host header.
  void (*authorise)(ModelRequest& request, const LoginSecret& secret, const policy::ModelSettings& settings,
                    const std::string& host);
  // Optional, as is its result. It may edit the reply's headers.
  std::unique_ptr<BodyTranslator> (*read_reply)(std::string_view target, int status, Headers& headers);
  // Optional: what it charges for a model, as a multiple of the provider's list price.
  double (*markup)(const policy::ModelSettings& settings, std::string_view model);
  // The status with which it refuses credentials, besides 401.
  int refusal_status = 401;
  bool takes_output_limit = true;
};

const Platform& bedrock_platform();
const Platform& vertex_platform();
const Platform& chatgpt_platform();

// Null for settings with no --login. Throws policy::UsageError for an unknown one.
const Platform* find_platform(const policy::ModelSettings& settings);

// Makes a request that the broker admitted into the platform's, with its credentials.
void address_to_platform(ModelRequest& request, const LoginSecret& secret,
                         const policy::ModelSettings& settings, const std::string& host);

}  // namespace bulkhead::credentials
