#include "proxy/io/tls.h"

#include <stdexcept>

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include "base/files.h"
#include "base/system.h"
#include "base/text.h"
#include "proxy/io/trusted_roots.h"

namespace bulkhead::proxy {
namespace {

constexpr long kDay = 24 * 60 * 60;
constexpr std::size_t kMaxCachedLeaves = 256;
constexpr std::size_t kMaxCommonNameBytes = 64;
constexpr std::array<unsigned char, 9> kHttp11{8, 'h', 't', 't', 'p', '/', '1', '.', '1'};

using Extensions = std::vector<std::pair<int, std::string>>;

void require_tls(bool succeeded) {
  if (succeeded) return;
  const char* reason = ERR_reason_error_string(ERR_get_error());
  throw std::runtime_error(std::string("OpenSSL failed: ") +
                           (reason != nullptr ? reason : "no reason given"));
}

template <typename Object>
Owned<Object> own(Object* object, void (*release)(Object*)) {
  require_tls(object != nullptr);
  return {object, release};
}

Owned<EVP_PKEY> new_key() {
  return own(EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"), EVP_PKEY_free);
}

void add_name(X509* certificate, const char* field, const std::string& text) {
  require_tls(X509_NAME_add_entry_by_txt(X509_get_subject_name(certificate), field, MBSTRING_ASC,
                                         reinterpret_cast<const unsigned char*>(text.c_str()), -1, -1,
                                         0) == 1);
}

// Without an issuer, the certificate is its own.
Owned<X509> issue(const std::string& name, EVP_PKEY* key, Extensions extensions, X509* issuer,
                  EVP_PKEY* signer) {
  auto certificate = own(X509_new(), X509_free);
  X509* made = certificate.get();
  if (issuer == nullptr) issuer = made;
  add_name(made, "O", "bulkhead");
  if (name.size() <= kMaxCommonNameBytes) add_name(made, "CN", name);
  const std::uint64_t serial = std::stoull(base::to_hex(base::random_bytes(8)), nullptr, 16);
  require_tls(X509_set_version(made, X509_VERSION_3) == 1 &&
              ASN1_INTEGER_set_uint64(X509_get_serialNumber(made), serial | 1) == 1 &&
              X509_gmtime_adj(X509_getm_notBefore(made), -kDay) != nullptr &&
              X509_gmtime_adj(X509_getm_notAfter(made), 365 * kDay) != nullptr &&
              X509_set_pubkey(made, key) == 1 &&
              X509_set_issuer_name(made, X509_get_subject_name(issuer)) == 1);

  // Python's strict verification wants both key identifiers.
  extensions.emplace_back(NID_subject_key_identifier, "hash");
  if (issuer != made) extensions.emplace_back(NID_authority_key_identifier, "keyid:always");
  X509V3_CTX context{};
  X509V3_set_ctx(&context, issuer, made, nullptr, nullptr, 0);
  for (const auto& [id, value] : extensions) {
    const auto extension =
        own(X509V3_EXT_conf_nid(nullptr, &context, id, value.c_str()), X509_EXTENSION_free);
    require_tls(X509_add_ext(made, extension.get(), -1) == 1);
  }
  require_tls(X509_sign(made, signer, EVP_sha256()) > 0);
  return certificate;
}

Owned<SSL_CTX> new_context(const SSL_METHOD* method) {
  auto context = own(SSL_CTX_new(method), SSL_CTX_free);
  require_tls(SSL_CTX_set_min_proto_version(context.get(), TLS1_2_VERSION) == 1);
  // Many peers close without notice; HTTP's framing shows when that cuts a message short.
  SSL_CTX_set_options(context.get(), SSL_OP_NO_RENEGOTIATION | SSL_OP_IGNORE_UNEXPECTED_EOF);
  SSL_CTX_set_mode(context.get(), SSL_MODE_RELEASE_BUFFERS | SSL_MODE_ENABLE_PARTIAL_WRITE);
  SSL_CTX_set_session_cache_mode(context.get(), SSL_SESS_CACHE_OFF);
  SSL_CTX_set_read_ahead(context.get(), 1);
  return context;
}

int choose_http_1_1(SSL*, const unsigned char** chosen, unsigned char* size, const unsigned char* offered,
                    unsigned offered_size, void*) {
  const int outcome = SSL_select_next_proto(const_cast<unsigned char**>(chosen), size, kHttp11.data(),
                                            kHttp11.size(), offered, offered_size);
  return outcome == OPENSSL_NPN_NEGOTIATED ? SSL_TLSEXT_ERR_OK : SSL_TLSEXT_ERR_NOACK;
}

}  // namespace

Authority::Authority()
    : key_(new_key()),
      certificate_(issue("bulkhead run " + base::to_hex(base::random_bytes(6)), key_.get(),
                         {{NID_basic_constraints, "critical,CA:TRUE,pathlen:0"},
                          {NID_key_usage, "critical,keyCertSign,cRLSign"}},
                         nullptr, key_.get())),
      leaf_key_(nullptr, EVP_PKEY_free),
      context_(nullptr, SSL_CTX_free) {}

std::string Authority::certificate_pem() const {
  const auto output = own(BIO_new(BIO_s_mem()), BIO_free_all);
  require_tls(PEM_write_bio_X509(output.get(), certificate_.get()) == 1);
  char* text = nullptr;
  const long size = BIO_get_mem_data(output.get(), &text);
  return {text, static_cast<std::size_t>(size)};
}

Owned<SSL> Authority::impersonate(const policy::Host& host) {
  if (!context_) {
    leaf_key_ = new_key();
    context_ = new_context(TLS_server_method());
    SSL_CTX_set_alpn_select_cb(context_.get(), choose_http_1_1, nullptr);
    SSL_CTX_set_options(context_.get(), SSL_OP_NO_TICKET);
    SSL_CTX_set_num_tickets(context_.get(), 0);
  }
  if (!leaves_.contains(host)) {
    if (leaves_.size() == kMaxCachedLeaves) leaves_.clear();
    leaves_.emplace(host, issue(host.name(), leaf_key_.get(),
                                {{NID_basic_constraints, "critical,CA:FALSE"},
                                 {NID_key_usage, "critical,digitalSignature"},
                                 {NID_ext_key_usage, "serverAuth"},
                                 {NID_subject_alt_name, (host.address() ? "IP:" : "DNS:") + host.name()}},
                                certificate_.get(), key_.get()));
  }
  auto session = own(SSL_new(context_.get()), SSL_free);
  require_tls(SSL_use_cert_and_key(session.get(), leaves_.at(host).get(), leaf_key_.get(), nullptr, 1) == 1);
  SSL_set_accept_state(session.get());
  return session;
}

Verifier::Verifier(base::Fd roots) : roots_(std::move(roots)), context_(nullptr, SSL_CTX_free) {}

void Verifier::replace_roots(base::Fd roots) {
  roots_ = std::move(roots);
  context_.reset();
}

Owned<SSL> Verifier::expect(const policy::Host& host) {
  if (!context_) {
    context_ = new_context(TLS_client_method());
    SSL_CTX_set_verify(context_.get(), SSL_VERIFY_PEER, nullptr);
    require_tls(SSL_CTX_set_alpn_protos(context_.get(), kHttp11.data(), kHttp11.size()) == 0);
    trusted_.push_back(std::make_shared<TrustedRoots>(
        base::read_all(roots_.get(), base::kFileLimit, "the trusted certificates")));
    trusted_.back()->serve(context_.get());
    roots_.reset();
  }
  auto session = own(SSL_new(context_.get()), SSL_free);
  X509_VERIFY_PARAM* checks = SSL_get0_param(session.get());
  // An operator's own authority is often an intermediate one.
  X509_VERIFY_PARAM_set_flags(checks, X509_V_FLAG_PARTIAL_CHAIN);
  X509_VERIFY_PARAM_set_hostflags(checks, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
  const char* name = host.name().c_str();
  require_tls(host.address() ? X509_VERIFY_PARAM_set1_ip_asc(checks, name) == 1
                             : X509_VERIFY_PARAM_set1_host(checks, name, 0) == 1 &&
                                   SSL_set_tlsext_host_name(session.get(), name) == 1);
  SSL_set_connect_state(session.get());
  return session;
}

}  // namespace bulkhead::proxy
