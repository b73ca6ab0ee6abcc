#pragma once
// This folder poses as torch's, so that its headers are reduced.

#define BOTH __host__ __device__
#define JOIN_TOKENS(a, b) a##b
#define JOIN(a, b) JOIN_TOKENS(a, b)
