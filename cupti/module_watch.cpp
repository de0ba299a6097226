#include "cupti/module_watch.h"

#include <cupti_callbacks.h>

#include <atomic>

#include "cupti/clock_kernels.h"
#include "cupti/host.h"
#include "cupti/library.h"

namespace gaia::cupti {
namespace {

constinit std::atomic<CUpti_SubscriberHandle> subscriber{nullptr};
constinit decltype(&cuptiUnsubscribe) unsubscribe = nullptr;

void on_module_loaded(void* /*user*/, CUpti_CallbackDomain /*domain*/, CUpti_CallbackId /*id*/,
                      const void* data) {
  const auto* const module = static_cast<const CUpti_ModuleResourceData*>(
      static_cast<const CUpti_ResourceData*>(data)->resourceDescriptor);
  if (module == nullptr || module->pCubin == nullptr) return;
  host::in_callback([&] {
    for (const std::string& name : clock_kernels({module->pCubin, module->cubinSize})) {
      host::notice(trace::NoticeKind::clock_kernel, 0, name);
    }
  });
}

}  // namespace

void watch_modules(int driver_version) {
  void* const library = load_library(driver_version).handle;
  if (library == nullptr) return;
  const auto subscribe = host::find_function<decltype(&cuptiSubscribe)>(library, "cuptiSubscribe");
  const auto enable =
      host::find_function<decltype(&cuptiEnableCallback)>(library, "cuptiEnableCallback");
  unsubscribe = host::find_function<decltype(unsubscribe)>(library, "cuptiUnsubscribe");
  CUpti_SubscriberHandle handle = nullptr;
  if (subscribe == nullptr || enable == nullptr || unsubscribe == nullptr ||
      subscribe(&handle, on_module_loaded, nullptr) != CUPTI_SUCCESS) {
    return;
  }
  subscriber = handle;
  if (enable(1, handle, CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_MODULE_LOADED) ==
      CUPTI_SUCCESS) {
    host::notice(trace::NoticeKind::modules_watched);
  }
}

void stop_watching_modules() {
  if (const CUpti_SubscriberHandle handle = subscriber.exchange(nullptr)) unsubscribe(handle);
}

}  // namespace gaia::cupti
