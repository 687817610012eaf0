#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "runner/receipt/verify.h"
#include "runner/record/field.h"

// A run as a reviewer meets it: a folder that may have come from anyone.
namespace bulkhead::runner::review {

inline const std::string kPatchFile = "result.patch";
inline const std::string kBundleFile = "result.bundle";
inline const std::string kTrajectoryFile = "trajectory.json";
inline const std::string kManifestFile = "export.json";

// The signers that a reviewer trusts.
class Keyring {
 public:
  // The keys in those PEM files and in the *.pem files of those folders or, with none named, this user's own.
  Keyring(const base::Strings& files, const base::Strings& folders);
  // With no key.
  Keyring() = default;

  void add(const PublicKey& key, const std::string& name);

  const std::vector<PublicKey>& keys() const { return keys_; }
  // The name of its file, or "your key", and the start of its id.
  std::string describe(const std::string& key_id) const;

 private:
  std::vector<PublicKey> keys_;
  std::map<std::string, std::string> names_;
};

struct Folder {
  base::Path path;
  std::string run_id;    // when it is in this user's store
  bool live = false;     // for one that is not, whether its run is known to be going
  bool in_sink = false;  // which never gets a patch, and gets the proxy's log only with a receipt
};

// Whatever it is, even a dangling link.
bool is_there(const base::Path& path);

// A run's id, a folder, a receipt's path, or nothing for this repository's latest run.
Folder choose_folder(const std::string& word);
// The runs in and beneath those folders or, with none named, this user's. Throws policy::UsageError for a
// folder with no run.
std::vector<Folder> find_folders(const base::Strings& roots);

struct Attestation {
  std::string file;
  std::string fault;  // empty when a trusted key signed it for this very receipt
  std::string signer;
  std::string reviewer;
  std::string note;
  std::string time;
};

enum class Standing : std::uint8_t { verified, failed, never_ended, in_progress };

struct Record {
  Folder folder;
  Standing standing = Standing::failed;
  base::Strings faults;
  std::string signer;  // the key's id
  std::string signer_name;
  // The signed predicate. For a run that does not verify, what its logs claim.
  base::Json predicate;
  std::vector<PinnedLog> logs;
  bool has_patch = false;  // an export's patch and bundle are there, as signed
  std::vector<Attestation> attestations;

  bool verified() const { return standing == Standing::verified; }
  Field facts() const { return Field(predicate); }
  // The run's id, or else the folder's name.
  std::string id() const;
  // What is wrong with that log, if anything but that it has unsigned records. Then it can't be read in full.
  std::string damage_to(std::string_view log) const;
  // Throws policy::Halt, naming each fault.
  void require_verified() const;
};

// Whatever is wrong with the folder is in the record, not an exception.
Record open_record(const Folder& folder, const Keyring& keyring);

// Countersigns a verified receipt with this user's key, and returns the new file.
base::Path attest(const Record& record, const std::string& reviewer, const std::string& note);

}  // namespace bulkhead::runner::review
