#include <torch/csrc/utils/pybind.h>

__global__ void twice(float *values, int64_t count) {
    int64_t index = blockIdx.x * int64_t(blockDim.x) + threadIdx.x;
    if (index < count) values[index] *= 2;
}

void double_(at::Tensor tensor) {
    TORCH_CHECK(tensor.is_cuda() && tensor.is_contiguous());
    twice<<<tensor.numel() / 256 + 1, 256>>>(tensor.data_ptr<float>(), tensor.numel());
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, module) { module.def("double_", &double_); }
