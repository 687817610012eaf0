// Two runs that are live at once can't see or signal each other.

#include <fstream>

#include "tests/e2e/hosts/shared_host.h"

namespace bulkhead::test {
namespace {

using testing::Each;
using testing::Pair;

// `hold NAME` leaves one of everything under that name. `seek NAME PID...` tries to find each. `both` holds
// and then seeks its own, which shows that the seeking works.
constexpr const char* kNeighbourProgram = R"py(
import ctypes, glob, json, os, signal, socket, subprocess, sys
from typing import Callable
mode, name, *pids = sys.argv[1:]
places = {"tmp": f"/tmp/{name}", "shm": f"/dev/shm/{name}", "work": f"/work/{name}"}
addresses = {"socket": (socket.AF_UNIX, f"/tmp/{name}.sock"), "abstract": (socket.AF_UNIX, "\0" + name),
             "loopback": (socket.AF_INET, ("127.0.0.1", 7777))}
libc = ctypes.CDLL(None)
def works(attempt: Callable[[], object]) -> bool:
    try:
        return attempt() is not False
    except OSError:
        return False
def is_sleeper(pid: str) -> bool:
    return works(lambda: open(f"/proc/{pid}/cmdline").read() == f"sleep\0{name}\0")
if mode != "seek":
    for place in places.values():
        open(place, "w").close()
    servers = [socket.create_server(address, family=family) for family, address in addresses.values()]
    libc.shmget(7777, 4096, 0o1666)
    sleeper = subprocess.Popen(["sleep", name])
    pids = [str(sleeper.pid)]
    while sleeper.poll() is None and not is_sleeper(pids[0]):
        pass  # its command line shows a moment after Popen returns
    if mode == "hold":
        sleeper.wait()
found = {kind: os.path.exists(place) for kind, place in places.items()}
for kind, (family, address) in addresses.items():
    found[kind] = works(lambda: socket.socket(family).connect(address))
found["sysv"] = libc.shmget(7777, 0, 0) >= 0
found["process"] = any(is_sleeper(path[6:]) for path in glob.glob("/proc/[0-9]*"))
found["proc"] = any(works(lambda: os.listdir(f"/proc/{pid}/root")) for pid in pids)
found["signal"] = any(works(lambda: os.kill(int(pid), signal.SIGKILL)) for pid in pids)
sys.exit("FOUND " + json.dumps(found))
)py";

base::Strings descendants_of(const std::string& pid) {
  base::Strings all{pid};
  for (const auto& task : std::filesystem::directory_iterator("/proc/" + pid + "/task")) {
    std::ifstream children(task.path() / "children");
    for (std::string child; children >> child;) all = joined(all, descendants_of(child));
  }
  return all;
}

class Neighbours : public SharedHost {
 protected:
  static std::string program(const base::Strings& arguments) {
    return base::shell_command(joined({"python3", "-c", kNeighbourProgram}, arguments));
  }

  // What the agent of a run of that user's finds.
  std::map<std::string, bool> found_by(const User& user, const std::string& id,
                                       const base::Strings& arguments) const {
    halted(bulkhead_as(user, quick_run(id, program(arguments))), 40, "execution_failure");
    const std::string log = bulkhead_as(user, {"logs", id}).out;
    const std::size_t start = log.rfind("FOUND {") + std::string_view("FOUND ").size();
    return base::Json::parse(log.substr(start, log.find('\n', start) - start));
  }

  Started hold(const User& user) const {
    Started run = start_as(user, joined({bulkhead_program()}, quick_run("held", program({"hold", name}))));
    if (!eventually([&] { return alive(); })) throw std::runtime_error("the neighbour did not start");
    return run;
  }

  bool alive() const { return count_processes({"sleep", name}) == 1; }

  void expect_apart(const User& holder, const User& seeker) const {
    const Started held = hold(holder);
    const base::Strings pids = descendants_of(std::to_string(held.pid()));
    ASSERT_GE(pids.size(), 5U) << "the controller, the launcher, the proxy, an init and the agent";
    EXPECT_THAT(found_by(seeker, "seeks", joined({"seek", name}, pids)), Each(Pair(testing::_, false)));
    const auto own = found_by(seeker, "control", {"both", unique_seconds()});
    EXPECT_EQ(own.size(), 10U);
    EXPECT_THAT(own, Each(Pair(testing::_, true)));
    EXPECT_TRUE(alive());
  }

  std::string name = unique_seconds();
};

TEST_F(Neighbours, TwoUsersZonesAreApart) {
  expect_apart(alice, bob);
}

TEST_F(Neighbours, TwoRunsOfOneUserAreApart) {
  expect_apart(alice, alice);
}

TEST_F(Neighbours, TwoRunsOfRootsAreApart) {
  expect_apart(root, root);
}

TEST_F(Neighbours, AnotherUsersShellReachesNothingOfARun) {
  const base::Path scratch = shared_folder("tmp");
  env["TMPDIR"] = scratch;
  const Started held = hold(alice);
  const std::string seconds = unique_seconds();
  const Started command =
      start_as(alice, {bulkhead_program(), "exec", "--zone", "agent", "--", "sleep", seconds});
  ASSERT_TRUE(eventually([&] { return count_processes({"sleep", seconds}) == 1; }));
  const auto can = [&](const User& user, const std::string& script) {
    return start_as(user, {"sh", "-c", script}).wait().status == 0;
  };

  for (const std::string& pid : descendants_of(std::to_string(held.pid()))) {
    EXPECT_TRUE(can(alice, "kill -0 " + pid));
    EXPECT_FALSE(
        can(bob, "p=" + pid + "; kill -0 $p || cat /proc/$p/environ || ls /proc/$p/root/ || ls /proc/$p/fd"));
  }
  ASSERT_FALSE(is_empty(scratch));
  for (const base::Path& folder : {alice.state(), std::filesystem::directory_iterator(scratch)->path()}) {
    EXPECT_TRUE(can(alice, "ls " + folder.string()));
    EXPECT_FALSE(can(bob, "ls " + folder.string() + " || cd " + folder.string()));
  }
  EXPECT_FALSE(
      can(bob, "BULKHEAD_STATE_DIR=" + alice.state().string() + " " + bulkhead_program() + " stop held"));
  const Outcome sought = start_as(bob, {"sh", "-c", program({"seek", name})}).wait();
  for (const std::string kind : {"tmp", "shm", "socket", "abstract", "loopback", "sysv"})
    EXPECT_THAT(sought.err, testing::HasSubstr('"' + kind + "\": false"));
  EXPECT_TRUE(alive());
  EXPECT_EQ(bulkhead_as(alice, {"stop", "held"}).status, 0);
}

}  // namespace
}  // namespace bulkhead::test
