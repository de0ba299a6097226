#include "cli/commands/gate/parcel.h"

#include "cli/os/files.h"
#include "cli/record/provenance.h"

namespace gaia::cli {
namespace {

namespace fs = std::filesystem;

Json pack_file(const fs::path& path, const SourceFile& file, const fs::path& folder) {
  // A large file is read later, and a node keeps it by this name. If it has changed by then, no
  // later job must get those bytes, even once the old ones are back.
  const std::string name =
      file.bytes ? file.fingerprint : sha256_of_text(path.string() + '\0' + stamp_of(path));
  if (!file.bytes) {
    if (!fs::is_symlink(folder / name))
      fs::create_symlink(fs::weakly_canonical(path), folder / name);
  } else if (std::error_code absent; fs::file_size(folder / name, absent) != file.bytes->size()) {
    write_file(folder / name, *file.bytes);
  }
  return {{"path", path},
          {"name", name},
          {"fingerprint", file.fingerprint},
          {"held", file.bytes != nullptr},
          {"executable", file.is_executable}};
}

SourceFile unpack_file(const Json& file, const fs::path& folder) {
  const fs::path place = folder / file.at("name").get<std::string>();
  if (file.at("held")) return hold_bytes(read_file(place), file.at("executable"));
  return {.fingerprint = file.at("fingerprint"),
          .stand_in = fs::is_symlink(place) ? fs::path() : place};
}

Json pack_sources(const Sources& sources) {
  return {{"files", sources.files}, {"folders", sources.folders}, {"exposed", sources.exposed}};
}

Sources unpack_sources(const Json& sources) {
  const auto paths = [&](const char* key) { return sources.at(key).get<std::set<fs::path>>(); };
  return {paths("files"), paths("folders"), paths("exposed")};
}

}  // namespace

Json pack_job(const Job& job, const fs::path& folder) {
  fs::create_directories(folder);
  Json files = Json::array();
  for (const auto& [path, file] : job.files) files.push_back(pack_file(path, file, folder));
  return {{"reference", job.reference},
          {"candidate", job.candidate},
          {"options", job.options},
          {"defines-kernel", job.defines_kernel},
          {"arrival", job.arrival.time_since_epoch().count()},
          {"files", std::move(files)},
          {"reference-sources", pack_sources(job.reference_sources)},
          {"candidate-sources", pack_sources(job.candidate_sources)}};
}

Job unpack_job(const Json& parcel, const fs::path& folder) {
  Job job;
  job.reference = parcel.at("reference").get<std::string>();
  job.candidate = parcel.at("candidate").get<std::string>();
  job.options = parcel.at("options");
  job.defines_kernel = parcel.at("defines-kernel");
  job.arrival = WallTime(WallTime::duration(parcel.at("arrival").get<WallTime::rep>()));
  for (const Json& file : parcel.at("files"))
    job.files.emplace(file.at("path").get<std::string>(), unpack_file(file, folder));
  job.reference_sources = unpack_sources(parcel.at("reference-sources"));
  job.candidate_sources = unpack_sources(parcel.at("candidate-sources"));
  return job;
}

}  // namespace gaia::cli
