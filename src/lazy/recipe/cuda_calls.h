#pragma once
// The calls of the CUDA runtime that take the host address of a kernel or of a device variable. A
// lazy library has a wrapper for each, which loads the code before it passes the call on.
//
// CALL(name, words, position, how): the arguments take `words` machine words, all of them integers,
// and the word at `position` leads to the address in the way that `how` says.

// clang-format off
#define CUBAKE_CUDA_CALLS(CALL)                                         \
  CALL(cudaLaunchKernel, 8, 0, kDirect)                                 \
  CALL(cudaLaunchKernel_ptsz, 8, 0, kDirect)                            \
  CALL(cudaLaunchKernelExC, 6, 1, kDirect)                              \
  CALL(cudaLaunchKernelExC_ptsz, 6, 1, kDirect)                         \
  CALL(cudaLaunchCooperativeKernel, 8, 0, kDirect)                      \
  CALL(cudaLaunchCooperativeKernel_ptsz, 8, 0, kDirect)                 \
  CALL(cudaLaunchCooperativeKernelMultiDevice, 6, 0, kFirstField)       \
  CALL(cudaFuncGetAttributes, 6, 1, kDirect)                            \
  CALL(cudaFuncGetName, 6, 1, kDirect)                                  \
  CALL(cudaFuncGetParamCount, 6, 0, kDirect)                            \
  CALL(cudaFuncGetParamInfo, 6, 0, kDirect)                             \
  CALL(cudaFuncSetAttribute, 6, 0, kDirect)                             \
  CALL(cudaFuncSetCacheConfig, 6, 0, kDirect)                           \
  CALL(cudaFuncSetSharedMemConfig, 6, 0, kDirect)                       \
  CALL(cudaGetFuncBySymbol, 6, 1, kDirect)                              \
  CALL(cudaGetKernel, 6, 1, kDirect)                                    \
  CALL(cudaOccupancyAvailableDynamicSMemPerBlock, 6, 1, kDirect)        \
  CALL(cudaOccupancyMaxActiveBlocksPerMultiprocessor, 6, 1, kDirect)    \
  CALL(cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags, 6, 1, kDirect) \
  CALL(cudaOccupancyMaxActiveClusters, 6, 1, kDirect)                   \
  CALL(cudaOccupancyMaxPotentialClusterSize, 6, 1, kDirect)             \
  CALL(cudaGetSymbolAddress, 6, 1, kDirect)                             \
  CALL(cudaGetSymbolSize, 6, 1, kDirect)                                \
  CALL(cudaMemcpyFromSymbol, 6, 1, kDirect)                             \
  CALL(cudaMemcpyFromSymbol_ptds, 6, 1, kDirect)                        \
  CALL(cudaMemcpyFromSymbolAsync, 6, 1, kDirect)                        \
  CALL(cudaMemcpyFromSymbolAsync_ptsz, 6, 1, kDirect)                   \
  CALL(cudaMemcpyToSymbol, 6, 0, kDirect)                               \
  CALL(cudaMemcpyToSymbol_ptds, 6, 0, kDirect)                          \
  CALL(cudaMemcpyToSymbolAsync, 6, 0, kDirect)                          \
  CALL(cudaMemcpyToSymbolAsync_ptsz, 6, 0, kDirect)                     \
  CALL(cudaGraphAddKernelNode, 6, 4, kFirstField)                       \
  CALL(cudaGraphKernelNodeSetParams, 6, 1, kFirstField)                 \
  CALL(cudaGraphExecKernelNodeSetParams, 6, 2, kFirstField)             \
  CALL(cudaGraphAddNode, 6, 5, kNodeSinceCuda13)                        \
  CALL(cudaGraphAddNode_v2, 6, 5, kNode)                                \
  CALL(cudaGraphNodeSetParams, 6, 1, kNode)                             \
  CALL(cudaGraphExecNodeSetParams, 6, 2, kNode)                         \
  CALL(cudaGraphAddMemcpyNodeFromSymbol, 9, 5, kDirect)                 \
  CALL(cudaGraphAddMemcpyNodeToSymbol, 9, 4, kDirect)                   \
  CALL(cudaGraphMemcpyNodeSetParamsFromSymbol, 6, 2, kDirect)           \
  CALL(cudaGraphMemcpyNodeSetParamsToSymbol, 6, 1, kDirect)             \
  CALL(cudaGraphExecMemcpyNodeSetParamsFromSymbol, 7, 3, kDirect)       \
  CALL(cudaGraphExecMemcpyNodeSetParamsToSymbol, 7, 2, kDirect)

// The calls that only nvcc's generated code makes. In a lazy object, each goes to the function that
// has `cubake_lazy_v1` before its name.
#define CUBAKE_GENERATED_CALLS(CALL) \
  CALL(__cudaRegisterFatBinary)      \
  CALL(__cudaRegisterFatBinaryEnd)   \
  CALL(__cudaUnregisterFatBinary)    \
  CALL(__cudaRegisterFunction)       \
  CALL(__cudaRegisterVar)            \
  CALL(__cudaGetKernel)              \
  CALL(__cudaLaunchKernel)           \
  CALL(__cudaLaunchKernel_ptsz)
// clang-format on
