#include "harness/worker/frames.hpp"

#include <cmath>

#include "tests/support/catch.hpp"

namespace attndiff {
namespace {

TEST_CASE("a reply survives a banner before it and arriving byte by byte") {
  RunReply sent;
  sent.message = std::string("\xFF\0attndif", 9);
  sent.scan.hash = 0xFFFFFFFFFFFFFFFEULL;
  sent.scan.screened.budget_ratio = INFINITY;
  sent.values = {1.5F, -2};
  FrameDecoder decoder;
  std::vector<Message> received;
  for (const char byte :
       "Welcome to the container\n" + encode_frame(Phase{true}) + encode_frame(sent)) {
    decoder.feed({&byte, 1});
    if (std::optional<Message> message = decoder.next()) received.push_back(*message);
  }
  REQUIRE(received.size() == 2);
  CHECK(std::get<Phase>(received[0]).in_implementation);
  const auto& reply = std::get<RunReply>(received[1]);
  CHECK(reply.message == sent.message);
  CHECK(reply.scan.hash == sent.scan.hash);
  CHECK(reply.scan.screened.budget_ratio == INFINITY);
  CHECK(reply.values == sent.values);
}

TEST_CASE("a frame of another protocol version is refused") {
  std::string frame = encode_frame(ProbeRequest{});
  frame[8] = 99;
  FrameDecoder decoder;
  decoder.feed(frame);
  CHECK_THROWS_AS(decoder.next(), ProtocolError);
}

}  // namespace
}  // namespace attndiff
