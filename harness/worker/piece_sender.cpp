#include "harness/worker/piece_sender.hpp"

#include <algorithm>

namespace attndiff {
namespace {

/// A widened pipe holds two, so the three processes work at once.
constexpr int64_t kBytesInFrame = 1 << 19;

/// As many as have that many rows between them, and at least one.
std::span<const RowTile> leading_tiles(std::span<const RowTile> tiles, int64_t rows) {
  const auto end = std::ranges::partition_point(tiles, [&](const RowTile& tile) {
    return tile.rows_before + tile.count - tiles.front().rows_before <= rows;
  });
  return tiles.first(std::max<size_t>(end - tiles.begin(), 1));
}

}  // namespace

void PieceSender::use_window(const std::string& name) {
  if (name == window_name_) return;
  window_name_ = name;
  device_.module->pin({});
  window_.open(name);
  device_.module->pin(window_.bytes());
}

DeviceModule::Error PieceSender::send(const PackJob& job, int64_t offset, int64_t total_bytes,
                                      const std::string& window) {
  use_window(window);
  const std::span<uint8_t> shared = window_.bytes();
  const bool is_shared = std::ssize(shared) >= kRowsInTile * job.row_bytes();
  const int64_t most_rows = (is_shared ? std::ssize(shared) : kBytesInFrame) / job.row_bytes();
  PackJob part = job;
  for (std::span rest = job.tiles; !rest.empty(); rest = rest.subspan(part.tiles.size())) {
    part.tiles = leading_tiles(rest, most_rows);
    const int64_t bytes = part.rows() * job.row_bytes();
    OutputPiece piece{total_bytes, offset, std::vector<uint8_t>(is_shared ? 0 : bytes),
                      is_shared ? bytes : 0};
    if (const DeviceModule::Error error =
            device_.module->pack(part, is_shared ? shared.data() : piece.bytes.data()))
      return error;
    link_.send(std::move(piece));
    offset += bytes;
    if (!is_shared) continue;
    const std::optional<Message> answer = link_.receive();
    if (!answer || !std::holds_alternative<PieceTaken>(*answer))
      throw ProtocolError("the driver did not take a piece of the output");
  }
  return nullptr;
}

}  // namespace attndiff
