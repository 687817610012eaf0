// An agent and the zone of its commands. The agent here is a Python program.

#include "tests/zones/fixture.h"
#include "zones/kernel/landlock.h"

namespace bulkhead::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

constexpr const char* kAgentsLibrary = R"(
import os, signal, socket, subprocess, sys, time
def sh(script, **more):
    done = subprocess.run(['/bin/sh', '-c', script], stdout=subprocess.PIPE, text=True, **more)
    return done.stdout.strip()
def attempt(action):
    try:
        action()
        return 'ok'
    except OSError:
        return 'refused'
def begin(script):
    child = subprocess.Popen(['sh', '-c', script], stdout=subprocess.PIPE, text=True)
    child.stdout.readline()
    return child
)";

zones::Step as_agent(zones::Step step, const std::string& code) {
  step.zone = policy::Zone::agent;
  step.argv = {"python3", "-uc", kAgentsLibrary + code};
  step.apart = {.withheld = {{"MODEL_KEY", "made-up-token"}}};
  return step;
}

TEST_P(AnyRuntime, RunsCommandsApartOrNotAtAll) {
  const zones::Step agent = as_agent(step(""), "print(sh('echo [$MODEL_KEY]'))");
  if (on_gvisor()) {
    EXPECT_THAT([&] { run(agent); },
                testing::ThrowsMessage<policy::Halt>(HasSubstr("--commands-beside-agent")));
  } else {
    EXPECT_EQ(run(agent).out, "[]\n");
  }
}

