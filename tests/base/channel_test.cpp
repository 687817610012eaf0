#include "base/channel.h"

#include <fcntl.h>

#include <array>
#include <thread>

#include <gtest/gtest.h>

namespace bulkhead::base {
namespace {

TEST(Channel, KeepsMessagesWholeAndInOrder) {
  const auto ends = Channel::pair();
  const std::array<std::string, 3> messages{"", std::string(3 << 20, 'x'), std::string("a\0b", 3)};
  const std::jthread sender([&] {
    for (const auto& message : messages) ends.first.send(message);
  });
  for (const auto& message : messages) EXPECT_TRUE(ends.second.receive(4 << 20).value().bytes == message);
}

TEST(Channel, DescriptorsArriveWithTheirOwnMessageAndCloseOnExec) {
  const auto [near, far] = Channel::pair();
  const Pipe pipe = make_pipe();
  near.send("without");
  near.send("with", std::array{pipe.write.get()});
  EXPECT_TRUE(far.receive(10).value().fds.empty());
  const auto message = far.receive(10).value();
  ASSERT_EQ(message.fds.size(), 1);
  EXPECT_EQ(::fcntl(message.fds[0].get(), F_GETFD), FD_CLOEXEC);
  EXPECT_FALSE(readable(pipe.read.get()));
  write_all(message.fds[0].get(), "x");
  EXPECT_TRUE(readable(pipe.read.get()));
}

TEST(Channel, RefusesAMessageBeyondTheLimit) {
  const auto [near, far] = Channel::pair();
  near.send("four");
  near.send("fives");
  EXPECT_EQ(far.receive(4).value().bytes, "four");
  EXPECT_THROW(far.receive(4), std::length_error);
}

TEST(Channel, APeerThatClosesMidMessageDeliversNothing) {
  auto [near, far] = Channel::pair();
  write_all(near.fd(), "\1");
  near.close();
  EXPECT_FALSE(far.receive(10));
  EXPECT_THROW(far.send("anyone?"), std::system_error);
}

}  // namespace
}  // namespace bulkhead::base
