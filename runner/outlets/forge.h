#pragma once

#include <optional>
#include <string>

#include "base/files.h"
#include "policy/egress.h"

// Pushing a commit and opening a pull request, on the host and with the operator's own credentials. Whatever
// goes wrong is a policy::Halt.
namespace bulkhead::runner {

struct Remote {
  std::string url;       // where git pushes
  std::string as_named;  // the same before git's `insteadOf`, which still tells whose it is
};

// `name` is a remote of the repository `source`, a URL or a path. The host's policy must allow it.
Remote find_remote(const base::Path& source, const std::string& name);

bool is_branch_name(const std::string& name);
// Refuses a branch that is the project's own, or that could pass for another ref.
void require_pushable(const std::string& branch);
// The commit at that branch of `source`; empty if there is none.
std::string tip_of(const base::Path& source, const std::string& branch);

// Makes a new branch at the remote, from the git directory or work tree `from`. Its LFS content goes too.
// Repeating it changes nothing.
void push_new_branch(const base::Path& from, const Remote& remote, const std::string& commit,
                     const std::string& branch);
// That one commit, without its history, into the git directory `into`. Gives git's words if it fails.
std::optional<std::string> fetch_commit(const base::Path& into, const std::string& url,
                                        const std::string& commit);

struct Proposal {
  std::string repository;  // OWNER/NAME
  Remote remote;           // which has the branch, and may be a fork
  std::string branch;
  std::string base;
  std::string title;
  std::string body;
  bool draft = false;
};

// Throws policy::UsageError unless a pull request could be asked for there.
void require_forge(const std::string& repository);
// On GitHub or Gitea. Gives its URL, which may be empty.
std::string request_pull(const Proposal& request, const policy::EgressSettings& egress);

// What the forge must be told of a branch that was pushed to `url`, for a pull request in OWNER/NAME.
std::string pull_request_head(std::string_view url, std::string_view repository, const std::string& branch);

}  // namespace bulkhead::runner
