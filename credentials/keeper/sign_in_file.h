#pragma once

#include <string>

#include "base/files.h"
#include "base/json.h"

namespace bulkhead::credentials {

// Codex's auth.json, held against bulkhead's other runs for as long as this object lives.
//
// A refresh token can be spent once, and its successor is then the user's only way in. So the successor's
// place on the disk is taken before the token is spent, and it is written there before anything else is done.
// If that is as far as things get, the next run finds the draft and puts it in place.
class SignInFile {
 public:
  // Throws SignedOut when there is no sign-in.
  explicit SignInFile(const base::Path& path);
  SignInFile(const SignInFile&) = delete;
  ~SignInFile();

  const base::Json& content() const { return content_; }
  // Codex takes no lock. Reads the file again, and returns whether its refresh token is now another.
  bool changed();
  // Throws std::system_error unless new tokens could be saved.
  void prepare_to_save();
  // Unless the user has meanwhile signed in or out, which stands.
  void save(const base::Json& renewed);

 private:
  base::Path draft_path() const;
  void install(const base::Path& draft, const std::string& text) const;
  void finish_interrupted_save();

  base::Path path_;
  base::Fd folder_;  // holds the lock
  base::Json content_;
  base::Path unused_draft_;
  base::Fd draft_;
};

std::string refresh_token_in(const base::Json& sign_in);

}  // namespace bulkhead::credentials
