#pragma once

#include <optional>
#include <string>

#include "proxy/server/entry.h"
#include "proxy/server/login_call.h"
#include "proxy/server/state.h"
#include "proxy/server/transfer.h"

namespace bulkhead::proxy {

// One request and its response. Every request takes this path, whichever way it came in:
//
//   identify, authorise, attach credentials, connect, send, relay the response, audit.
//
// A download that its registry redirects goes on as a further exchange, with its own line in the log.
class Exchange {
 public:
  // `entered` is the endpoint that the connection was opened to, unless it was to the proxy itself.
  Exchange(StepState& step, Stream& client, const std::optional<policy::Endpoint>& entered,
           RequestHead request);
  ~Exchange();

  // Returns whether the connection can carry another request.
  Task<bool> run();

 private:
  // A phase that returns a refusal is the last.
  using Verdict = std::optional<Refusal>;

  Task<Verdict> run_phases();
  Verdict identify();
  Verdict authorise();
  Verdict authorise_redirect();
  bool takes_as_download(const policy::Download& download, bool admitted_by_rule) const;
  Verdict aim_at_download(policy::Download download);
  void attach_registry_login();
  void ask_for_plain_bytes();
  std::optional<policy::Url> redirect_to_follow(const ResponseHead& response) const;
  Task<Verdict> follow(policy::Url url, int status);
  void attach_secrets();
  Verdict hold_model_body(std::uint64_t announced = 0);
  Task<Verdict> read_model_request();
  Task<Verdict> admit_model_request();
  Task<Verdict> attach_login(credentials::ModelRequest& call);
  Task<Verdict> connect();
  Task<> send();
  Task<> relay_response(ResponseHead response);
  Task<> watch_model_client();
  Task<> relay_websocket(ResponseHead response);

  Task<> invite_body();
  bool may_send_again() const;
  void screen(ResponseHead& response);
  Filter response_filter();
  bool is_model() const { return route_->kind() == policy::Route::Kind::model; }

  StepState& step_;
  Stream& client_;
  const std::optional<policy::Endpoint>& entered_;
  RequestHead request_;
  Entry entry_;

  std::optional<policy::Endpoint> endpoint_;
  Carriage carriage_ = Carriage::http;
  std::optional<policy::Route> route_;
  std::optional<policy::Download> download_;
  int redirects_ = 0;  // that led to this request
  std::optional<Mask> mask_;
  std::optional<LoginCall> login_;
  std::string model_body_;
  std::size_t held_bytes_ = 0;

  Upstream server_;
  bool body_sent_ = false;
  std::optional<PeerError> body_error_;  // the client's failure, for which the server was cut off
  bool answered_ = false;
  bool keep_client_ = false;
  Task<> sending_;  // last, so that it is cancelled before what it uses is destroyed
};

}  // namespace bulkhead::proxy
