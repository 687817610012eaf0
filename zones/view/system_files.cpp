#include "zones/view/system_files.h"

#include <dirent.h>

#include <algorithm>
#include <memory>

#include <fmt/format.h>

namespace bulkhead::zones {
namespace {

constexpr std::array kSystemPaths{
    "/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/nix/store", "/sys/devices/system/cpu"};

// Nothing here names a user, a host or a registry. Maven's settings.xml, for one, is left out.
constexpr std::array kHarmlessEtc{"alternatives",
                                  "ld.so.cache",
                                  "ld.so.conf",
                                  "ld.so.conf.d",
                                  "localtime",
                                  "timezone",
                                  "locale.alias",
                                  "os-release",
                                  "debian_version",
                                  "services",
                                  "protocols",
                                  "mime.types",
                                  "magic",
                                  "shells",
                                  "terminfo",
                                  "inputrc",
                                  "fonts",
                                  "ssl/certs",
                                  "ssl/cert.pem",
                                  "ssl/openssl.cnf",
                                  "pki/ca-trust",
                                  "pki/tls/certs",
                                  "pki/tls/cert.pem",
                                  "pki/tls/openssl.cnf",
                                  "pki/java",
                                  "ca-certificates/extracted",
                                  "crypto-policies",
                                  "maven/m2.conf",
                                  "maven/logging",
                                  "perl",
                                  "xml",
                                  "R",
                                  "mono",
                                  "texmf",
                                  "chromium.d",
                                  "sgml",
                                  "groff",
                                  "papersize",
                                  "ghostscript",
                                  "libreoffice",
                                  "firefox-esr",
                                  "lsb-release",
                                  "redhat-release"};
// Entries of /etc whose names may end in a version.
constexpr std::array kHarmlessEtcStems{"java", "python3", "php", "ImageMagick", "fpc"};

// Data that packages install or generate. The state of services, such as a database's, is never among it.
constexpr auto kPackageData = std::to_array<std::string_view>({"alternatives",
                                                               "aspell",
                                                               "ca-certificates",
                                                               "dictionaries-common",
                                                               "dpkg",
                                                               "emacsen-common",
                                                               "gems",
                                                               "ghc",
                                                               "ghostscript",
                                                               "ieee-data",
                                                               "ispell",
                                                               "libreoffice",
                                                               "mecab",
                                                               "ocaml",
                                                               "rpm",
                                                               "sgml-base",
                                                               "tex-common",
                                                               "texmf",
                                                               "usbutils",
                                                               "xml-core"});

// The same in every zone, so that it tells nothing of the host and no check's result depends on it.
constexpr std::string_view kMachineId = "b01c4ead00004000800000000000201e\n";

// Programs list these to find batteries, sensors, screens and disks. A zone has none.
constexpr std::array kDeviceClasses{
    "/sys/class/power_supply", "/sys/class/thermal", "/sys/class/hwmon", "/sys/class/drm",
    "/sys/class/block",        "/sys/class/tty",     "/sys/block",       "/sys/bus/pci/devices"};
constexpr auto kLoopbackFacts =
    std::to_array<std::pair<const char*, const char*>>({{"address", "00:00:00:00:00:00"},
                                                        {"flags", "0x9"},
                                                        {"ifindex", "1"},
                                                        {"mtu", "65536"},
                                                        {"operstate", "unknown"},
                                                        {"type", "772"}});

// Every start lists hundreds of names, and std::filesystem would take each one's path apart.
base::Strings names_in(const char* folder) {
  base::Strings names;
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(::opendir(folder), ::closedir);
  while (const dirent* entry = listing ? ::readdir(listing.get()) : nullptr)
    names.emplace_back(entry->d_name);
  return names;
}

// Not phpmyadmin or php-fpm.d, which hold passwords.
bool names_a_language(std::string_view name) {
  return std::ranges::any_of(kHarmlessEtcStems, [&](std::string_view stem) {
    if (!name.starts_with(stem)) return false;
    const std::size_t version = name.find_first_not_of('-', stem.size());
    return version == std::string::npos || name[version] == '.' ||
           (name[version] >= '0' && name[version] <= '9');
  });
}

}  // namespace

void show_system(HostPaths& paths) {
  for (const char* path : kSystemPaths) paths.show_system(path);
  for (const std::string& name : names_in("/etc")) {
    for (const std::string_view harmless : kHarmlessEtc) {
      if (within(harmless, name)) paths.show_system("/etc/" + std::string(harmless));
    }
    if (!names_a_language(name)) continue;
    for (const auto& part : language_settings("/etc/" + name)) paths.show_system(part);
  }
  for (const std::string& name : names_in("/var/lib")) {
    if (std::ranges::count(kPackageData, name) != 0) paths.show_system("/var/lib/" + name);
  }
  // Without it, every program that draws text first reads all the fonts.
  paths.show_system("/var/cache/fontconfig");
}

std::vector<base::Path> language_settings(const base::Path& entry) {
  const std::string name = entry.filename();
  if (!names_a_language(name)) return {};
  if (name != "php") return {entry};
  // Debian keeps the settings of PHP's web servers beside those of its command line.
  std::vector<base::Path> parts;
  std::error_code unreadable;
  for (const auto& version : std::filesystem::directory_iterator(entry, unreadable)) {
    if (!exists(version.path() / "mods-available", unreadable)) continue;
    parts.insert(parts.end(), {version.path() / "cli", version.path() / "mods-available"});
  }
  return parts.empty() ? std::vector{entry} : parts;
}

std::vector<Entry> own_files(base::Owner user) {
  using Kind = Entry::Kind;
  return {
      {Kind::file, "/etc/passwd",
       fmt::format("root:x:0:0::/root:/bin/sh\n{}:x:{}:{}::{}:/bin/sh\nnobody:x:65534:65534::/:/bin/false\n",
                   kZoneName, user.uid, user.gid, kHomeDir)},
      {Kind::file, "/etc/group", fmt::format("root:x:0:\n{}:x:{}:\nnogroup:x:65534:\n", kZoneName, user.gid)},
      {Kind::file, "/etc/hosts",
       fmt::format("127.0.0.1 localhost {}\n::1 localhost ip6-localhost\n", kZoneName)},
      {Kind::file, "/etc/hostname", fmt::format("{}\n", kZoneName)},
      {Kind::file, "/etc/machine-id", std::string(kMachineId)},
      {Kind::file, "/etc/nsswitch.conf", "passwd: files\ngroup: files\nhosts: files dns\n"},
      {Kind::file, "/etc/gitconfig",
       "[user]\n\tname = bulkhead zone\n\temail = zone@bulkhead.invalid\n[safe]\n\tdirectory = *\n"},
  };
}

std::vector<Entry> own_entries() {
  using Kind = Entry::Kind;
  std::vector<Entry> entries{
      {Kind::link, "/etc/resolv.conf", "../run/resolv.conf"},
      {Kind::link, "/etc/mtab", "../proc/self/mounts"},
      {Kind::link, "/var/run", "../run"},
      {Kind::link, "/var/lock", "../run/lock"},
      {Kind::link, "/var/lib/dbus/machine-id", "/etc/machine-id"},
      {Kind::link, "/dev/fd", "/proc/self/fd"},
      {Kind::link, "/dev/stdin", "/proc/self/fd/0"},
      {Kind::link, "/dev/stdout", "/proc/self/fd/1"},
      {Kind::link, "/dev/stderr", "/proc/self/fd/2"},
      {Kind::link, "/dev/ptmx", "pts/ptmx"},
  };
  std::ranges::copy(own_files(kZoneUser), std::back_inserter(entries));
  for (const char* folder : kDeviceClasses) entries.push_back({Kind::folder, folder});
  for (const auto& [name, value] : kLoopbackFacts)
    entries.push_back({Kind::file, std::string("/sys/class/net/lo/") + name, std::string(value) + "\n"});
  return entries;
}

}  // namespace bulkhead::zones
