"""`npu-smi`: the vendor's monitor, in the layouts that build scripts and other monitors parse."""
