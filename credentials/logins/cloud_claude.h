#pragma once

#include <string>
#include <string_view>

#include "credentials/logins/platform.h"

// What Amazon Bedrock and Google Vertex AI have in common as hosts of Claude.
namespace bulkhead::credentials {

// What --cloud-model gives for the model, or nothing.
std::string chosen_cloud_id(const policy::ModelSettings& settings, std::string_view model);

// The clouds know older models only with their date.
struct ClaudeName {
  std::string stem;
  std::string date;  // YYYYMMDD, or empty
};
ClaudeName claude_name(std::string_view model);

// The agent may name a model only as its maker does. A cloud's own ids also reach other makers' models,
// stored prompts and deployments, none of which is vetted or priced.
std::string objection_to_model(const policy::ModelSettings& settings, std::string_view model);

// Both clouds charge a tenth more for keeping a call within a region or a continent, from Claude 4.5 on.
double regional_markup(std::string_view model);

// Takes out of a Messages call what the clouds would refuse it for. Returns the betas that they know.
base::Strings fit_for_cloud(PlatformCall& call);

}  // namespace bulkhead::credentials
