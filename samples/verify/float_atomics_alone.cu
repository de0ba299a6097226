// The atomic sum with no reference to say whether it ought to repeat.
// expect: pass
// warns: nondeterministic
// reproducibility: differs

#include "float_atomics.cu"
