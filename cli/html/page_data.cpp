#include "cli/html/page_data.h"

#include <cmath>
#include <map>
#include <nlohmann/json.hpp>
#include <sstream>

#include "analysis/wording.h"
#include "cli/render.h"

namespace gaia::cli {
namespace {

using namespace analysis;
using Json = nlohmann::json;

constexpr std::size_t kMostKernels = 200;

Json each(const auto& items, auto&& convert) {
  Json array = Json::array();
  for (const auto& item : items) array.push_back(convert(item));
  return array;
}

// Every string passes through here, and so reads as it does on the terminal.
Json text(std::string_view raw) { return printable(raw); }

Json lines(const std::string& raw) {
  Json array = Json::array();
  std::istringstream stream(raw);
  for (std::string line; std::getline(stream, line);) array.push_back(text(line));
  return array;
}

Json number(std::optional<double> value) {
  return value ? Json(std::round(*value * 10'000) / 10'000) : Json();
}

Json whole(double time) { return std::llround(time); }

Json property_json(const trace::Property& property) {
  return Json::array({text(property.key), text(property.value)});
}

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
  return {{"name", text(lane.name)}, {"isHost", lane.is_host}};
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
          {"bars", each(timeline.bars, bar_json)},
          {"start", mark_json(timeline.start)},
          {"stop", mark_json(timeline.stop)},
          {"arrows", each(timeline.arrows, arrow_json)},
          {"labels", each(timeline.labels, label_json)}};
}

Json window_json(const DrawnWindow& window) {
  return {{"index", window.index},
          {"reason", window.reason},
          {"reported", number(window.reported_us)},
          {"device", number(window.device_us)},
          {"timelines", each(window.timelines, timeline_json)}};
}

Json times_json(const std::optional<WindowGroup::Times>& times) {
  if (!times) return {};
  return {{"least", number(times->least_us)},
          {"median", number(times->median_us)},
          {"most", number(times->most_us)}};
}

Json group_json(const WindowGroup& group) {
  return {{"first", group.first},
          {"count", group.count},
          {"escaping", group.escaping},
          {"reported", times_json(group.reported)},
          {"device", times_json(group.device)}};
}

Json kernel_json(const KernelSummary& kernel) {
  return {{"name", text(qualified_name(kernel.name))},
          {"signature", text(kernel.name)},
          {"launches", kernel.launches},
          {"device", number(kernel.device_us)},
          {"origin", text(kernel.origin)}};
}

Json heaviest_kernels(std::vector<KernelSummary> kernels) {
  std::ranges::stable_sort(kernels, std::greater<>(), [](const KernelSummary& kernel) {
    return kernel.device_us.value_or(0) * static_cast<double>(kernel.launches);
  });
  kernels.resize(std::min(kernels.size(), kMostKernels));
  return each(kernels, kernel_json);
}

Json check_json(const GateCheck& check) {
  return {{"gate", check.gate},
          {"name", text(check.name)},
          {"status", text(check.status)},
          {"detail", text(check.detail)}};
}

Json cause_json(const Cause& cause) {
  return {{"id", text(cause.id)}, {"message", text(cause.message)}};
}

Json provenance_json(const Provenance& provenance) {
  return {{"command", each(provenance.command, text)},
          {"devices", each(provenance.devices, text)},
          {"evidence", each(provenance.evidence, text)},
          {"properties", each(provenance.properties, property_json)}};
}

// The terminal's words, on one line.
std::string unwrapped(const std::string& wrapped_text) {
  std::istringstream words(wrapped_text);
  std::string line;
  for (std::string word; words >> word;) line += (line.empty() ? "" : " ") + word;
  return line;
}

// Stacks share most of their frames, so each frame is stored once.
class PageData {
 public:
  Json build(const Report& report, const Pictures& pictures) && {
    Json benchmarks = Json::array();
    for (std::size_t i = 0; i < report.benchmarks.size(); ++i)
      benchmarks.push_back(benchmark_json(report.benchmarks[i], pictures.benchmarks[i]));
    const std::string headline = render_headline(report, Painter());
    Json data{
        {"command", std::array{"trace", "verify", "gate"}.at(static_cast<int>(report.command))},
        {"verdict", name_of(report.verdict)},
        {"headline", lines(headline.substr(headline.find(' ')))},
        {"repeats", text(unwrapped(render_repeats(report)))},
        {"causes", each(report.causes, cause_json)},
        {"notes", each(report.notes, text)},
        {"claims", each(report.claims_us, number)},
        {"checks", each(report.checks, check_json)},
        {"settings", each(report.settings, property_json)},
        {"provenance", provenance_json(report.provenance)},
        {"findings", each(report.findings, [&](auto& finding) { return finding_json(finding); })},
        {"calls", each(pictures.calls, [&](const Call& call) { return call_json(call); })}};
    data["comparison"] =
        lines(report.comparison ? render_comparison(*report.comparison, Painter()) : "");
    data["benchmarks"] = std::move(benchmarks);
    data["frames"] = std::move(frames_);
    return data;
  }

 private:
  Json stack_json(const SourceStack& stack) {
    return each(stack, [&](const SourceFrame& frame) {
      const std::string place = location_text({frame});
      const std::string& path = frame.line != 0 ? frame.file : frame.module;
      const auto [slot, is_new] =
          frame_ids_.try_emplace({frame.function, place, path}, frames_.size());
      if (is_new) {
        frames_.push_back(
            {{"function", text(frame.function)}, {"place", text(place)}, {"path", text(path)}});
      }
      return slot->second;
    });
  }

  Json site_json(const Site& site) {
    return {{"description", text(site.description)}, {"stack", stack_json(site.stack)}};
  }

  Json call_json(const Call& call) {
    return {{"name", text(call.name)}, {"site", site_json(call.site)}};
  }

  Json finding_json(const Finding& finding) {
    return {{"rule", text_of(finding.rule).id},
            {"severity", name_of(finding.severity)},
            {"message", text(finding.message)},
            {"explanation", text(finding.explanation)},
            {"fix", text(finding.fix)},
            {"output", lines(finding.output)},
            {"isSuppressed", finding.suppressed},
            {"benchmark", finding.benchmark ? Json(*finding.benchmark) : Json()},
            {"sites", each(finding.sites, [&](const Site& site) { return site_json(site); })}};
  }

  Json benchmark_json(const BenchmarkSummary& summary, const BenchmarkPictures& pictures) {
    Json json{{"key", text(summary.key)},
              {"kind", text(summary.kind)},
              {"label", text(summary.label)},
              {"harness", text(summary.harness)},
              {"stack", stack_json(summary.stack)},
              {"windowCount", summary.windows},
              {"reported", number(summary.reported_us)},
              {"actual", number(summary.actual_us)},
              {"actualProblem", text(summary.actual_problem)},
              {"speedup", number(summary.speedup)},
              {"isLibrarys", summary.by_library},
              {"isJudged", summary.judged},
              {"isClaimed", summary.claimed},
              {"kernelCount", summary.kernels.size()},
              {"kernels", heaviest_kernels(summary.kernels)}};
    json["groups"] = each(pictures.groups, group_json);
    json["windows"] = each(pictures.windows, window_json);
    return json;
  }

  Json frames_ = Json::array();
  std::map<std::array<std::string, 3>, std::size_t> frame_ids_;
};

}  // namespace

std::string page_data(const Report& report, const Pictures& pictures) {
  return PageData().build(report, pictures).dump(-1, ' ', true);
}

}  // namespace gaia::cli
