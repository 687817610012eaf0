#pragma once

#include <optional>
#include <string>
#include <vector>

#include "policy/net/host.h"
#include "proxy/control/messages.h"
#include "proxy/server/secrets.h"
#include "proxy/wire/http.h"

// The messages of a download from a preset's registry.
namespace bulkhead::proxy {

// The proxy's own fields, in place of the zone's. They keep only its choice among known formats.
Fields download_fields(const Fields& asked);
// Takes out what is for the holder of the login, or invites a request that would not be passed on.
void screen_download(Fields& response);

const RegistryLogin* find_login(const std::vector<RegistryLogin>& logins, const std::string& source);
// Adds the forms in which a registry might repeat the login.
void mask_login(Mask& mask, const RegistryLogin& login);

// Where a response sends the client that asked for `from`. Nothing if it is no redirect.
std::optional<policy::Url> redirect_of(const ResponseHead& response, const policy::Url& from);

}  // namespace bulkhead::proxy
