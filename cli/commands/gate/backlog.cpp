#include "cli/commands/gate/backlog.h"

#include "cli/commands/gate/parcel.h"
#include "cli/os/files.h"

namespace gaia::cli {
namespace {

constexpr std::size_t kMostJobsInMemory = 64;

}  // namespace

void Backlog::push(ListedJob listed) {
  const std::lock_guard lock(mutex_);
  const std::size_t place = pushed_++;
  if (in_memory_.size() < kMostJobsInMemory || !spill(listed, place))
    in_memory_.emplace(place, std::move(listed));
}

// A full disk loses no job.
bool Backlog::spill(const ListedJob& listed, std::size_t place) {
  try {
    if (!folder_) folder_.emplace();
    const Json entry{{"id", listed.id}, {"parcel", pack_job(listed.job, folder_->root())}};
    write_file(folder_->root() / std::to_string(place), line_of(entry));
    return true;
  } catch (const std::runtime_error&) {
    return false;
  }
}

ListedJob Backlog::pop() {
  const std::lock_guard lock(mutex_);
  const std::size_t place = popped_++;
  ListedJob listed;
  if (auto held = in_memory_.extract(place)) {
    listed = std::move(held.mapped());
  } else {
    const std::filesystem::path file = folder_->root() / std::to_string(place);
    const Json entry = Json::parse(read_file(file));
    listed = {entry.at("id"), unpack_job(entry.at("parcel"), folder_->root())};
    std::filesystem::remove(file);
  }
  if (popped_ == pushed_) folder_.reset();
  return listed;
}

}  // namespace gaia::cli
