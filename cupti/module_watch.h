// Looks at the machine code of each module that is loaded, for kernels that read the device's
// clock.
#pragma once

namespace gaia::cupti {

void watch_modules(int driver_version);
// CUPTI has one subscriber, and the program's claim comes first.
void stop_watching_modules();

}  // namespace gaia::cupti
