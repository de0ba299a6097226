#include "analysis/lowering/model_builder.h"

#include "analysis/lowering/process_builder.h"
#include "trace/bytes.h"
#include "trace/names.h"

namespace gaia::analysis {
namespace {

void require(bool condition) {
  if (!condition) throw trace::FormatError("it is damaged: a record is out of place");
}

}  // namespace

ModelBuilder::ModelBuilder() = default;
ModelBuilder::~ModelBuilder() = default;

void ModelBuilder::add(trace::Record&& record) {
  std::visit(
      [this]<class T>(T& typed) {
        if constexpr (requires { model_.symbols.add(std::move(typed)); }) {
          model_.symbols.add(std::move(typed));
        } else if constexpr (std::is_same_v<T, trace::RunBegin>) {
          require(model_.runs.empty() || model_.runs.back().ending);
          model_.runs.push_back({.header = std::move(typed)});
        } else if constexpr (std::is_same_v<T, trace::RunEnd>) {
          require(!process_);
          open_run().ending = typed;
        } else if constexpr (std::is_same_v<T, trace::Attachment>) {
          const bool is_quote =
              typed.name == trace::attachment::kSourceLine && !model_.runs.empty();
          (is_quote ? model_.runs.front() : open_run()).attachments.push_back(std::move(typed));
        } else if constexpr (std::is_same_v<T, trace::Difference>) {
          open_run().differences.push_back(std::move(typed));
        } else if constexpr (std::is_same_v<T, trace::Figure>) {
          require(typed.process < open_run().processes.size());
          Process& process = open_run().processes[typed.process];
          (typed.is_byte_rate ? process.byte_rates : process.figures).push_back(typed);
        } else if constexpr (std::is_same_v<T, trace::ProcessBegin>) {
          require(!process_);
          Process& process = open_run().processes.emplace_back();
          process.identity = std::move(typed);
          process_ = std::make_unique<ProcessBuilder>(process);
        } else if constexpr (std::is_same_v<T, trace::ProcessEnd>) {
          open_process().finish();
          process_.reset();
        } else if constexpr (std::is_same_v<T, trace::Notice>) {
          process_ ? process_->add(typed) : open_run().notices.push_back(std::move(typed));
        } else {
          open_process().add(typed);
        }
      },
      record);
}

Model ModelBuilder::finish() && {
  if (model_.runs.empty() || !model_.runs.back().ending) {
    throw trace::FormatError("it is cut short: it holds no whole run");
  }
  return std::move(model_);
}

Run& ModelBuilder::open_run() {
  require(!model_.runs.empty() && !model_.runs.back().ending);
  return model_.runs.back();
}

ProcessBuilder& ModelBuilder::open_process() {
  require(process_ != nullptr);
  return *process_;
}

}  // namespace gaia::analysis
