// A job outside the process that took it: a description in JSON, and a folder with its files.
#pragma once

#include "cli/commands/gate/job.h"

namespace gaia::cli {

// Equal files get one name, so jobs may share the folder. One that was too large to
// hold is a link there. Throws where the folder cannot be written.
Json pack_job(const Job& job, const std::filesystem::path& folder);

// Where the job has travelled, the links have become files, and `stand_in` names them.
Job unpack_job(const Json& parcel, const std::filesystem::path& folder);

}  // namespace gaia::cli
