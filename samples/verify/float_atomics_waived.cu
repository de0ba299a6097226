// The atomic sum against itself: a reference that does not repeat either.
// expect: pass
// reference: float_atomics.cu
// reproducibility: differs

#include "float_atomics.cu"
