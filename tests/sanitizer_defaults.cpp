// Compiled into every program of a sanitized build, since the helpers start with no variables to read.

// The leak checker traces its own process, which bulkhead's undumpable and confined ones don't allow.
extern "C" const char* __asan_default_options() {  // NOLINT(bugprone-reserved-identifier)
  return "detect_leaks=0:quarantine_size_mb=16";
}
