#pragma once

#include <memory>

#include "analysis/model/model.h"
#include "trace/records.h"

namespace gaia::analysis {

class ProcessBuilder;

// Takes a trace's records in order. Throws trace::FormatError where they make no sense.
class ModelBuilder {
 public:
  ModelBuilder();
  ~ModelBuilder();
  ModelBuilder(const ModelBuilder&) = delete;
  ModelBuilder& operator=(const ModelBuilder&) = delete;

  void add(trace::Record&& record);
  [[nodiscard]] const Model& so_far() const { return model_; }
  Model finish() &&;

 private:
  Run& open_run();
  ProcessBuilder& open_process();

  Model model_;
  std::unique_ptr<ProcessBuilder> process_;
};

}  // namespace gaia::analysis
