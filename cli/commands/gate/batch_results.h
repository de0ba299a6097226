// A batch's results: one JSON line a candidate. A file that has some already is added to, by one
// batch at a time, and never loses a whole line.
#pragma once

#include <map>

#include "cli/commands/gate/job.h"
#include "cli/commands/gate/standing.h"
#include "cli/os/descriptor.h"
#include "cli/render/ci/labelled_report.h"

namespace gaia::cli {

class BatchResults {
 public:
  // These grow with the batch, and so are kept only on request.
  struct Kept {
    bool standings = false;
    bool reports = false;
  };

  // Empty or "-" is stdout.
  BatchResults(std::string path, Kept kept);

  [[nodiscard]] bool goes_to_stdout() const { return file_.get() < 0; }

  // Whether an earlier run has judged this very job. Its exit code then counts as this run's.
  bool settles(const Json& id, const Job& job, const std::string& digest);
  void add(const Json& result);
  [[nodiscard]] int exit_code() const;
  // How many have ended with each exit code.
  [[nodiscard]] const std::map<int, std::size_t>& counts() const { return counts_; }
  // By the id as JSON, of those that were settled too.
  [[nodiscard]] const std::map<std::string, Standing>& standings() const { return standings_; }
  [[nodiscard]] const std::vector<LabelledReport>& reports() const { return reports_; }

 private:
  struct Earlier {
    std::string digest;
    int exit_code = 0;
    std::map<std::string, std::string> files;
    Standing standing;
    Json report;
  };

  void read_earlier();
  void remember(const Json& result);

  std::string path_;
  Kept kept_;
  Descriptor file_;
  std::map<std::string, Earlier> earlier_;  // by id
  std::map<int, std::size_t> counts_;
  std::map<std::string, Standing> standings_;
  std::vector<LabelledReport> reports_;
};

// Throws where one candidate's report would replace a batch's results.
void check_holds_no_results(const std::string& path);

// As a user would write it.
std::string name_of_id(const Json& id);

void write_json_line(int descriptor, const Json& json);

}  // namespace gaia::cli
