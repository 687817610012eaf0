#include "runner/review/serve.h"

#include <stdexcept>

#include "base/helper_program.h"

namespace bulkhead::runner::review {

PageServer::PageServer() {
  auto [ours, theirs] = base::Channel::pair();
  channel_ = std::move(ours);
  helper_ = base::Child(
      {.argv = {base::helper_program("bulkhead-serve")}, .in = theirs.fd(), .err = STDERR_FILENO});
  theirs.close();
  const auto address = channel_.receive(256);
  if (!address)
    throw std::runtime_error("--serve can't listen on 127.0.0.1; write the page with --html instead");
  url_ = address->bytes;
}

void PageServer::serve(const std::function<std::string()>& render) const {
  while (channel_.receive(16)) channel_.send(render());
  throw std::runtime_error("the page's server ended; run `report --serve` again");
}

}  // namespace bulkhead::runner::review
