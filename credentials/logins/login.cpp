#include "credentials/logins/login.h"

#include <algorithm>

#include <fmt/format.h>

#include "base/system.h"
#include "credentials/dialects/vetting.h"
#include "credentials/logins/platform.h"
#include "credentials/vetted_request.h"
#include "policy/halt.h"

namespace bulkhead::credentials {
namespace {

using policy::ModelSettings;
using policy::UsageError;

constexpr const char* kBedrockKeyVariable = "AWS_BEARER_TOKEN_BEDROCK";
constexpr const char* kAwsSecretVariable = "AWS_SECRET_ACCESS_KEY";
constexpr const char* kAwsSessionVariable = "AWS_SESSION_TOKEN";

void refuse_unused(bool given, const char* flag, const char* needs) {
  if (given) throw UsageError(fmt::format("{} is for --login {}: add that, or leave it out", flag, needs));
}

// These become part of a host's name or of a path.
void require_cloud_name(const std::string& value, const char* flag, std::string_view marks,
                        const char* example) {
  const auto fits = [&](char c) {
    return (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') || marks.find(c) != std::string_view::npos;
  };
  if (value.empty() || marks.find(value.front()) != std::string_view::npos ||
      !std::ranges::all_of(value, fits))
    throw UsageError(
        fmt::format("this login needs {}, in lower case; for example {} {}", flag, flag, example));
}

void check_cloud_models(const ModelSettings& model) {
  for (const std::string& entry : model.cloud_models) {
    const auto sides = base::split(entry, '=');
    if (sides.size() != 2 || !std::ranges::all_of(sides, is_model_name) || sides[1].starts_with('.')) {
      throw UsageError(
          fmt::format("'{}' is not MODEL=ID: write, for example, --cloud-model "
                      "claude-sonnet-4-6=global.anthropic.claude-sonnet-4-6",
                      entry));
    }
  }
  // An agent's aliases, such as `opus`, are its own to resolve.
  const std::string& asked = model.model_id;
  if (asked.find("anthropic.") != std::string::npos || asked.find_first_of(":@") != std::string::npos) {
    throw UsageError(fmt::format(
        "--model-id takes the maker's name for a model, which has a price; give the cloud's own id "
        "with --cloud-model MODEL={}",
        asked));
  }
}

void check_login_source(const ModelSettings& model) {
  if (!model.mint_command.empty() || !model.mint_service.empty())
    throw UsageError("give either --login or a way to mint a key, not both");
  if (model.login == "vertex" && model.login_command.empty()) {
    throw UsageError("--login vertex needs a token: add --login-cmd 'gcloud auth print-access-token'");
  }
  if (!model.key_env.empty() && login_is_renewed(model))
    throw UsageError("this login reads no variable: leave out --key-env");
}

std::string trimmed_variable(const std::string& name) {
  return std::string(base::trim(base::env(name).value_or("")));
}

}  // namespace

void check_login_settings(const ModelSettings& model) {
  const Platform* platform = find_platform(model);
  const bool cloud = platform != nullptr && model.login != "chatgpt";
  refuse_unused(!cloud && !model.login_command.empty(), "--login-cmd", "bedrock or vertex");
  refuse_unused(!cloud && !model.cloud_region.empty(), "--cloud-region", "bedrock or vertex");
  refuse_unused(!cloud && !model.cloud_models.empty(), "--cloud-model", "bedrock or vertex");
  refuse_unused(model.login != "vertex" && !model.cloud_project.empty(), "--cloud-project", "vertex");
  if (platform == nullptr) return;
  if (std::ranges::count(platform->providers, model.provider) == 0) {
    throw UsageError(fmt::format("--login {} needs --model-provider {}", model.login,
                                 base::join(platform->providers, " or ")));
  }
  check_login_source(model);
  if (!cloud) return;
  const bool vertex = model.login == "vertex";
  require_cloud_name(model.cloud_region, "--cloud-region", "-", vertex ? "global" : "us-east-1");
  if (vertex) require_cloud_name(model.cloud_project, "--cloud-project", "-.:", "my-project");
  check_cloud_models(model);
}

std::string login_url(const ModelSettings& model) {
  check_login_settings(model);
  const Platform* platform = find_platform(model);
  return platform == nullptr ? "" : platform->url(model);
}

bool login_is_renewed(const ModelSettings& model) {
  return model.login == "chatgpt" || !model.login_command.empty();
}

base::Strings login_variables(const ModelSettings& model) {
  if (model.login != "bedrock") return {};
  return {kBedrockKeyVariable, kAwsSecretVariable, kAwsSessionVariable};
}

LoginSecret login_from_variables(const ModelSettings& model) {
  const std::string variable = model.key_env.empty() ? kBedrockKeyVariable : model.key_env;
  LoginSecret secret{.bearer = trimmed_variable(variable)};
  if (secret.bearer.empty() && model.key_env.empty()) {
    secret.aws = {trimmed_variable("AWS_ACCESS_KEY_ID"), trimmed_variable(kAwsSecretVariable),
                  trimmed_variable(kAwsSessionVariable)};
  }
  if (secret.is_sound()) return secret;
  throw UsageError(
      fmt::format("no credentials for Amazon Bedrock: set {} to an API key alone{}, or pass --login-cmd 'aws "
                  "configure export-credentials'",
                  variable, model.key_env.empty() ? ", or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY" : ""));
}

void vet_for_login(const ModelSettings& model, const VettedRequest& request) {
  const Platform* platform = find_platform(model);
  if (platform == nullptr) return;
  const std::string objection = platform->objection(model, request.route->path, request.model, request.body);
  if (!objection.empty()) throw Unacceptable(objection, 400);
}

bool takes_output_limit(const ModelSettings& model) {
  const Platform* platform = find_platform(model);
  return platform == nullptr || platform->takes_output_limit;
}

double login_markup(const ModelSettings& model, std::string_view name) {
  const Platform* platform = find_platform(model);
  return platform == nullptr || platform->markup == nullptr ? 1 : platform->markup(model, name);
}

}  // namespace bulkhead::credentials
