#include "analysis/verdict/transfers.h"

#include <cstdlib>
#include <map>

#include "analysis/inference/code_roles.h"
#include "analysis/verdict/compare_bytes.h"
#include "analysis/verdict/creation_order.h"
#include "trace/names.h"

namespace gaia::analysis {
namespace {

using Instance = Transfer::Instance;
// The process, counted among those that copy; the call site; and the direction.
using SiteKey = std::tuple<std::size_t, trace::Fingerprint, bool>;

bool is_librarys(const CodeRoles& roles, trace::StackId stack, bool to_host) {
  return roles.is_under_autotuner(stack) ||
         (to_host && roles.kernel_origin(stack) == KernelOrigin::vendor);
}

std::map<SiteKey, std::vector<Instance>> copies_by_site(const Run& run, const Symbols& symbols) {
  const CodeRoles roles(symbols);
  const std::string* const poison = run.option(trace::option::kPoison);
  const auto pattern =
      static_cast<std::uint8_t>(poison != nullptr ? std::strtoul(poison->c_str(), nullptr, 10) : 0);
  std::map<SiteKey, std::vector<Instance>> sites;
  std::vector<const Process*> copiers;
  for (const Process& process : run.processes) {
    if (!process.payloads.empty()) copiers.push_back(&process);
  }
  sort_by_creation(copiers, std::identity());
  for (std::size_t turn = 0; turn < copiers.size(); ++turn) {
    const Process& process = *copiers[turn];
    for (const trace::Payload& payload : process.payloads) {
      const OpId op = process.first_op_from(payload.entry);
      if (op == process.ops.next_id() || process.ops[op].origin.entry != payload.entry) continue;
      sites[{turn, symbols.fingerprint(process.ops[op].origin.stack), payload.to_host}].push_back(
          {&process, &payload, op, pattern});
    }
  }
  const auto origin_of = [](const Instance& copy) { return copy.process->ops[copy.op].origin; };
  std::erase_if(sites, [&](const auto& site) {
    const Instance& first = site.second.front();
    return is_librarys(roles, origin_of(first).stack, first.payload->to_host);
  });
  // Threads that share a line take their turns in any order, so equal contents are paired instead.
  for (auto& site : sites) {
    std::vector<Instance>& copies = site.second;
    const auto thread_of = [&](const Instance& copy) { return origin_of(copy).thread; };
    if (std::ranges::adjacent_find(copies, std::not_equal_to(), thread_of) == copies.end())
      continue;
    std::ranges::stable_sort(copies, {}, [](const Instance& copy) { return copy.payload->digest; });
  }
  return sites;
}

// Every address that a process has had, for a quick look-up.
class AddressSet {
 public:
  explicit AddressSet(const Process& process) {
    for (const trace::Allocate& allocation : process.allocations) {
      trace::Address& end = ends_[allocation.address];
      end = std::max(end, allocation.address + allocation.bytes);
    }
    trace::Address furthest = 0;
    for (auto& [begin, end] : ends_) end = furthest = std::max(furthest, end);
  }

  [[nodiscard]] bool contains(trace::Address address) const {
    const auto after = ends_.upper_bound(address);
    return after != ends_.begin() && address <= std::prev(after)->second;
  }

 private:
  std::map<trace::Address, trace::Address> ends_;
};

class Comparer {
 public:
  explicit Comparer(const PayloadReader& read) : read_(read) {}

  trace::Difference compare(const Transfer& transfer) {
    std::map<std::uint64_t, std::string> contents;  // by digest
    std::vector<CopiedBytes> runs;
    for (const Instance& copy : transfer.runs) {
      const auto [slot, is_new] = contents.try_emplace(copy.payload->digest);
      if (is_new) slot->second = read_(*copy.payload).value_or("");
      const std::string& content = slot->second;
      if (content.empty() || content.size() != transfer.payload().bytes)
        return compare_digests(transfer);
      const AddressSet& addresses =
          addresses_.try_emplace(copy.process, *copy.process).first->second;
      runs.push_back(
          {{reinterpret_cast<const std::uint8_t*>(content.data()), content.size()},
           copy.poison,
           [&addresses](trace::Address address) { return addresses.contains(address); }});
    }
    return compare_bytes(runs);
  }

 private:
  static trace::Difference compare_digests(const Transfer& transfer) {
    return {.by_digest = true,
            .varying_words = 1,
            .follows_poison = is_stable_by_poison(
                transfer.runs, [](const Instance& copy) { return copy.payload->digest; })};
  }

  const PayloadReader& read_;
  std::map<const Process*, AddressSet> addresses_;
};

}  // namespace

std::vector<Transfer> line_up(std::span<const Run* const> runs, const Symbols& symbols) {
  std::vector<std::map<SiteKey, std::vector<Instance>>> sites;
  for (const Run* const run : runs) sites.push_back(copies_by_site(*run, symbols));
  std::vector<Transfer> transfers;
  if (runs.empty()) return transfers;
  for (const auto& [key, copies] : sites.front()) {
    for (std::size_t turn = 0; turn < copies.size(); ++turn) {
      Transfer transfer{
          static_cast<std::uint32_t>(copies[turn].process - runs.front()->processes.data())};
      for (const auto& of_run : sites) {
        const auto same = of_run.find(key);
        if (same != of_run.end() && turn < same->second.size())
          transfer.runs.push_back(same->second[turn]);
      }
      if (transfer.runs.size() == runs.size()) transfers.push_back(std::move(transfer));
    }
  }
  std::ranges::sort(transfers, {}, [](const Transfer& transfer) {
    return std::pair(transfer.process, transfer.payload().serial);
  });
  return transfers;
}

std::vector<trace::Difference> find_differences(std::span<const Transfer> transfers,
                                                const PayloadReader& read) {
  Comparer comparer(read);
  // A loop that copies the same bytes back each time is compared once.
  std::map<std::vector<std::uint64_t>, trace::Difference> known;
  std::vector<trace::Difference> differences;
  for (const Transfer& transfer : transfers) {
    std::vector<std::uint64_t> digests;
    digests.reserve(transfer.runs.size());
    for (const Instance& copy : transfer.runs) digests.push_back(copy.payload->digest);
    if (std::ranges::adjacent_find(digests, std::not_equal_to()) == digests.end()) continue;
    const auto [slot, is_new] = known.try_emplace(std::move(digests));
    if (is_new) slot->second = comparer.compare(transfer);
    trace::Difference& difference = differences.emplace_back(slot->second);
    difference.process = transfer.process;
    difference.serial = transfer.payload().serial;
    difference.to_host = transfer.payload().to_host;
  }
  return differences;
}

}  // namespace gaia::analysis
