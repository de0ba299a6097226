// Kernels that read the device's clock in each way, and some that read other special registers.
extern "C" {

__global__ void reads_clock(unsigned* out) { *out = clock(); }

__global__ void reads_clock64(long long* out) { out[threadIdx.x] = clock64(); }

__global__ void reads_global_timer(unsigned long long* out) {
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(*out));
}

__global__ void reads_low_timer(unsigned* out) {
  asm volatile("mov.u32 %0, %%globaltimer_lo;" : "=r"(*out));
}

__device__ __noinline__ long long now() { return clock64(); }

__global__ void reads_through_call(long long* out) { *out = now(); }

__global__ void scales(float* values) { values[blockIdx.x * blockDim.x + threadIdx.x] *= 2; }

__global__ void names_its_place(unsigned* out) {
  asm volatile("mov.u32 %0, %%smid;" : "=r"(out[0]));
  asm volatile("mov.u32 %0, %%laneid;" : "=r"(out[1]));
}

__global__ void clears(long long* out) { out[threadIdx.x] = 0; }
}
