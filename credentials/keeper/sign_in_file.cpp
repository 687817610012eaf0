#include "credentials/keeper/sign_in_file.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <thread>

#include "base/crypto.h"
#include "credentials/dialects/strict_json.h"
#include "credentials/keeper/login_source.h"

namespace bulkhead::credentials {
namespace {

constexpr std::size_t kSignInBytes = 64 << 10;
constexpr int kReadAttempts = 10;
constexpr std::chrono::milliseconds kReadPause{50};

[[noreturn]] void explain_no_sign_in(const base::Path& path) {
  throw SignedOut(path.string() +
                  " holds no ChatGPT sign-in; run `codex login`, with cli_auth_credentials_store = \"file\" "
                  "if Codex uses a keyring");
}

// Codex empties the file and then writes it, so a reader can come between the two.
base::Json read_sign_in(const base::Path& path) {
  for (int attempt = 0; attempt < kReadAttempts; ++attempt) {
    const auto text = base::read_file_if_present(path);
    if (!text) break;
    if (auto content = base::parse_json(*text)) return std::move(*content);
    std::this_thread::sleep_for(kReadPause);
  }
  return nullptr;
}

// Without truncating first, which would give up the blocks that the file has.
void overwrite(int file, const std::string& text, const std::string& what) {
  base::checked(what, [&] { return ::lseek(file, 0, SEEK_SET); });
  base::write_all(file, text);
  base::checked(what, [&] { return ::ftruncate(file, static_cast<off_t>(text.size())); });
  base::checked(what, [&] { return ::fsync(file); });
}

}  // namespace

std::string refresh_token_in(const base::Json& sign_in) {
  return std::string(text_of(member(sign_in, "tokens"), "refresh_token"));
}

SignInFile::SignInFile(const base::Path& path) {
  std::error_code missing;
  // Through a link, as dotfile managers make them, which a rename must not replace.
  path_ = std::filesystem::canonical(path, missing);
  if (missing) explain_no_sign_in(path);
  // The folder is locked, since the file is replaced.
  folder_ = base::open_locked(path_.parent_path(), O_RDONLY | O_DIRECTORY);
  content_ = read_sign_in(path_);
  if (text_of(member(content_, "tokens"), "access_token").empty()) explain_no_sign_in(path);
  finish_interrupted_save();
}

SignInFile::~SignInFile() {
  if (!unused_draft_.empty()) ::unlink(unused_draft_.c_str());
}

// Its name ties it to the token that it succeeds, so it can never replace a later sign-in.
base::Path SignInFile::draft_path() const {
  return path_.string() + ".after-" + base::sha256_hex(refresh_token_in(content_)).substr(0, 12);
}

void SignInFile::finish_interrupted_save() {
  const base::Path draft = draft_path();
  const auto text = base::read_file_if_present(draft);
  if (!text) return;
  base::Json renewed = base::parse_json(*text).value_or(nullptr);
  if (refresh_token_in(renewed).empty()) {
    ::unlink(draft.c_str());
    return;
  }
  install(draft, *text);
  content_ = std::move(renewed);
}

bool SignInFile::changed() {
  base::Json now = read_sign_in(path_);
  if (refresh_token_in(now) == refresh_token_in(content_)) return false;
  if (text_of(member(now, "tokens"), "access_token").empty()) explain_no_sign_in(path_);
  content_ = std::move(now);
  return true;
}

void SignInFile::prepare_to_save() {
  const std::string what = "keep new tokens in " + path_.string();
  struct stat original{};
  base::checked(what, [&] { return ::fstat(base::open_file(path_, O_WRONLY).get(), &original); });
  draft_ = base::open_file(draft_path(), O_WRONLY | O_CREAT | O_EXCL);
  unused_draft_ = draft_path();
  // Under sudo, the file must stay its owner's.
  if (original.st_uid != ::geteuid())
    base::checked(what, [&] { return ::fchown(draft_.get(), original.st_uid, original.st_gid); });
  overwrite(draft_.get(), std::string(kSignInBytes, ' '), what);
  base::checked(what, [&] { return ::fsync(folder_.get()); });
}

void SignInFile::save(const base::Json& renewed) {
  const std::string text = base::to_text(renewed, 2);
  const base::Path draft = std::exchange(unused_draft_, {});
  overwrite(draft_.get(), text, "write " + draft.string());
  if (refresh_token_in(read_sign_in(path_)) != refresh_token_in(content_)) {
    unused_draft_ = draft;
    changed();
    return;
  }
  install(draft, text);
  content_ = renewed;
}

void SignInFile::install(const base::Path& draft, const std::string& text) const {
  // A file with another name, or one that is mounted into a container, can only be written where it is.
  if (std::filesystem::hard_link_count(path_) > 1 || ::rename(draft.c_str(), path_.c_str()) != 0) {
    overwrite(base::open_file(path_, O_WRONLY).get(), text, "write " + path_.string());
    ::unlink(draft.c_str());
  }
  ::fsync(folder_.get());
}

}  // namespace bulkhead::credentials
