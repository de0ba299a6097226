// The atomic sum, for an operator who asks for the same bits in every run.
// expect: reject nondeterministic
// options: --determinism bitwise
// reproducibility: differs

#include "float_atomics.cu"
