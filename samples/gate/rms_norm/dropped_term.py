"""Its backward takes each row's scale for a constant."""
# expect: reject wrong-result
# options: --backward
# mentions: the gradient of input 0

import triton_backward


class ModelNew(triton_backward.ModelNew):
    projects = False
