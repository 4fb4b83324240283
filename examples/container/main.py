"""Shows that the image has a build for CUDA."""

import xgboost

print("xgboost", xgboost.__version__, "for CUDA", xgboost.build_info()["CUDA_VERSION"])
