#pragma once

#include <functional>
#include <string>

#include "base/channel.h"
#include "base/subprocess.h"

namespace bulkhead::runner::review {

// Offers one page on 127.0.0.1, at an address that can't be guessed. A helper program speaks HTTP, and all
// that it can ask of this process is the page.
class PageServer {
 public:
  PageServer();

  const std::string& url() const { return url_; }
  // Calls `render` for each request that has the address right, until `end` is readable; with -1, until this
  // process is ended. Throws if the helper goes.
  void serve(const std::function<std::string()>& render, int end = -1) const;

 private:
  base::Channel channel_;
  base::Child helper_;
  std::string url_;
};

}  // namespace bulkhead::runner::review
