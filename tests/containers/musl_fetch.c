// Built against musl for the test image: `fetch HOST PORT PATH` prints the reply to a GET. It knows nothing of
// proxies, so it gets through only if musl's resolver works with the zone's.

#include <netdb.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char** argv) {
  const struct addrinfo wanted = {.ai_socktype = SOCK_STREAM};
  struct addrinfo* found = NULL;
  if (argc != 4 || getaddrinfo(argv[1], argv[2], &wanted, &found) != 0) return 2;
  const int server = socket(found->ai_family, SOCK_STREAM, 0);
  if (connect(server, found->ai_addr, found->ai_addrlen) != 0) return 3;
  dprintf(server, "GET %s HTTP/1.1\r\nHost: %s:%s\r\nConnection: close\r\n\r\n", argv[3], argv[1], argv[2]);
  char piece[4096];
  for (ssize_t size = 0; (size = read(server, piece, sizeof piece)) > 0;) fwrite(piece, 1, size, stdout);
  return 0;
}
