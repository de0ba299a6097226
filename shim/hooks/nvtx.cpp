// NVTX ranges. The launcher names the shim in NVTX_INJECTION64_PATH, and each module that uses NVTX
// then asks it to fill a table of callbacks. So ranges need no CUPTI.
#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>

#include <atomic>
#include <string>

#include "shim/experiments/host_fences.h"
#include "shim/os/libc_function.h"
#include "shim/record/plan.h"
#include "shim/record/recorder.h"

namespace gaia::shim {
namespace {

using Attributes = nvtxEventAttributes_t;

constinit std::atomic<nvtxRangeId_t> range_ids{0};
constinit thread_local int pushed = 0;

trace::TextId name_of(const char* name, Recorder& recorder) {
  return recorder.text(name != nullptr ? name : "");
}

trace::TextId name_of(const wchar_t* name, Recorder& recorder) {
  std::string narrow;
  for (; name != nullptr && *name != 0; ++name)
    narrow += *name < 0x80 ? static_cast<char>(*name) : '?';
  return recorder.text(narrow);
}

trace::TextId name_of(const Attributes* attributes, Recorder& recorder) {
  switch (attributes != nullptr ? attributes->messageType : NVTX_MESSAGE_UNKNOWN) {
    case NVTX_MESSAGE_TYPE_ASCII:
      return name_of(attributes->message.ascii, recorder);
    case NVTX_MESSAGE_TYPE_UNICODE:
      return name_of(attributes->message.unicode, recorder);
    case NVTX_MESSAGE_TYPE_REGISTERED:
      return name_of(reinterpret_cast<const char*>(attributes->message.registered), recorder);
    default:
      return trace::TextId::none;
  }
}

// A handle is a copy of the name that lives as long as the process, also in a forked child.
const char* keep_name(const char* name) { return strdup(name != nullptr ? name : ""); }

const char* register_name(const char* /*domain*/, const char* name) { return keep_name(name); }

void begin(const char* domain, auto name, nvtxRangeId_t id) {
  with_recorder([&](Recorder& recorder) {
    if (fencing) host_fences::before_mark(recorder);
    recorder.write_instant(
        trace::RangeBegin{name_of(name, recorder), id, name_of(domain, recorder)});
  });
}

void end_in_domain(const char* domain, nvtxRangeId_t id) {
  with_recorder([&](Recorder& recorder) {
    if (fencing) host_fences::before_mark(recorder);
    recorder.write_instant(trace::RangeEnd{id, name_of(domain, recorder)});
  });
}

template <class Name>
int push_in_domain(const char* domain, Name name) {
  begin(domain, name, 0);
  return pushed++;
}

template <class Name>
nvtxRangeId_t start_in_domain(const char* domain, Name name) {
  const nvtxRangeId_t id = ++range_ids;
  begin(domain, name, id);
  return id;
}

int pop_in_domain(const char* domain) {
  end_in_domain(domain, 0);
  return pushed > 0 ? --pushed : -1;
}

template <class Name>
int push(Name name) {
  return push_in_domain(nullptr, name);
}

template <class Name>
nvtxRangeId_t start(Name name) {
  return start_in_domain(nullptr, name);
}

int pop() { return pop_in_domain(nullptr); }

void end(nvtxRangeId_t id) { end_in_domain(nullptr, id); }

class CallbackTable {
 public:
  CallbackTable(const NvtxExportTableCallbacks& callbacks, NvtxCallbackModule module) {
    if (callbacks.GetModuleFunctionTable(module, &table_, &size_) == 0) size_ = 0;
  }

  void set(unsigned id, auto* function) {
    if (id < size_ && table_[id] != nullptr) {
      *table_[id] = reinterpret_cast<NvtxFunctionPointer>(reinterpret_cast<void*>(function));
    }
  }

 private:
  NvtxFunctionTable table_ = nullptr;
  unsigned size_ = 0;
};

}  // namespace

GAIA_EXPORT int initialize_nvtx(NvtxGetExportTableFunc_t get_table) asm("InitializeInjectionNvtx2");
int initialize_nvtx(NvtxGetExportTableFunc_t get_table) {
  const auto* const callbacks =
      static_cast<const NvtxExportTableCallbacks*>(get_table(NVTX_ETID_CALLBACKS));
  if (callbacks == nullptr) return 0;

  CallbackTable core(*callbacks, NVTX_CB_MODULE_CORE);
  core.set(NVTX_CBID_CORE_RangePushA, &push<const char*>);
  core.set(NVTX_CBID_CORE_RangePushW, &push<const wchar_t*>);
  core.set(NVTX_CBID_CORE_RangePushEx, &push<const Attributes*>);
  core.set(NVTX_CBID_CORE_RangePop, &pop);
  core.set(NVTX_CBID_CORE_RangeStartA, &start<const char*>);
  core.set(NVTX_CBID_CORE_RangeStartW, &start<const wchar_t*>);
  core.set(NVTX_CBID_CORE_RangeStartEx, &start<const Attributes*>);
  core.set(NVTX_CBID_CORE_RangeEnd, &end);

  CallbackTable domains(*callbacks, NVTX_CB_MODULE_CORE2);
  domains.set(NVTX_CBID_CORE2_DomainCreateA, &keep_name);
  domains.set(NVTX_CBID_CORE2_DomainRegisterStringA, &register_name);
  domains.set(NVTX_CBID_CORE2_DomainRangePushEx, &push_in_domain<const Attributes*>);
  domains.set(NVTX_CBID_CORE2_DomainRangePop, &pop_in_domain);
  domains.set(NVTX_CBID_CORE2_DomainRangeStartEx, &start_in_domain<const Attributes*>);
  domains.set(NVTX_CBID_CORE2_DomainRangeEnd, &end_in_domain);
  return 1;
}

}  // namespace gaia::shim
