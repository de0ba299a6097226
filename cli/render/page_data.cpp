#include "cli/render/page_data.h"

#include <cmath>
#include <map>

#include "analysis/report/formats.h"
#include "cli/render/json.h"
#include "cli/render/render.h"

namespace gaia::cli {
namespace {

using namespace analysis;
using namespace drawing;

// An ordered object copies all that it holds whenever it grows.
Json object_with_room(std::size_t members) {
  Json object = Json::object();
  object.get_ref<Json::object_t&>().reserve(members);
  return object;
}

// Makes every string read as it does on the terminal. A compiler's output keeps its lines.
void make_printable(Json& json, bool has_lines = false) {
  if (json.is_string()) {
    std::string shown;
    std::string_view rest = json.get_ref<const std::string&>();
    for (std::size_t end = 0; has_lines && (end = rest.find('\n')) != std::string_view::npos;
         rest.remove_prefix(end + 1)) {
      shown += printable(rest.substr(0, end)) + '\n';
    }
    json = shown + printable(rest);
  } else if (json.is_array()) {
    for (Json& item : json) make_printable(item, has_lines);
  } else if (json.is_object()) {
    Json shown = object_with_room(json.size());
    for (const auto& entry : json.items()) {
      make_printable(entry.value(), has_lines || entry.key() == "output" || entry.key() == "words");
      shown[printable(entry.key())] = std::move(entry.value());
    }
    json = std::move(shown);
  }
}

// Stores each long string once, and leaves {"shared": its index} wherever it stood.
void share_long_strings(Json& json, std::map<std::string, std::size_t>& indices) {
  constexpr std::size_t kLongestRepeated = 100;
  if (json.is_structured()) {
    for (Json& item : json) share_long_strings(item, indices);
  } else if (json.is_string() && json.get_ref<const std::string&>().size() > kLongestRepeated) {
    const auto slot = indices.try_emplace(json.get_ref<const std::string&>(), indices.size()).first;
    json = Json::object({{"shared", slot->second}});
  }
}

Json whole(double time) { return std::llround(time); }

Json point_json(const Timeline::Point& point) {
  return {{"lane", point.lane}, {"time", whole(point.time)}};
}

Json mark_json(const Timeline::Mark& mark) {
  return {
      {"at", point_json(mark.at)}, {"submitted", point_json(mark.submitted)}, {"call", mark.call}};
}

// A row rather than an object, as there are many: scene.js names the columns.
Json bar_json(const Timeline::Bar& bar) {
  return Json::array({bar.lane, whole(bar.begin), whole(bar.end), bar.submitted.lane,
                      whole(bar.submitted.time), whole(bar.last_submitted - bar.submitted.time),
                      static_cast<int>(bar.standing), bar.call, bar.count});
}

Json arrow_json(const Timeline::Arrow& arrow) {
  constexpr std::array kNames{"wait", "missing wait", "missing sync", "missing join"};
  return {{"kind", kNames.at(static_cast<std::size_t>(arrow.kind))},
          {"from", point_json(arrow.from)},
          {"to", point_json(arrow.to)}};
}

Json lane_json(const Timeline::Lane& lane) {
  return {{"name", printable(lane.name)}, {"isHost", lane.is_host}};
}

Json label_json(const Timeline::Label& label) {
  return {{"lane", label.lane},
          {"begin", whole(label.begin)},
          {"end", whole(label.end)},
          {"call", label.call}};
}

Json timeline_json(const Timeline& timeline) {
  return {{"isMeasured", timeline.basis == Timeline::Basis::measured},
          {"lanes", each(timeline.lanes, lane_json)},
          {"start", mark_json(timeline.start)},
          {"stop", mark_json(timeline.stop)},
          {"arrows", each(timeline.arrows, arrow_json)},
          {"labels", each(timeline.labels, label_json)},
          {"bars", each(timeline.bars, bar_json)}};
}

Json window_json(const DrawnWindow& window) {
  return {{"index", window.index},
          {"reason", window.reason},
          {"reported", rounded(window.reported_us)},
          {"device", rounded(window.device_us)},
          {"timelines", each(window.timelines, timeline_json)}};
}

Json times_json(const std::optional<WindowGroup::Times>& times) {
  if (!times) return {};
  return {{"least", rounded(times->least_us)},
          {"median", rounded(times->median_us)},
          {"most", rounded(times->most_us)}};
}

Json group_json(const WindowGroup& group) {
  return {{"first", group.first},
          {"count", group.count},
          {"escaping", group.escaping},
          {"reported", times_json(group.reported)},
          {"device", times_json(group.device)}};
}

Json pictures_json(const BenchmarkPictures& pictures) {
  return {{"groups", each(pictures.groups, group_json)},
          {"windows", each(pictures.windows, window_json)}};
}

// The calls' stacks share most of their frames, so each frame is stored once.
void add_calls(Json& data, const std::vector<Call>& calls) {
  Json frames = Json::array();
  std::map<std::tuple<std::string, std::string, std::uint32_t, std::string, std::uint64_t>,
           std::size_t>
      indices;
  const auto index_of = [&](const SourceFrame& frame) {
    const auto [slot, is_new] = indices.try_emplace(
        {frame.function, frame.file, frame.line, frame.module, frame.offset}, frames.size());
    if (is_new) frames.push_back(frame_json(frame));
    return slot->second;
  };
  data["calls"] = each(calls, [&](const Call& call) {
    return Json{{"name", call.name},
                {"description", call.site.description},
                {"stack", each(call.site.stack, index_of)}};
  });
  data["frames"] = std::move(frames);
}

// The passages that the page quotes from the text report.
Json words_json(const Report& report) {
  const std::string headline = render_headline(report, Painter());
  return {
      {"headline", headline.substr(headline.find(' '))},
      {"repeats", render_repeats(report)},
      {"comparison", report.comparison ? render_comparison(*report.comparison, Painter()) : ""}};
}

}  // namespace

std::string page_data(const Report& report, const Pictures& pictures) {
  Json data = object_with_room(7);
  data["report"] = report_json(report);
  data["words"] = words_json(report);
  data["kernelNames"] = each(report.benchmarks, [](const BenchmarkSummary& benchmark) {
    return each(benchmark.kernels, [](const auto& kernel) { return qualified_name(kernel.name); });
  });
  add_calls(data, pictures.calls);
  make_printable(data);
  std::map<std::string, std::size_t> indices;
  share_long_strings(data, indices);
  Json& strings = data["strings"] = Json::array();
  for (const auto& [text, index] : indices) strings[index] = text;
  data["pictures"] = each(pictures.benchmarks, pictures_json);
  return data.dump(-1, ' ', true);
}

}  // namespace gaia::cli
