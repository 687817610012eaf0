// The repositories of Maven and Gradle. Gradle's own settings are programs, so it follows Maven's.

#include <algorithm>
#include <pugixml.hpp>
#include <sstream>

#include "policy/halt.h"
#include "runner/egress/presets/user_settings.h"

namespace bulkhead::runner::presets {
namespace {

std::string maven_text(pugi::xml_node parent, const char* name) {
  return with_variables(parent.child_value(name));
}

class MavenSettings {
 public:
  MavenSettings() {
    const base::Path file = home_folder() / ".m2/settings.xml";
    const auto text = base::read_file_if_present(file);
    if (text &&
        !given_.load_buffer(text->data(), text->size(), pugi::parse_default | pugi::parse_trim_pcdata))
      throw policy::UsageError(file.string() + " is not well-formed XML; mend it");
  }

  // Adds the user's mirrors and repositories, and settings for the zone that have no more than those.
  void add_own(Findings& found) const {
    pugi::xml_document kept;
    pugi::xml_node root = kept.append_child("settings");
    pugi::xml_node mirrors = root.append_child("mirrors");
    for (const pugi::xml_node mirror : section("mirrors").children("mirror")) {
      if (!mirror.child("blocked").text().as_bool()) copy_place(found, mirror, mirrors);
    }
    pugi::xml_node profile = root.append_child("profiles").append_child("profile");
    profile.append_child("id").text() = "bulkhead";
    root.append_child("activeProfiles").append_child("activeProfile").text() = "bulkhead";
    for (const char* list : {"repositories", "pluginRepositories"})
      copy_repositories(found, profile.append_child(list));
    if (!root.find_node([](pugi::xml_node node) { return std::string_view(node.name()) == "url"; })) return;
    std::ostringstream text;
    kept.save(text);
    found.home_files[".m2/settings.xml"] = text.str();
  }

  // Adds a public repository, or the mirror that the user has for it.
  void add_public(Findings& found, const std::string& id, const std::string& url) const {
    for (const pugi::xml_node mirror : section("mirrors").children("mirror")) {
      const auto of = base::split(mirror.child_value("mirrorOf"), ',');
      const auto names = [&](std::string_view word) { return std::ranges::count(of, word, base::trim) > 0; };
      if (mirror.child("blocked").text().as_bool() || names("!" + id)) continue;
      if (!names("*") && !names("external:*") && !names(id)) continue;
      found.serve_from(Layout::maven, url, registry_url(maven_text(mirror, "url")));
      return;
    }
    found.add_public(Layout::maven, url);
  }

 private:
  pugi::xml_node section(const char* name) const { return given_.child("settings").child(name); }

  bool is_active(pugi::xml_node profile) const {
    const auto names_it = [&](pugi::xml_node active) {
      return std::string_view(active.child_value()) == profile.child_value("id");
    };
    return profile.child("activation").child("activeByDefault").text().as_bool() ||
           !section("activeProfiles").find_child(names_it).empty();
  }

  Login login_for(std::string_view id) const {
    const pugi::xml_node server =
        section("servers").find_child([&](pugi::xml_node one) { return one.child_value("id") == id; });
    if (const auto header = server.child("configuration").child("httpHeaders").child("property"))
      return {maven_text(header, "value"), maven_text(header, "name")};
    const std::string password = maven_text(server, "password");
    // Sent as it stands, an encrypted one would count as a failed login, and might lock the account.
    const bool encrypted = password.starts_with('{') && password.ends_with('}');
    return encrypted ? Login() : Login::basic(maven_text(server, "username"), password);
  }

  void copy_place(Findings& found, pugi::xml_node place, pugi::xml_node list) const {
    const std::string text = maven_text(place, "url");
    if (text.starts_with("file:")) return;
    const policy::Url url = registry_url(text);
    found.add_own(Layout::maven, url, login_for(place.child_value("id")));
    pugi::xml_node copy = list.append_child(place.name());
    for (const char* name : {"id", "mirrorOf", "releases", "snapshots"}) copy.append_copy(place.child(name));
    copy.append_child("url").text() = url.text().c_str();
  }

  void copy_repositories(Findings& found, pugi::xml_node list) const {
    for (const pugi::xml_node profile : section("profiles").children("profile")) {
      if (!is_active(profile)) continue;
      for (const pugi::xml_node repository : profile.child(list.name()).children())
        copy_place(found, repository, list);
    }
  }

  pugi::xml_document given_;
};

}  // namespace

void add_maven(Findings& found) {
  const MavenSettings settings;
  settings.add_own(found);
  for (const char* url : {"https://repo.maven.apache.org/maven2/", "https://repo1.maven.org/maven2/"})
    settings.add_public(found, "central", url);
}

void add_gradle(Findings& found) {
  add_maven(found);
  const MavenSettings settings;
  settings.add_public(found, "gradle-plugins", "https://plugins.gradle.org/m2/");
  settings.add_public(found, "google", "https://dl.google.com/dl/android/maven2/");
  // For the wrapper.
  found.add_public(Layout::gradle_releases, "https://services.gradle.org/distributions/");
}

}  // namespace bulkhead::runner::presets
