"""The CUDA back end: four threads per robot, one for each leg, and eight robots per warp."""
