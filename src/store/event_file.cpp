// The file is a series of TFRecords, each with an Event of TensorFlow's event.proto and summary.proto.
#include "store/event_file.hpp"

#include <bit>
#include <chrono>

#include <boost/crc.hpp>
#include <fmt/format.h>

#include "core/files.hpp"

namespace kshot {
namespace {

constexpr std::string_view events_prefix = "events.out.tfevents.";
constexpr std::string_view events_suffix = ".kshot";

template <class T>
std::string raw_bytes(T value) {
  return {reinterpret_cast<const char*>(&value), sizeof(value)};
}

std::string varint(uint64_t value) {
  std::string bytes;
  for (; value >= 128; value /= 128) bytes += static_cast<char>(128 + value % 128);
  return bytes + static_cast<char>(value);
}

// A field starts with its number and its wire type.
std::string proto_field(int number, int64_t value) { return varint(number * 8L) + varint(value); }
std::string proto_field(int number, double value) { return varint(number * 8L + 1) + raw_bytes(value); }
std::string proto_field(int number, float value) { return varint(number * 8L + 5) + raw_bytes(value); }
std::string proto_field(int number, const std::string& bytes) {
  return varint(number * 8L + 2) + varint(bytes.size()) + bytes;
}

std::string with_masked_crc(const std::string& bytes) {
  boost::crc_optimal<32, 0x1EDC6F41, 0xFFFFFFFF, 0xFFFFFFFF, true, true> castagnoli;
  castagnoli.process_bytes(bytes.data(), bytes.size());
  return bytes + raw_bytes(std::rotr(static_cast<uint32_t>(castagnoli.checksum()), 15) + 0xA282EAD8U);
}

enum class EventKind { file_version = 3, summary = 5, session_log = 7 };

std::string event_record(double time, int64_t step, EventKind kind, const std::string& contents) {
  const std::string event =
      proto_field(1, time) + proto_field(2, step) + proto_field(static_cast<int>(kind), contents);
  return with_masked_crc(raw_bytes<uint64_t>(event.size())) + with_masked_crc(event);
}

}  // namespace

double wall_time() {
  return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
}

EventFile::EventFile(const fs::path& folder) {
  const double now = wall_time();
  // TensorBoard follows the file whose name comes last.
  path_ = folder / fmt::format("{}{:.6f}{}", events_prefix, now, events_suffix);
  // It would get stuck on a file that vanished, so the earlier ones are left empty.
  for (const auto& entry : fs::directory_iterator(folder)) {
    const std::string name = entry.path().filename();
    if (name.starts_with(events_prefix) && name.ends_with(events_suffix)) fs::resize_file(entry, 0);
  }
  constexpr int64_t session_start = 1;
  append_to_file(path_, event_record(now, 0, EventKind::file_version, "brain.Event:2") +
                            event_record(now, 0, EventKind::session_log, proto_field(1, session_start)));
}

void EventFile::add(int64_t step, double time, const std::map<std::string, double>& scalars) const {
  std::string summary;
  for (const auto& [tag, value] : scalars) {
    summary += proto_field(1, proto_field(1, tag) + proto_field(2, static_cast<float>(value)));
  }
  append_to_file(path_, event_record(time, step, EventKind::summary, summary));
}

}  // namespace kshot
