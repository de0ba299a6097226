#include "trace/trace_file.h"

#include <array>
#include <string>
#include <string_view>

#include "trace/record_codec.h"

namespace gaia::trace {
namespace {

constexpr std::string_view kMagic = "GAIATRACE\r\n\x1a";
constexpr std::size_t kLongestRecord = std::size_t{256} << 20;
constexpr std::size_t kLongestRecordPrefix = 20;
constexpr std::size_t kBlock = std::size_t{128} << 10;

template <class T>
T wrapping_add(T left, T right, std::uint64_t sign) {
  return static_cast<T>(static_cast<std::uint64_t>(left) +
                        sign * static_cast<std::uint64_t>(right));
}

}  // namespace

void DeltaCoder::for_each_counter(Record& record, auto&& code) {
  if (auto* call = std::get_if<Call>(&record)) {
    code(call->header.entry, entry_);
    code(call->header.time_ns, call_time_);
  } else if (auto* activity = std::get_if<Activity>(&record)) {
    code(activity->correlation, correlation_);
    code(activity->start_ns, activity_time_);
  } else if (std::holds_alternative<ProcessBegin>(record)) {
    *this = {};
  }
}

void DeltaCoder::to_deltas(Record& record) {
  for_each_counter(record, [](auto& value, auto& previous) {
    value = wrapping_add(value, std::exchange(previous, value), ~std::uint64_t{0});
  });
}

void DeltaCoder::from_deltas(Record& record) {
  for_each_counter(record, [](auto& value, auto& previous) {
    previous = value = wrapping_add(value, previous, 1);
  });
}

TraceWriter::TraceWriter(std::ostream& out)
    : out_(out), zstd_(ZSTD_createCCtx(), ZSTD_freeCCtx), compressed_(kBlock) {
  ZSTD_CCtx_setParameter(zstd_.get(), ZSTD_c_checksumFlag, 1);
  out_ << kMagic;
  for (int shift = 0; shift < 32; shift += 8) out_.put(static_cast<char>(kFormatVersion >> shift));
}

void TraceWriter::write(Record record) {
  deltas_.to_deltas(record);
  encode(record, encoder_);
  if (encoder_.bytes().size() >= kBlock) compress(ZSTD_e_continue);
}

void TraceWriter::finish() {
  compress(ZSTD_e_end);
  out_.flush();
}

void TraceWriter::compress(ZSTD_EndDirective directive) {
  ZSTD_inBuffer input{encoder_.bytes().data(), encoder_.bytes().size(), 0};
  for (bool done = false; !done;) {
    ZSTD_outBuffer output{compressed_.data(), compressed_.size(), 0};
    const std::size_t left = ZSTD_compressStream2(zstd_.get(), &output, &input, directive);
    if (ZSTD_isError(left) != 0) throw std::runtime_error(ZSTD_getErrorName(left));
    out_.write(compressed_.data(), static_cast<std::streamsize>(output.pos));
    done = directive == ZSTD_e_end ? left == 0 : input.pos == input.size;
  }
  encoder_.clear();
}

TraceReader::TraceReader(std::istream& in)
    : in_(in), zstd_(ZSTD_createDCtx(), ZSTD_freeDCtx), compressed_(kBlock) {
  std::array<char, kMagic.size() + 4> header{};
  in_.read(header.data(), header.size());
  if (!std::string_view(header.data(), header.size()).starts_with(kMagic)) {
    throw FormatError("it is not a trace written by gaia-trace");
  }
  if (!in_) throw FormatError("it is cut short");
  std::uint32_t version = 0;
  for (std::size_t i = 0; i < 4; ++i) {
    version |= std::uint32_t{static_cast<std::uint8_t>(header[kMagic.size() + i])} << (8 * i);
  }
  if (version == 0) throw FormatError("it is damaged: its format version is 0");
  if (version > kFormatVersion) {
    throw FormatError("it has format version " + std::to_string(version) +
                      ", and this release reads up to " + std::to_string(kFormatVersion) +
                      ": use a newer gaia-trace");
  }
  check_frame();
}

// The checksum comes last. Reading through to it first refuses a damaged file before its records
// have taken time and memory, and before they can give a misleading reason. A pipe is read once.
void TraceReader::check_frame() {
  const std::istream::pos_type start = in_.tellg();
  if (start == std::istream::pos_type(-1)) return;
  while (!frame_ended_) {
    position_ = plain_.size();
    decompress_until(1);
  }
  in_.clear();
  in_.seekg(start);
  ZSTD_DCtx_reset(zstd_.get(), ZSTD_reset_session_only);
  input_ = {};
  frame_ended_ = false;
  position_ = plain_.size();
}

bool TraceReader::next(Record& record) {
  decompress_until(kLongestRecordPrefix);
  if (unread().empty()) {
    if (input_.pos < input_.size || in_.peek() != std::istream::traits_type::eof()) {
      throw FormatError("it is damaged: other data follows the trace");
    }
    return false;
  }
  Decoder prefix(unread());
  prefix.number();
  const std::uint64_t length = prefix.number();
  if (length > kLongestRecord) throw FormatError("it is damaged: a record is too long");
  decompress_until(length + kLongestRecordPrefix);

  try {
    Decoder decoder(unread());
    decode(decoder, record);
    position_ = plain_.size() - decoder.rest().size();
    check_ids(record);
  } catch (const FormatError& error) {
    throw FormatError(std::string("it is damaged: ") + error.what());
  }
  deltas_.from_deltas(record);
  return true;
}

void TraceReader::decompress_until(std::size_t bytes) {
  if (unread().size() >= bytes) return;
  plain_.erase(plain_.begin(), plain_.begin() + static_cast<std::ptrdiff_t>(position_));
  position_ = 0;
  while (plain_.size() < bytes && !frame_ended_) {
    if (input_.pos == input_.size) {
      in_.read(compressed_.data(), static_cast<std::streamsize>(compressed_.size()));
      input_ = {compressed_.data(), static_cast<std::size_t>(in_.gcount()), 0};
    }
    const std::size_t had = plain_.size();
    plain_.resize(had + kBlock);
    ZSTD_outBuffer output{plain_.data(), plain_.size(), had};
    const std::size_t hint = ZSTD_decompressStream(zstd_.get(), &output, &input_);
    if (ZSTD_isError(hint) != 0) {
      throw FormatError(std::string("it is damaged: ") + ZSTD_getErrorName(hint));
    }
    plain_.resize(output.pos);
    frame_ended_ = hint == 0;
    if (!frame_ended_ && input_.size == 0 && output.pos == had) {
      throw FormatError("it is cut short");
    }
  }
}

void TraceReader::check_ids(const Record& record) {
  const auto define = [](auto id, std::uint32_t& count) {
    if (static_cast<std::uint32_t>(id) != ++count) throw FormatError("an id is out of sequence");
  };
  const auto within = [](std::uint32_t count) {
    return [count](auto id) {
      if (static_cast<std::uint32_t>(id) > count) throw FormatError("an id has no definition");
    };
  };
  if (const auto* text = std::get_if<Text>(&record)) define(text->id, texts_);
  if (const auto* stack = std::get_if<Stack>(&record)) define(stack->id, stacks_);
  for_each_id<TextId>(record, within(texts_));
  for_each_id<StackId>(record, within(stacks_));
}

}  // namespace gaia::trace
