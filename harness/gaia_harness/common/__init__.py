"""What all of the gate's processes share: messages, tensors and the device."""