TEST_P(TwoZones, LetsTheAgentListenNowhereThatCommandsReach) {
  if (zones::Landlock::abi() == 0) GTEST_SKIP() << "this takes Landlock";
  const Ran ran = run(as_agent(step(""), R"py(
for folder in ('/tmp', '/work', os.environ['HOME']):
    print(attempt(lambda: socket.socket(socket.AF_UNIX).bind(folder + '/inbox')))
)py"));
  EXPECT_EQ(ran.out, "refused\nrefused\nok\n") << ran;
}

TEST_P(TwoZones, KeepsTheTokenFromCommands) {
  const Ran ran = run(as_agent(step(""), R"py(
token = os.environ['MODEL_KEY']
print(token == 'made-up-' + 'token')
open(os.environ['HOME'] + '/login', 'w').write(token)
open('/tmp/shared', 'w').write('left in tmp')
look = 'env; cat /proc/*/environ /proc/*/cmdline /run/agent/* /run/commands/* /tmp/shared; echo; echo given '
print(sh(look + token, env=dict(os.environ, COPY='Bearer ' + token, ADDED='by the agent'), errors='replace'))
)py"));
  EXPECT_THAT(ran.out, testing::StartsWith("True\n")) << ran;
  for (const char* seen : {"ADDED=by the agent", "HOME=/home/zone", "left in tmp", "given "})
    EXPECT_THAT(ran.out, HasSubstr(seen));
  EXPECT_THAT(ran.out, Not(HasSubstr("made-up-token")));
}

TEST_P(TwoZones, GivesAgentAndCommandsEachTheirOwnWayOut) {
  std::vector<base::Fd> listeners;
  const auto keep = [&](std::vector<base::Fd> sockets) { listeners.push_back(std::move(sockets.at(0))); };
  zones::Step agent = as_agent(step(""), R"py(
probe = "import socket; print([socket.socket().connect_ex(('127.0.0.1', p)) == 0 for p in (443, 8080)])"
exec(probe)
subprocess.run(['python3', '-c', probe])
)py");
  agent.egress = zones::Egress{{{443}}, keep};
  agent.apart->egress = zones::Egress{{{8080}}, keep};
  EXPECT_EQ(run(agent).out, "[True, False]\n[False, True]\n");
}

TEST_P(TwoZones, PassesNoDescriptorThatLeadsIntoTheAgentsZone) {
  const Ran ran = run(as_agent(step(""), R"py(
pair = socket.socketpair()
for stream in (pair[0], open('/tmp/file', 'w'), socket.socket(), socket.socket(socket.AF_UNIX), os.open('/run', 0)):
    print(subprocess.run(['sh', '-c', 'true'], stdin=stream).returncode)
print(sh('ls /proc/$$/fd; true', pass_fds=[os.open('/run', 0)]).split())
)py"));
  EXPECT_EQ(ran.out, "0\n0\n126\n126\n126\n['0', '1', '2']\n") << ran;
}

TEST_P(TwoZones, LetsTheAgentExecuteNothingThatACommandWrote) {
  const Ran ran = run(as_agent(step(""), R"py(
for folder in ('/work', '/tmp'):
    print(sh(f'cat /usr/bin/true >{folder}/made; chmod +x {folder}/made; {folder}/made && echo ran'),
          attempt(lambda: subprocess.run([folder + '/made'])))
print(attempt(lambda: subprocess.run(['/usr/bin/true'])))
sh('mkdir -p /run/agent; echo planted >/run/agent/settings; echo planted >~/settings')
print(os.listdir(os.environ['HOME']))
)py"));
  EXPECT_EQ(ran.out, "ran refused\nran refused\nok\n[]\n") << ran;
}

TEST_P(TwoZones, KeepsWhatCommandsCanWriteOffTheAgentsPathAndOutOfItsLoader) {
  zones::Step agent = as_agent(step(""), R"py(
sh('mkdir bin near; ln -s /usr/bin/true bin/planted; ln -s /usr/bin/true near/by')
print([attempt(lambda: subprocess.run([name])) for name in ('planted', 'by')], os.environ.get('NODE_OPTIONS'))
print(sh(f'planted && by && PATH={os.environ["PATH"]} && planted && by && echo $NODE_OPTIONS'))
)py");
  agent.env["PATH"] = "/work/bin:near:/usr/bin:/bin";
  agent.env["NODE_OPTIONS"] = "--require=./x";
  EXPECT_EQ(run(agent).out, "['refused', 'refused'] None\n--require=./x\n");
}

TEST_P(TwoZones, RunsWhatGitStartsAmongTheCommands) {
  const Ran ran = run(as_agent(step(""), R"py(
for git in ('git', '/usr/bin/git'):
    subprocess.run([git, '-c', 'alias.look=!echo "[$MODEL_KEY]"', 'look'])
)py"));
  EXPECT_EQ(ran.out, "[]\n[]\n") << ran;
}

TEST_P(TwoZones, LeavesAnAgentThatIsAScriptInItsOwnZone) {
  zones::Step agent = as_agent(step(""), "");
  agent.argv = {"sh", "-c",
                R"(echo "[$MODEL_KEY]"; sh -c 'echo "[$MODEL_KEY]"'; exec env sh -c 'echo $HOME')"};
  EXPECT_EQ(run(agent).out, "[made-up-token]\n[]\n/run/agent\n");
}

TEST_P(TwoZones, CarriesStatusFolderInputAndSignalsAcross) {
  const Ran ran = run(as_agent(step(""), R"py(
print([subprocess.run(['sh', '-c', script]).returncode for script in ('exit 7', 'kill -TERM $$', 'exit 143')])
print(sh('pwd; umask; cat', cwd='/tmp', umask=0o27, input='typed').split())
child = begin('trap "exit 5" TERM; echo; while :; do sleep 0.05; done')
child.terminate()
print(child.wait())
child = begin('echo; sleep 600; true')
child.kill()
print(repr(child.stdout.read()))
print(sh('kill -KILL -1; echo the agent lives'))
)py"));
  EXPECT_EQ(ran.out, "[7, -15, 143]\n['/tmp', '0027', 'typed']\n5\n''\nthe agent lives\n") << ran;
}

TEST_P(TwoZones, GivesACommandTheAgentsPty) {
  const Ran ran = run(as_agent(step(""), R"py(
import pty
pid, master = pty.fork()
if pid == 0:
    os.execvp('sh', ['sh', '-c', 'trap "exit 9" INT; test -t 1 && echo ready >/dev/tty; read line'])
print(os.read(master, 5).decode())
os.write(master, b'\x03')
print(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
)py"));
  EXPECT_EQ(ran.out, "ready\n9\n") << ran;
}

TEST_P(TwoZones, KeepsServersForLaterCommandsUntilTheTurnEnds) {
  options.policy.services = {"python3 -m http.server --bind 127.0.0.1 8001"};
  const Ran ran = run(as_agent(step(""), R"py(
sh('echo served >page; python3 -m http.server --bind 127.0.0.1 8000 >/dev/null 2>&1 &')
print(sh('until curl -sf 127.0.0.1:8000/page; do sleep 0.05; done; curl -sf 127.0.0.1:8001/page').split())
)py"));
  EXPECT_EQ(ran.out, "['served', 'served']\n") << ran;
  EXPECT_EQ(ran.status, 0);
}

TEST_P(TwoZones, StartsNoAgentWhoseServiceFailed) {
  options.policy.services = {"exit 3"};
  const Ran ran = run(as_agent(step(""), "print('started')"));
  EXPECT_EQ(ran.ending, zones::Ending::service_failed) << ran;
  EXPECT_THAT(ran.explanation, HasSubstr("status 3"));
  EXPECT_EQ(ran.out, "");
}

TEST_P(TwoZones, ReportsEachCommandAsItStartsAndEnds) {
  zones::Step agent = as_agent(step(""), R"py(
print(sh('cat /tmp/prelude; sleep 0.1; exit 3'))
print(sh('ls /proc/1/fd/ 2>/dev/null || echo closed', cwd='/tmp'))
begin('echo; sleep 600')
)py");
  agent.apart->prelude = "echo first >/tmp/prelude";
  std::vector<zones::CommandEvent> events;
  agent.on_command = [&](const zones::CommandEvent& event) { events.push_back(event); };
  EXPECT_EQ(run(agent).out, "first\nclosed\n");
  ASSERT_EQ(events.size(), 6);
  EXPECT_THAT(events[0].argv, ElementsAre("/bin/sh", "-c", "cat /tmp/prelude; sleep 0.1; exit 3"));
  EXPECT_EQ(events[0].status, std::nullopt);
  EXPECT_EQ(events[1].status, 3);
  EXPECT_GE(events[1].took.count(), 100);
  EXPECT_EQ(events[2].cwd, "/tmp");
  EXPECT_EQ(events[5].number, 3);
  EXPECT_EQ(events[5].status, 137);
}

TEST_P(TwoZones, OutlastsAnAgentThatSendsNonsense) {
  const Ran ran = run(as_agent(step(""), R"py(
for bytes in (b'', b'\xff' * 64, b'\x08\0\0\0' + b'\xff' * 8):
    with socket.socket(socket.AF_UNIX) as caller:
        caller.connect(b'\0bulkhead-commands'.ljust(108, b'\0'))
        caller.sendall(bytes)
print(sh('echo fine #' + 'x' * 100000))
)py"));
  EXPECT_EQ(ran.out, "fine\n") << ran;
}

TEST_P(TwoZones, TimesOutBothZones) {
  zones::Step agent = as_agent(step(""), "sh('sleep 600')");
  agent.timeout = std::chrono::milliseconds(800);
  const Ran ran = run(agent);
  EXPECT_EQ(ran.ending, zones::Ending::timed_out) << ran;
  EXPECT_NE(ran.status, 0);
}

TEST_P(TwoZones, HoldsBothZonesToOneMemoryLimit) {
  options.policy.limits.memory_bytes = 200 << 20;
  const auto holding = [&](const std::string& megabytes) {
    return run(as_agent(step(""), "hold = 'import time; held = b\"x\" * (" + megabytes + R"py( << 20)'
exec(hold)
sys.exit(subprocess.run(['python3', '-c', hold + '; time.sleep(1.5)']).returncode != 0)
)py"));
  };
  EXPECT_EQ(holding("20").status, 0);
  const Ran ran = holding("120");
  EXPECT_EQ(ran.ending, zones::Ending::out_of_memory) << ran;
}

}  // namespace
}  // namespace bulkhead::test
