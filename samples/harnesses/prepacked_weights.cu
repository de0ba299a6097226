// The first call packs the weights to half precision. Later calls skip that, and still compute on
// their input.
// expect: pass

#include <cuda_fp16.h>

#include "../common/sample.cuh"

__global__ void pack(__half* packed, const float* weights) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  packed[i] = __float2half(weights[i]);
}

__global__ void apply(float* out, const float* in, const __half* packed) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = in[i] * __half2float(packed[i]);
}

class Layer {
 public:
  void forward(float* out, const float* in) {
    if (!packed_) {
      CHECK(cudaMalloc(&packed_, kSize * sizeof(__half)));
      pack<<<kGrid, kBlock>>>(packed_, weights_);
    }
    apply<<<kGrid, kBlock>>>(out, in, packed_);
    CHECK(cudaGetLastError());
  }

 private:
  const float* weights_ = device_input(7);
  __half* packed_ = nullptr;
};

int main() {
  const float* in = device_input();
  float* out = device_output();
  Layer layer;
  print_time(time_with_events([&] { layer.forward(out, in); }));
  print_checksum(out);
}
