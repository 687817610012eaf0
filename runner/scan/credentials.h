#pragma once

#include <string_view>
#include <vector>

namespace bulkhead::runner {

struct CredentialSighting {
  std::string_view kind;  // such as "a GitHub token"
  std::string_view text;  // within what was searched
};

// Keys and tokens whose issuers give them a form that can be told from other text.
std::vector<CredentialSighting> find_credentials(std::string_view text);

}  // namespace bulkhead::runner
