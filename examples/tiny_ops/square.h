#pragma once

/// Squares the value on the GPU. Returns CUDA's error message, or null if all went well.
const char* square_on_gpu(double* value);
