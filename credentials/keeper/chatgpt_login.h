#pragma once

#include <memory>
#include <string>

#include "base/system.h"
#include "credentials/keeper/login_source.h"

namespace bulkhead::credentials {

// The sign-in that `codex login` made. It stays in Codex's own file, which is read afresh each time and gets
// the tokens of each refresh, so Codex and any number of runs share it.
std::unique_ptr<LoginSource> make_chatgpt_login(const base::Environment& env,
                                                const std::string& egress_proxy);

}  // namespace bulkhead::credentials
