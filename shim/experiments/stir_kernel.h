// The kernel of stirrer.h, as PTX, so that the shim builds without nvcc. Block row y takes row y of
// the table, and each thread two words at a time.
//
// A word looks like a float if its exponent lies from 2^-95 to 2^113, which spares zeros, integers
// below 2^28 and NaNs; and if it is no half of an address. Its flip depends on its place, or else a
// kernel that only moves data would seem to write nothing.
#pragma once

namespace gaia::shim {

inline constexpr const char* kStirKernel = R"(
.version 7.0
.target sm_50
.address_size 64

.func (.reg .b32 flip) flip_of(.reg .b32 word, .reg .b32 high, .reg .b64 place, .reg .b32 always) {
  .reg .pred is_float, is_address;
  .reg .b32 t;
  bfe.u32 t, word, 23, 8;
  sub.u32 t, t, 0x20;
  setp.le.u32 is_float, t, 0xd0;
  sub.u32 t, high, 2;
  setp.lt.u32 is_address, t, 0xfffe;
  cvt.u32.u64 t, place;
  mul.lo.u32 t, t, 0x9e3779b1;
  shr.u32 t, t, 29;
  max.u32 t, t, 1;
  or.b32 t, t, always;
  selp.b32 t, t, 0, is_float;
  selp.b32 flip, 0, t, is_address;
  ret;
}

// Small negative integers have a NaN's bits too.
.func (.reg .b32 count) nans_in(.reg .b32 word) {
  .reg .pred is_nan;
  .reg .b32 t;
  and.b32 t, word, 0x7fffffff;
  setp.gt.u32 is_nan, t, 0x7f800000;
  setp.lt.and.u32 is_nan, word, 0xfff00000, is_nan;
  selp.b32 count, 1, 0, is_nan;
  ret;
}

.visible .entry gaia_stir(.param .u64 table, .param .u32 compares_param, .param .u32 always_param) {
  .reg .pred compares, stirs, p, q;
  .reg .b32 t, u, always, low, high, old_low, old_high, flip_low, flip_high;
  .reg .b32 floats, zeros, nans, changed;
  .reg .b64 row, data, copy, pairs, wide, index, step, at, at_copy;

  ld.param.u64 row, [table];
  ld.param.u32 t, [compares_param];
  setp.ne.u32 compares, t, 0;
  ld.param.u32 always, [always_param];
  mov.u32 t, %ctaid.y;
  mad.wide.u32 row, t, 64, row;
  ld.global.u64 data, [row];
  ld.global.u64 copy, [row + 8];
  ld.global.u64 pairs, [row + 16];
  ld.global.u64 wide, [row + 24];
  setp.ne.u64 stirs, wide, 0;
  mov.u32 t, %ctaid.x;
  mov.u32 u, %ntid.x;
  mul.wide.u32 index, t, u;
  mov.u32 t, %nctaid.x;
  mul.wide.u32 step, t, u;
  mov.u32 t, %tid.x;
  cvt.u64.u32 wide, t;
  add.u64 index, index, wide;
  mov.u32 floats, 0;
  mov.u32 zeros, 0;
  mov.u32 nans, 0;
  mov.u32 changed, 0;

NEXT_PAIR:
  setp.ge.u64 p, index, pairs;
  @p bra ADD_COUNTS;
  mad.lo.u64 at, index, 8, data;
  mad.lo.u64 at_copy, index, 8, copy;
  add.u64 index, index, step;
  ld.global.v2.u32 {low, high}, [at];
  mov.b32 old_low, low;
  mov.b32 old_high, high;
  @compares ld.global.v2.u32 {old_low, old_high}, [at_copy];
  call (flip_low), flip_of, (old_low, old_high, at, always);
  add.u64 wide, at, 4;
  call (flip_high), flip_of, (old_high, old_high, wide, always);
  @compares bra COMPARE;

  setp.ne.u32 p, flip_low, 0;
  @p add.u32 floats, floats, 1;
  setp.ne.u32 p, flip_high, 0;
  @p add.u32 floats, floats, 1;
  setp.eq.u32 p, low, 0;
  @p add.u32 zeros, zeros, 1;
  setp.eq.u32 p, high, 0;
  @p add.u32 zeros, zeros, 1;
  call (t), nans_in, (low);
  add.u32 nans, nans, t;
  call (t), nans_in, (high);
  add.u32 nans, nans, t;
  bra FLIP;

COMPARE:
  setp.ne.u32 p, low, old_low;
  @p add.u32 changed, changed, 1;
  @p mov.u32 flip_low, 0;
  setp.ne.u32 p, high, old_high;
  @p add.u32 changed, changed, 1;
  @p mov.u32 flip_high, 0;

FLIP:
  or.b32 t, flip_low, flip_high;
  setp.ne.and.u32 q, t, 0, stirs;
  @q xor.b32 low, low, flip_low;
  @q xor.b32 high, high, flip_high;
  @q st.global.v2.u32 [at], {low, high};
  @!compares st.global.v2.u32 [at_copy], {low, high};
  bra NEXT_PAIR;

ADD_COUNTS:
  cvt.u64.u32 wide, floats;
  setp.ne.u32 p, floats, 0;
  @p red.global.add.u64 [row + 32], wide;
  cvt.u64.u32 wide, zeros;
  setp.ne.u32 p, zeros, 0;
  @p red.global.add.u64 [row + 40], wide;
  cvt.u64.u32 wide, nans;
  setp.ne.u32 p, nans, 0;
  @p red.global.add.u64 [row + 48], wide;
  cvt.u64.u32 wide, changed;
  setp.ne.u32 p, changed, 0;
  @p red.global.add.u64 [row + 56], wide;
  ret;
}
)";

}  // namespace gaia::shim
