"""Like most of its kind, this imports torch without saying so."""

from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CUDAExtension

setup(
    name="paper-kernels",
    version="0.1",
    install_requires=["torch"],
    ext_modules=[CUDAExtension("paper_kernels", ["double.cu"])],
    cmdclass={"build_ext": BuildExtension},
)
