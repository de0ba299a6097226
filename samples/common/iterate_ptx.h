// The workload of sample.cuh as PTX, for the samples that use the driver API alone.
#pragma once

constexpr const char* kIteratePtx = R"(
.version 7.0
.target sm_75
.address_size 64

.visible .entry iterate(.param .u64 out, .param .u64 in, .param .u32 rounds) {
  .reg .pred %more;
  .reg .u32 %block, %width, %index, %left;
  .reg .u64 %offset, %from, %to;
  .reg .f32 %seed, %value;

  mov.u32 %block, %ctaid.x;
  mov.u32 %width, %ntid.x;
  mov.u32 %index, %tid.x;
  mad.lo.u32 %index, %block, %width, %index;
  mul.wide.u32 %offset, %index, 4;
  ld.param.u64 %from, [in];
  ld.param.u64 %to, [out];
  ld.param.u32 %left, [rounds];
  add.u64 %from, %from, %offset;
  add.u64 %to, %to, %offset;
  ld.f32 %seed, [%from];
  mov.f32 %value, 0f00000000;
again:
  fma.rn.f32 %value, %value, 0f3F7FBE77, %seed;
  sub.u32 %left, %left, 1;
  setp.ne.u32 %more, %left, 0;
  @%more bra again;
  st.f32 [%to], %value;
  ret;
}
)";
