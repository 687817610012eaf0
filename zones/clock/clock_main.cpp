// A library that a step's programs preload. It moves their wall clock by $BULKHEAD_CLOCK_OFFSET seconds,
// which the kernel's time namespaces can't do. libfaketime would, but Debian 12's breaks Python's sleeps and
// waits.

#include <dlfcn.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/time.h>

#include <cstdlib>
#include <ctime>

namespace {

time_t offset() {
  static const char* const text = std::getenv("BULKHEAD_CLOCK_OFFSET");
  static const time_t seconds = text == nullptr ? 0 : std::strtoll(text, nullptr, 10);
  return seconds;
}

// Read before the program can clear its environment, or start a thread.
[[gnu::constructor]] void read_offset() {
  offset();
}

// The C library's own version of one of the functions below.
template <auto Ours>
auto real(const char* name) {
  static decltype(Ours) function = nullptr;
  if (function == nullptr) function = reinterpret_cast<decltype(Ours)>(::dlsym(RTLD_NEXT, name));
  return function;
}

// A deadline as the kernel must see it. A condition variable doesn't tell which clock it uses, but no
// machine has been up for the decades that any time of the wall clock counts.
timespec real_deadline(timespec deadline) {
  constexpr time_t kLongestUptime = 20LL * 365 * 24 * 3600;
  constexpr time_t kNever = 1LL << 40;
  if (deadline.tv_sec > kLongestUptime && deadline.tv_sec < kNever) deadline.tv_sec -= offset();
  return deadline;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's names are reserved.
extern "C" {

int clock_gettime(clockid_t clock, timespec* now) noexcept {
  const int result = real<clock_gettime>("clock_gettime")(clock, now);
  if (result == 0 && (clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE)) now->tv_sec += offset();
  return result;
}

int timespec_get(timespec* now, int base) noexcept {
  return base == TIME_UTC && clock_gettime(CLOCK_REALTIME, now) == 0 ? base : 0;
}

int gettimeofday(timeval* now, void* zone) noexcept {
  const int result = real<gettimeofday>("gettimeofday")(now, zone);
  // Callers do pass null, whatever the header promises the optimiser.
  timeval* const volatile given = now;
  if (result == 0 && given != nullptr) now->tv_sec += offset();
  return result;
}

time_t time(time_t* copy) noexcept {
  timespec now{};
  clock_gettime(CLOCK_REALTIME, &now);
  if (copy != nullptr) *copy = now.tv_sec;
  return now.tv_sec;
}

int clock_nanosleep(clockid_t clock, int flags, const timespec* wait, timespec* left) {
  const timespec until = (flags & TIMER_ABSTIME) != 0 ? real_deadline(*wait) : *wait;
  return real<clock_nanosleep>("clock_nanosleep")(clock, flags, &until, left);
}

int pthread_cond_timedwait(pthread_cond_t* condition, pthread_mutex_t* mutex, const timespec* deadline) {
  const timespec until = real_deadline(*deadline);
  return real<pthread_cond_timedwait>("pthread_cond_timedwait")(condition, mutex, &until);
}

int pthread_cond_clockwait(pthread_cond_t* condition, pthread_mutex_t* mutex, clockid_t clock,
                           const timespec* deadline) {
  const timespec until = real_deadline(*deadline);
  return real<pthread_cond_clockwait>("pthread_cond_clockwait")(condition, mutex, clock, &until);
}

int pthread_mutex_timedlock(pthread_mutex_t* mutex, const timespec* deadline) noexcept {
  const timespec until = real_deadline(*deadline);
  return real<pthread_mutex_timedlock>("pthread_mutex_timedlock")(mutex, &until);
}

int sem_timedwait(sem_t* semaphore, const timespec* deadline) {
  const timespec until = real_deadline(*deadline);
  return real<sem_timedwait>("sem_timedwait")(semaphore, &until);
}

int sem_clockwait(sem_t* semaphore, clockid_t clock, const timespec* deadline) {
  const timespec until = real_deadline(*deadline);
  return real<sem_clockwait>("sem_clockwait")(semaphore, clock, &until);
}

}  // extern "C"
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
