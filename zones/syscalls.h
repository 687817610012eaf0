#pragma once

#include <fcntl.h>
#include <linux/netlink.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <cerrno>
#include <cstdint>
#include <string_view>
#include <vector>

// Every seccomp filter, as data. The build compiles these tables to BPF: see kernel/filters.h.
namespace bulkhead::zones {

// Holds when the argument, masked, equals the value.
struct ArgumentTest {
  unsigned index = 0;
  std::uint64_t mask = 0;
  std::uint64_t value = 0;
};

struct SyscallRule {
  // Separated by spaces. Those that this architecture lacks are passed over.
  std::string_view names;
  std::vector<ArgumentTest> tests;  // all must hold
};

struct SyscallTable {
  // An allowlist fails all other calls with `error`. A denylist fails its own calls with it.
  enum class Kind { allowlist, denylist };

  Kind kind = Kind::allowlist;
  int error = ENOSYS;
  std::vector<SyscallRule> rules;
};

// The kernel ignores the upper half of an int argument, so a test must too.
constexpr ArgumentTest int_equals(unsigned index, std::uint32_t value) {
  return {index, UINT32_MAX, value};
}

constexpr ArgumentTest has_bits(unsigned index, std::uint64_t bits) {
  return {index, bits, bits};
}

inline constexpr std::uint64_t kNamespaceFlags =
    CLONE_NEWNS | CLONE_NEWCGROUP | CLONE_NEWUTS | CLONE_NEWIPC | CLONE_NEWUSER | CLONE_NEWPID | CLONE_NEWNET;

// What any threaded program needs for its memory, signals, clocks and open descriptors.
inline std::vector<SyscallRule> basic_syscalls() {
  return {
      {"brk madvise membarrier mmap mprotect mremap mseal munmap"},
      {"exit exit_group futex futex_requeue futex_wait futex_waitv futex_wake restart_syscall rseq "
       "sched_getaffinity sched_yield set_robust_list set_tid_address"},
      {"rt_sigaction rt_sigprocmask rt_sigreturn rt_sigtimedwait sigaltstack signalfd signalfd4 tgkill"},
      {"clock_getres clock_gettime clock_nanosleep gettimeofday nanosleep time timerfd_create "
       "timerfd_gettime timerfd_settime"},
      {"getcpu getegid geteuid getgid getpid getrandom getrusage gettid getuid sysinfo uname"},
      {"close dup dup2 dup3 fcntl fdatasync flock fstat fsync ftruncate getdents64 lseek newfstatat openat "
       "pipe pipe2 pread64 pwrite64 read readv splice statx write writev"},
      {"epoll_create epoll_create1 epoll_ctl epoll_pwait epoll_pwait2 epoll_wait eventfd eventfd2 poll ppoll "
       "pselect6 select"},
      {"accept accept4 bind connect getpeername getsockname getsockopt recvfrom recvmmsg recvmsg sendmmsg "
       "sendmsg sendto setsockopt shutdown"},
      {"socket", {int_equals(0, AF_INET)}},
      {"socket", {int_equals(0, AF_INET6)}},
      {"socket", {int_equals(0, AF_NETLINK), int_equals(2, NETLINK_ROUTE)}},
  };
}

// Left out, among others: mounts and namespaces, bpf, perf, keyrings, userfaultfd, io_uring (whose
// operations bypass seccomp), clone3 (whose flags can't be inspected) and AF_VSOCK (which ignores network
// namespaces). Programs take ENOSYS for an older kernel, and fall back.
inline SyscallTable zone_syscalls() {
  SyscallTable table{.rules = basic_syscalls()};
  table.rules.insert(
      table.rules.end(),
      {
          {"access chdir chmod chown creat faccessat faccessat2 fchdir fchmod fchmodat fchmodat2 fchown "
           "fchownat fstatfs futimesat getcwd getdents lchown link linkat lstat mkdir mkdirat mknod mknodat "
           "open openat2 readlink readlinkat rename renameat renameat2 rmdir stat statfs symlink symlinkat "
           "truncate umask unlink unlinkat utime utimensat utimes"},
          {"fgetxattr flistxattr fremovexattr fsetxattr getxattr lgetxattr listxattr llistxattr lremovexattr "
           "lsetxattr removexattr setxattr"},
          {"close_range copy_file_range fadvise64 fallocate ioctl preadv preadv2 pwritev pwritev2 readahead "
           "sendfile sync sync_file_range syncfs tee"},
          {"inotify_add_watch inotify_init inotify_init1 inotify_rm_watch io_cancel io_destroy io_getevents "
           "io_pgetevents io_setup io_submit"},
          {"get_mempolicy map_shadow_stack mbind memfd_create mincore mlock mlock2 mlockall msync munlock "
           "munlockall pkey_alloc pkey_free pkey_mprotect set_mempolicy"},
          {"arch_prctl execve execveat fork get_robust_list getpgid getpgrp getppid getsid personality prctl "
           "setpgid setsid vfork wait4 waitid"},
          {"clone", {{0, kNamespaceFlags, 0}}},  // with no new namespace
          {"kcmp pidfd_getfd pidfd_open pidfd_send_signal process_vm_readv process_vm_writev ptrace"},
          {"alarm getitimer kill pause rt_sigpending rt_sigqueueinfo rt_sigsuspend rt_tgsigqueueinfo "
           "setitimer timer_create timer_delete timer_getoverrun timer_gettime timer_settime times tkill"},
          {"getpriority getrlimit ioprio_get ioprio_set prlimit64 sched_get_priority_max "
           "sched_get_priority_min sched_getattr sched_getparam sched_getscheduler sched_rr_get_interval "
           "sched_setaffinity sched_setattr sched_setparam sched_setscheduler setpriority setrlimit"},
          {"capget capset getgroups getresgid getresuid setfsgid setfsuid setgid setgroups setregid "
           "setresgid setresuid setreuid setuid"},
          {"landlock_add_rule landlock_create_ruleset landlock_restrict_self seccomp"},
          {"mq_getsetattr mq_notify mq_open mq_timedreceive mq_timedsend mq_unlink msgctl msgget msgrcv "
           "msgsnd semctl semget semop semtimedop shmat shmctl shmdt shmget"},
          {"listen"},
          {"socket socketpair", {int_equals(0, AF_UNIX)}},
      });
  return table;
}

// For a network service of bulkhead's own: threads but no processes, and no way to change a file by name.
inline SyscallTable service_syscalls() {
  SyscallTable table{.rules = basic_syscalls()};
  table.rules.insert(table.rules.end(),
                     {
                         {"access faccessat faccessat2 getrlimit listen readlink readlinkat stat"},
                         {"clone", {{0, kNamespaceFlags | CLONE_THREAD, CLONE_THREAD}}},  // threads only
                         {"prlimit64", {int_equals(0, 0)}},                               // on itself only
                         {"ioctl", {int_equals(1, FIONBIO)}},
                         {"ioctl", {int_equals(1, FIONREAD)}},
                         {"socketpair", {int_equals(0, AF_UNIX), {1, 0xf, SOCK_STREAM}}},
                     });
  return table;
}

// Added to the service's allowlist, so that it writes no file even where the kernel lacks Landlock.
inline SyscallTable writing_opens() {
  SyscallTable table{.kind = SyscallTable::Kind::denylist, .error = EACCES};
  for (const int flag : {O_WRONLY, O_RDWR, O_CREAT, O_TRUNC}) {
    table.rules.push_back({"openat", {has_bits(2, flag)}});
  }
  return table;
}

// Added where a zone's files belong to the operator on the host.
inline SyscallTable setuid_modes() {
  SyscallTable table{.kind = SyscallTable::Kind::denylist, .error = EPERM};
  for (const int bit : {S_ISUID, S_ISGID}) {
    table.rules.push_back({"chmod creat fchmod mknod", {has_bits(1, bit)}});
    table.rules.push_back({"fchmodat fchmodat2 mknodat open", {has_bits(2, bit)}});
    table.rules.push_back({"openat", {has_bits(3, bit)}});
  }
  return table;
}

// Goes with setuid_modes: this call's mode is in memory, which a filter can't read.
inline SyscallTable hidden_modes() {
  return {SyscallTable::Kind::denylist, ENOSYS, {{"openat2"}}};
}

// Added where CPU affinity stands in for a cgroup's limit.
inline SyscallTable affinity_changes() {
  return {SyscallTable::Kind::denylist, EPERM, {{"sched_setaffinity"}}};
}

}  // namespace bulkhead::zones
