#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include <openssl/types.h>

#include "base/fd.h"
#include "policy/net/host.h"

namespace bulkhead::proxy {

template <typename Object>
using Owned = std::unique_ptr<Object, void (*)(Object*)>;

// The run's certificate authority. Its key exists only in this object.
class Authority {
 public:
  Authority();

  std::string certificate_pem() const;
  // The server's side of a connection that a zone has opened to `host`.
  Owned<SSL> impersonate(const policy::Host& host);

 private:
  Owned<EVP_PKEY> key_;
  Owned<X509> certificate_;
  Owned<EVP_PKEY> leaf_key_;
  Owned<SSL_CTX> context_;
  std::map<policy::Host, Owned<X509>> leaves_;
};

class TrustedRoots;

// Verifies the servers that the proxy connects to.
class Verifier {
 public:
  // `roots` is a PEM file, which is read at the first connection.
  explicit Verifier(base::Fd roots);

  // The client's side of a connection, which fails unless the server proves to be `host`.
  Owned<SSL> expect(const policy::Host& host);
  // For the connections that are made from now on.
  void replace_roots(base::Fd roots);

 private:
  base::Fd roots_;
  std::vector<std::shared_ptr<TrustedRoots>> trusted_;  // earlier ones too, for handshakes under way
  Owned<SSL_CTX> context_;
};

}  // namespace bulkhead::proxy
